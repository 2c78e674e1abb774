// The searchable, sortable table of regions. Only a stretch of its rows exists, which grows as it is scrolled.
function regionTable(choose) {
  const PAGE = 60;
  const body = byId("table").tBodies[0], search = byId("search"), more = byId("more"), list = more.parentElement;
  const headings = [...byId("table").querySelectorAll("[data-sort]")];
  const collate = new Intl.Collator(undefined, {numeric: true}).compare;
  let found, first, order = {key: "change", sign: -1}, current;

  const cells = {
    name: (row) => [element("button", {}, regions.name[row]), " ", element("small", {}, regions.group?.[row] ?? "")],
    price(row) {
      const old = known(regions.price[row]) && regions.latest[row] < regions.newest;
      return [latestPrice(row), ...(old ? [element("small", {className: "dated"}, regions.periods[regions.latest[row]])] : [])];
    },
    past: (row) => [signed(regions.past[row])],
    change: (row) => [signed(regions.change[row])],
    chance: (row) => [chance(regions.chance[row])],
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
    const end = first + body.rows.length;
    body.append(...found.slice(end, end + PAGE).map(line));
    more.hidden = end + PAGE >= found.length;
  }

  function startAt(place) {
    first = Math.max(place, 0);
    byId("earlier").hidden = !first;
    body.replaceChildren();
    extend();
  }

  function extendUp() {
    const lines = found.slice(Math.max(first - PAGE, 0), first).map(line), below = list.scrollHeight - list.scrollTop;
    body.prepend(...lines);
    first -= lines.length;
    byId("earlier").hidden = !first;
    list.scrollTop = list.scrollHeight - below;
  }

  function compare(a, b) {
    const [x, y] = [regions[order.key][a], regions[order.key][b]];
    if (x === null || y === null) return (x === null) - (y === null);
    return order.sign * (order.key === "name" ? collate(x, y) : x - y);
  }

  function refresh() {
    const all = regions.name;
    found = (search.value ? regionSearch.all(search.value) : [...all.keys()]).sort(compare);
    for (const heading of headings) {
      heading.ariaSort = heading.dataset.sort !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
    }
    startAt(0);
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
    choose(regionSearch.best(search.value), "table");
  });
  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr")?.dataset.row;
    if (row) choose(Number(row), "table");
  });
  more.addEventListener("click", extend);
  byId("earlier").addEventListener("click", extendUp);
  new IntersectionObserver(([entry]) => entry.isIntersecting && extend(), {root: list, rootMargin: "200px"}).observe(more);
  refresh();

  // Brings a region's row into the list's view, near its top, and returns it. A search that hides it is cleared.
  function reveal(row) {
    if (!found.includes(row)) {
      search.value = "";
      refresh();
    }
    const place = found.indexOf(row);
    if (place < first || place >= first + body.rows.length) startAt(Math.min(place - PAGE / 3, found.length - PAGE));
    const line = body.rows[place - first], {top, bottom} = line.getBoundingClientRect();
    const ceiling = headings[0].getBoundingClientRect().bottom, floor = list.getBoundingClientRect().bottom;
    if (top < ceiling - 1 || bottom > floor + 1) list.scrollTop += top - ceiling - line.offsetHeight;
    return line;
  }

  function mark(row) {
    current = row;
    for (const each of body.rows) each.setAttribute("aria-current", Number(each.dataset.row) === row);
  }

  return {mark, reveal};
}
