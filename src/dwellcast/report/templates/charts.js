// Each .chart holds its Plotly figure as JSON. It is drawn when it comes near the screen, or for printing.
const charts = (() => {
  const figures = new Map();
  const settings = {displayModeBar: false, showTips: false, doubleClick: false};

  function figure(box) {
    if (!figures.has(box)) {
      const parsed = JSON.parse(box.querySelector("script").textContent);
      // Dragging a chart must scroll the page on a phone.
      parsed.layout.dragmode = false;
      figures.set(box, parsed);
    }
    return figures.get(box);
  }

  // Draws the figure as it now stands, at the width of its box.
  function draw(box) {
    if (!box.clientWidth) return;
    const {data, layout} = figure(box), first = !box.data;
    if (layout.meta === "fan") limit(data, layout);
    Plotly.react(box, data, Object.assign(layout, {width: box.clientWidth, datarevision: {}}), settings);
    if (first) box.dispatchEvent(new Event("drawn"));
  }

  // A very wide band runs off the top, where it would otherwise flatten the lines.
  function limit(data, layout) {
    const lines = data.filter((trace) => !/_(lo|hi)\d+$/.test(trace.meta)).flatMap((trace) => trace.y);
    layout.yaxis.autorangeoptions = {clipmax: 2 * Math.max(...lines) || undefined};
  }

  function fit(box) {
    if (box.data && box.layout.width !== box.clientWidth) draw(box);
  }

  // Whether most values stand alone, as quarterly figures do among months. over_time.py has the same rule.
  function isSparse(values) {
    const seen = values.map(Number.isFinite), count = (flags) => flags.filter(Boolean).length;
    return 2 * count(seen.map((flag, at) => flag && seen[at - 1])) < count(seen);
  }

  // Replaces the line of each trace whose `meta` is a key of `lines`, and shows only the dates from `from` on.
  function fill(box, lines, from = "") {
    const {data, layout} = figure(box);
    for (const trace of data.filter((each) => each.meta in lines)) {
      const {x = (trace.dates ??= trace.x), y = lines[trace.meta]} = lines[trace.meta];
      const first = Math.max(0, x.findIndex((day) => day >= from));
      Object.assign(trace, {x: x.slice(first), y: y.slice(first)});
      if (trace.mode === "lines+markers") trace.connectgaps = isSparse(y);
    }
    for (const axis of ["xaxis", "yaxis"]) layout[axis] = {...layout[axis], autorange: true};
    if (box.data) draw(box);
  }

  const boxes = [...document.querySelectorAll(".chart")];
  const approach = new IntersectionObserver((entries) => {
    for (const {target, isIntersecting} of entries) if (isIntersecting && !target.data) draw(target);
  }, {rootMargin: "250px"});
  const resize = new ResizeObserver((entries) => entries.forEach(({target}) => fit(target)));
  for (const box of boxes) for (const observer of [approach, resize]) observer.observe(box);

  // A browser lays out its pages too late for a script to follow, so the page takes the paper's width first.
  // Nor can paper unfold anything, so what is marked for it is opened meanwhile.
  addEventListener("beforeprint", () => {
    const folded = [...document.querySelectorAll("details.printed:not([open])")];
    function onPaper(printing) {
      document.documentElement.classList.toggle("paper", printing);
      for (const each of folded) each.open = printing;
    }
    onPaper(true);
    for (const box of boxes) (box.data ? fit : draw)(box);
    addEventListener("afterprint", () => onPaper(false), {once: true});
  });
  return {figure, draw, fill};
})();
