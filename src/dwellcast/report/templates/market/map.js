// The map's switch, key, zoom and clicks. Returns the function that points out a region.
function regionMap(choose) {
  const box = byId("map");
  if (!box) return () => {};
  const {data, layout} = charts.figure(box);
  const classes = data.filter((trace) => trace.meta), labels = layout.annotations ?? [];
  const home = {x: [...layout.xaxis.range], y: [...layout.yaxis.range]};
  const places = new Map();
  for (const {customdata, x, y, text} of classes) {
    customdata.forEach((row, at) => places.set(row, {x: x[at], y: y[at], name: text[at].replace(/: [^:]*$/, "")}));
  }
  const range = (axis) => layout[`${axis}axis`].range;
  const inView = (place) => ["x", "y"].every((axis) => place[axis] >= range(axis)[0] && place[axis] <= range(axis)[1]);
  const byRank = (a, b) => a.legendrank - b.legendrank;
  let chosen;

  function redraw() {
    if (!box.data) return;
    charts.draw(box);
    countBeyond();
  }

  function countBeyond() {
    const count = [...places.values()].filter((place) => !inView(place)).length;
    byId("beyond").textContent = count ? `${counted(count, "region")} ${count > 1 ? "lie" : "lies"} beyond the edge.` : "";
  }

  // Scales the view about a place. With no factor, returns to the opening view.
  function look(factor, place) {
    for (const axis of ["x", "y"]) {
      const [low, high] = range(axis), middle = place?.[axis] ?? (low + high) / 2, half = (factor * (high - low)) / 2;
      layout[`${axis}axis`].range = factor ? [middle - half, middle + half] : [...home[axis]];
    }
    layout.dragmode = factor ? "pan" : false;
  }

  onSwitch("map-view", (view) => {
    for (const trace of classes) trace.visible = trace.meta === view;
    byId("map-key").replaceChildren(...classes.filter((trace) => trace.visible).sort(byRank).map(({name, marker}) =>
      element("span", {}, element("i", {className: marker.symbol, style: `--colour: ${marker.color}`}), name)));
    redraw();
  });
  for (const button of byId("zoom").children) {
    button.addEventListener("click", () => {
      const factor = Number(button.value);
      look(factor, factor < 1 && chosen && inView(chosen) ? chosen : undefined);
      redraw();
    });
  }
  layout.showlegend = false;
  for (const trace of classes) trace.marker.sizeref = Math.max(1, 480 / box.clientWidth);
  box.addEventListener("drawn", () => {
    countBeyond();
    box.on("plotly_relayout", countBeyond);
    box.on("plotly_click", ({points}) => choose(points[0].customdata, "map"));
  });

  return (row) => {
    chosen = places.get(row);
    const annotations = labels.filter((label) => label.name !== String(row));
    const moved = chosen && !inView(chosen);
    if (moved) look(0);
    if (moved && !inView(chosen)) look(1, chosen);
    if (chosen) {
      const across = (chosen.x - range("x")[0]) / (range("x")[1] - range("x")[0]);
      const up = (chosen.y - range("y")[0]) / (range("y")[1] - range("y")[0]);
      annotations.push({
        x: chosen.x, y: chosen.y, text: chosen.name, ax: 0, ay: up > 0.85 ? 30 : -30, arrowhead: 6, arrowwidth: 1.2,
        xanchor: across > 0.8 ? "right" : across < 0.2 ? "left" : "center",
        arrowcolor: "#1c2733", bgcolor: "#1c2733", font: {color: "#fff", size: 12}, borderpad: 3,
      });
    }
    // Changing only the annotations spares thousands of marks from being drawn again.
    if (box.data && !moved) return void Plotly.relayout(box, {annotations});
    layout.annotations = annotations;
    redraw();
  };
}
