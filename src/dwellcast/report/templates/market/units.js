// The picker of units, and the chosen unit's chart.
function unitView() {
  const units = readJson("units-data"), linesOf = unpacker("units-lines"), picker = byId("unit"), box = byId("unit-chart");
  const names = units.unit.map((unit, row) => (unit.includes(units.region[row]) ? unit : `${units.region[row]} | ${unit}`));
  const texts = names.map(fold), months = charts.figure(box).data.find((trace) => trace.meta === "price").x;

  function show() {
    byId("unit-view").hidden = !picker.value;
    byId("no-unit").hidden = Boolean(picker.value);
    if (!picker.value) return;
    const row = Number(picker.value), sold = units.month[row];
    byId("unit-name").textContent = names[row];
    byId("unit-note").textContent = `${counted(sold.length, "sale")}, in ${new Set(sold).size} of ${months.length} months`;
    charts.fill(box, {...linesOf(row), sales: {x: sold.map((month) => months[month]), y: units.price[row]}});
  }

  function list(query) {
    const options = matching(texts, query).map((row) => new Option(names[row], row));
    picker.replaceChildren(...(options.length ? options : [new Option("No unit matches", "")]));
  }

  byId("unit-search").addEventListener("input", (event) => {
    list(event.target.value);
    show();
  });
  picker.addEventListener("change", show);
  list("");
  picker.value = units.first;
  show();
}
