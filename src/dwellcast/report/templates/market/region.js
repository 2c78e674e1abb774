// The view of one region. Returns the function that shows a region, and maybe one of its episodes.
function regionView() {
  const linesOf = unpacker("regions-lines"), words = readJson("words");
  const put = (id, text) => (byId(id).textContent = text);
  const gapOf = byId("gap") && unpacker("gaps-lines");
  const shading = byId("gap") && charts.figure(byId("gap")).layout.meta.shade;
  let lines, from = "";

  function drawFans() {
    byId("price").hidden = !lines.price.some(known);
    if (byId("sales")) byId("sales").hidden = !lines.volume.some(known);
    for (const box of [byId("price"), byId("volume")]) if (box) charts.fill(box, lines, from);
  }

  function drawDrivers() {
    byId("why").hidden = !known(lines.from_own[0]);
    const parts = [...words.causes.map(([cause, label]) => [label, lines[`from_${cause}`][0] ?? 0]), ["In all", lines.change[0]]];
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

  // Each episode has its own chart: in its own measure, and against the neighbours that it was judged by.
  function drawGap(row, wanted) {
    const episodes = regions.episodes[row] ?? [], score = regions.score[row], id = (each) => `${each.target} ${each.first}`;
    const chosen = episodes.find((each) => id(each) === wanted) ?? episodes[0], place = chosen?.gap ?? row;
    const {gap} = gapOf(place), peers = regions.peers[place], start = regions.gapStart[place], end = start + gap.length;
    put("gap-title", `${chosen?.target === "volume" ? "Sales" : "Price"} in ${regions.name[row]}, against its neighbours`);
    put("gap-score", !known(score) ? "too little data to judge" : `score ${score.toFixed(1)}, ${chosen ? "flagged" : "nothing unusual"}`);
    put("peers", peers && gap.some(known) ? `Where the line is flat, it moved with them. The closest are ${peers}.` : "");
    byId("episodes").replaceChildren(...episodes.map((each) => element("li", {},
      element("button", {ariaPressed: String(each === chosen), onclick: () => drawGap(row, id(each))},
        element("span", {className: "flagged"}, each.what), `, ${each.dates}: ${each.size}`))));
    byId("gap-box").hidden = !gap.some(known);
    charts.figure(byId("gap")).layout.shapes = (chosen ? [chosen] : []).map(({first, last}) => (
      {...shading, x0: regions.days[Math.max(first - 1, start)], x1: regions.days[Math.min(last + 1, end - 1)]}));
    charts.fill(byId("gap"), {gap: {x: regions.days.slice(start, end), y: gap}});
  }

  function writeRanges() {
    const measures = [["price", "Price", money], ["volume", "Sales", (count) => fourFigures(Math.round(count))]];
    byId("ranges").tBodies[0].replaceChildren(...measures.flatMap(([target, noun, format]) => {
      if (!known(lines[target]?.[regions.ahead])) return [];
      const at = (edge) => format(lines[target + edge][regions.ahead]);
      const texts = [at(""), ...[80, 95].map((level) => `${at(`_lo${level}`)} to ${at(`_hi${level}`)}`)];
      return element("tr", {}, element("th", {}, noun), ...texts.map((text) => element("td", {className: "number wraps"}, text)));
    }));
  }

  function danger(row) {
    if (!known(lines.change[0])) return "";
    const since = regions.explosive[row], worst = lines.worst?.[0];
    return [
      `That price has its season and noise. Without them, the 80% range of the change is ${signed(lines.low[0])} to ${signed(lines.high[0])}.`,
      known(worst) && `The chance of a ${words.fall}% drop at some time by ${words.last} is ${chance(lines.drop[0])}, and the 1-in-20 low point is ${signed(-worst)}.`,
      known(since) && `Its prices have been rising explosively since ${regions.periods[since]}.`,
    ].filter(Boolean).join(" ");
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

  return (row, episode) => {
    lines = linesOf(row);
    for (const name of [byId("region-name"), ...document.querySelectorAll(".region-name")]) name.textContent = regions.name[row];
    put("latest-period", known(regions.price[row]) ? regions.periods[regions.latest[row]] : "no prices");
    put("latest-price", latestPrice(row));
    put("underlying-price", money(lines.underlying[0]));
    put("end-change", signed(lines.change[0]));
    put("end-price", known(lines.change[0]) ? `to ${money(lines.underlying[regions.ahead])}` : "no forecast");
    put("end-chance", chance(lines.chance_below_today[0]));
    put("region-note", regions.note[row] ? `${regions.note[row]}.` : "");
    put("region-danger", danger(row));
    put("region-response", response());
    writeRanges();
    drawFans();
    if (byId("why")) drawDrivers();
    if (shading) drawGap(row, episode);
  };
}
