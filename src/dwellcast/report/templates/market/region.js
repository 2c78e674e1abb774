// The view of one region. Returns the function that shows a region.
function regionView() {
  const linesOf = unpacker("regions-lines"), words = readJson("words");
  const put = (id, text) => (byId(id).textContent = text);
  const chance = (p) => (!known(p) ? DASH : p < 0.01 ? "under 1%" : p > 0.99 ? "over 99%" : `${Math.round(100 * p)}%`);
  const shading = byId("gap") && charts.figure(byId("gap")).layout.meta.shade;
  let lines, from = "";

  function drawFans() {
    byId("price").hidden = !lines.price.some(known);
    if (byId("sales")) byId("sales").hidden = !lines.volume.some(known);
    for (const box of [byId("price"), byId("volume")]) if (box) charts.fill(box, lines, from);
  }

  function drawDrivers() {
    byId("why").hidden = !known(lines.from_change[0]);
    const parts = [...words.causes, ["change", "In all"]].map(([cause, label]) => [label, lines[`from_${cause}`][0] ?? 0]);
    const values = parts.map(([, value]) => value), low = Math.min(0, ...values);
    const share = (value) => `${(100 * value) / (Math.max(0, ...values) - low || 1)}%`;
    byId("drivers").style.setProperty("--zero", share(-low));
    byId("drivers").replaceChildren(...parts.flatMap(([label, value]) => {
      const style = `left: ${share(Math.min(value, 0) - low)}; width: ${share(Math.abs(value))}`;
      return [
        element("span", {}, label),
        element("span", {className: "track"}, element("i", {className: value < 0 ? "falling" : "", style})),
        element("span", {className: "number"}, signed(value)),
      ];
    }));
  }

  function drawGap(row) {
    const episodes = regions.episodes[row] ?? [], score = regions.score[row], peers = regions.peers[row];
    const target = episodes[0]?.target ?? "price", start = regions.gapStart[row], end = start + lines.gap.length;
    put("gap-title", `${target === "price" ? "Price" : "Sales"} in ${regions.name[row]}, against its neighbours`);
    put("gap-score", !known(score) ? "too little data to judge" : `score ${score.toFixed(1)}, ${episodes.length ? "flagged" : "nothing unusual"}`);
    put("peers", peers && lines.gap.some(known) ? `Where the line is flat, it moved with them. The closest are ${peers}.` : "");
    byId("episodes").replaceChildren(...episodes.map(({what, dates, size}) =>
      element("li", {}, element("span", {className: "flagged"}, what), `, ${dates}: ${size}`)));
    byId("gap-box").hidden = !lines.gap.some(known);
    charts.figure(byId("gap")).layout.shapes = episodes
      .filter((each) => each.target === target && each.last >= start && each.first < end)
      .map(({first, last}) => ({...shading, x0: regions.days[Math.max(first - 1, start)], x1: regions.days[Math.min(last + 1, end - 1)]}));
    charts.fill(byId("gap"), {gap: {x: regions.days.slice(start, end), y: lines.gap}});
  }

  function response() {
    const [price, sales] = lines.response ?? [];
    if (!known(price)) return "";
    const other = known(sales) ? ` The same rise in its sales would move it by ${signed(sales / 100, 3)}.` : "";
    return `Had its last three ${words.noun}s' prices been 1% higher, the forecast for ${words.end} would move by ` +
      `${signed(price / 100, 2)}.${other}`;
  }

  const lastDay = charts.figure(byId("price")).data[0].x.at(-1);
  onSwitch("span", (years) => {
    from = years ? `${lastDay.slice(0, 4) - years}${lastDay.slice(4)}` : "";
    if (lines) drawFans();
  });

  return (row) => {
    lines = linesOf(row);
    const [price, low, high] = ["price", "price_lo80", "price_hi80"].map((name) => lines[name].at(-1));
    put("region-name", regions.name[row]);
    put("latest-period", known(regions.price[row]) ? regions.periods[regions.latest[row]] : "No prices");
    put("latest-price", latestPrice(row));
    put("end-price", money(price));
    put("end-range", known(price) ? `80% range:\n${money(low)} to ${money(high)}` : "no forecast");
    put("end-chance", chance(lines.chance_of_fall[0]));
    put("region-note", regions.note[row] ? `${regions.note[row]}.` : "");
    put("region-response", response());
    drawFans();
    if (byId("why")) drawDrivers();
    if (shading) drawGap(row);
  };
}
