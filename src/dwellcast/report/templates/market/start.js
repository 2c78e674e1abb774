// Joins the parts. The chosen region is kept in the address, so that a link can open on it.
const keys = regions.code ?? regions.name;
const views = [regionView(), regionTable(choose), regionMap(choose)];
const show = (row) => views.forEach((view) => view(row));

function choose(row) {
  if (!keys[row]) return;
  show(row);
  history.replaceState(null, "", `#${new URLSearchParams({region: keys[row]})}`);
  const {top, bottom} = byId("price").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) {
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    byId("region").scrollIntoView({behavior: calm ? "auto" : "smooth"});
  }
}

for (const line of document.querySelectorAll("[data-region]")) {
  line.addEventListener("click", () => choose(keys.indexOf(line.dataset.region)));
}
onSwitch("direction", (chosen) => {
  for (const panel of document.querySelectorAll("[data-direction]")) panel.hidden = panel.dataset.direction !== chosen;
});
if (byId("units")) unitView();

const linked = keys.indexOf(new URLSearchParams(location.hash.slice(1)).get("region"));
show(linked < 0 ? regions.first : linked);
if (linked >= 0) byId("region").scrollIntoView();
