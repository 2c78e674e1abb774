// Joins the parts. The chosen region is kept in the address, so that a link can open on it.
const keys = regions.code ?? regions.name;
const views = [regionView(), regionTable(choose), regionMap(choose)];
const show = (row) => views.forEach((view) => view(row));

// Shows a region, and scrolls to a part of its view unless that is in sight already.
function choose(row, part = "region") {
  if (row < 0) return;
  show(row);
  history.replaceState(null, "", `#${new URLSearchParams({region: keys[row]})}`);
  const {top, bottom} = byId(part === "region" ? "price" : part).getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) {
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    byId(part).scrollIntoView({behavior: calm ? "auto" : "smooth"});
  }
}

for (const line of document.querySelectorAll("[data-region]")) {
  line.addEventListener("click", () => choose(keys.indexOf(line.dataset.region), line.dataset.part));
}
onSwitch("direction", (chosen) => {
  for (const panel of document.querySelectorAll("[data-direction]")) panel.hidden = panel.dataset.direction !== chosen;
});
if (byId("units")) unitView();

const linked = keys.indexOf(new URLSearchParams(location.hash.slice(1)).get("region"));
show(linked < 0 ? regions.first : linked);
if (linked >= 0) byId("region").scrollIntoView();
