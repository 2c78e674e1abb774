// The searchable, sortable table of regions. Only the first rows exist until more are scrolled to.
function regionTable(choose) {
  const PAGE = 60;
  const body = byId("table").tBodies[0], search = byId("search"), more = byId("more"), list = more.parentElement;
  const headings = [...byId("table").querySelectorAll("[data-sort]")];
  const collate = new Intl.Collator(undefined, {numeric: true}).compare;
  let texts, found, order = {key: "growth", sign: -1}, current;

  const cells = {
    name: (row) => [element("button", {}, regions.name[row]), " ", element("small", {}, regions.group?.[row] ?? "")],
    price: (row) => [latestPrice(row)],
    past: (row) => [signed(regions.past[row])],
    growth: (row) => [signed(regions.growth[row])],
    score(row) {
      const text = regions.score[row]?.toFixed(1) ?? DASH, worst = regions.episodes[row]?.[0];
      return [worst ? element("span", {className: "flagged"}, `${worst.ongoing ? "◆" : "◇"} ${text}`) : text];
    },
  };

  function line(row) {
    const made = element("tr", {}, ...headings.map(({className, dataset}) => element("td", {className}, ...cells[dataset.sort](row))));
    made.dataset.row = row;
    made.setAttribute("aria-current", row === current);
    return made;
  }

  function extend() {
    body.append(...found.slice(body.rows.length, body.rows.length + PAGE).map(line));
    more.hidden = body.rows.length >= found.length;
  }

  function compare(a, b) {
    const [x, y] = [regions[order.key][a], regions[order.key][b]];
    if (x === null || y === null) return (x === null) - (y === null);
    return order.sign * (order.key === "name" ? collate(x, y) : x - y);
  }

  function refresh() {
    const all = regions.name;
    if (search.value) texts ??= all.map((name, row) => fold([name, regions.code?.[row], regions.group?.[row]].join(" ")));
    found = (search.value ? matching(texts, search.value) : [...all.keys()]).sort(compare);
    for (const heading of headings) {
      heading.ariaSort = heading.dataset.sort !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
    }
    body.replaceChildren();
    extend();
    list.scrollTop = 0;
    const share = `${grouped(found.length)} of ${counted(all.length, "region")}`;
    byId("matches").textContent = !found.length ? "No region matches." : search.value ? `${share}.` : "";
  }

  for (const heading of headings) {
    heading.addEventListener("click", () => {
      const key = heading.dataset.sort;
      order = {key, sign: key === order.key ? -order.sign : key === "name" ? 1 : -1};
      refresh();
    });
  }
  search.addEventListener("input", refresh);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !found.length) return;
    choose(found.find((row) => fold(regions.name[row]) === fold(search.value.trim())) ?? found[0]);
  });
  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr")?.dataset.row;
    if (row) choose(Number(row));
  });
  more.addEventListener("click", extend);
  new IntersectionObserver(([entry]) => entry.isIntersecting && extend(), {root: list, rootMargin: "200px"}).observe(more);
  refresh();

  return (row) => {
    current = row;
    for (const each of body.rows) each.setAttribute("aria-current", Number(each.dataset.row) === row);
  };
}
