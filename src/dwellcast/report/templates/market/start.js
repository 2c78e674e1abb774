// Joins the parts. The address holds the chosen region and any section, as in #region=Austin&section=unusual.
document.documentElement.classList.add("scripted");
const table = regionTable(choose), views = [regionView(), table.mark, regionMap(choose)];
const largest = regions.rank.indexOf(0);
let shown;

function show(row, episode) {
  if (row !== shown || episode) views.forEach((view) => view(row, episode));
  shown = row;
  byId("not-found").hidden = true;
}

function remember(fields) {
  const hash = `#${new URLSearchParams(fields)}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
}

function inSight(box) {
  const {top, bottom} = box.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

function bringUp(box, block = "start") {
  box.scrollIntoView({block, behavior: matchMedia("(prefers-reduced-motion: reduce)").matches ? "auto" : "smooth"});
}

// Shows a region that was chosen in the "table", on the "map" or elsewhere, and brings what matters into sight.
function choose(row, from, episode) {
  if (row < 0) return;
  show(row, episode);
  remember({region: keys[row]});
  const line = table.reveal(row), list = line.closest(".list");
  const beside = byId("region").getBoundingClientRect().left >= list.getBoundingClientRect().right;
  if (!from) {
    if (!inSight(byId(episode ? "comparison" : "price"))) bringUp(byId(episode ? "comparison" : "region"));
  } else if (!beside) {
    bringUp(list);
  } else if (!inSight(line)) {
    bringUp(line, "nearest");
  }
}

function followAddress() {
  const fields = new URLSearchParams(location.hash.slice(1)), name = fields.get("region");
  const row = name ? regionSearch.best(name) : location.hash && shown !== undefined ? shown : largest;
  show(row < 0 ? shown ?? largest : row);
  if (!name) return;
  if (row < 0) {
    byId("not-found").textContent = `No region matches "${name}". This is ${regions.name[shown]}.`;
    byId("not-found").hidden = false;
  } else {
    table.reveal(row);
  }
  const section = row >= 0 && fields.has("section") && byId(fields.get("section"));
  if (section || !inSight(byId("price"))) (section || byId("region")).scrollIntoView();
}

for (const line of document.querySelectorAll("[data-region]")) {
  line.addEventListener("click", () => choose(keys.indexOf(line.dataset.region), null, line.dataset.episode));
}
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    if (!new URLSearchParams(location.hash.slice(1)).has("region") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    remember({region: keys[shown], section: link.hash.slice(1)});
    byId(link.hash.slice(1)).scrollIntoView();
  });
}
onSwitch("direction", (chosen) => {
  for (const panel of document.querySelectorAll("[data-direction]")) panel.hidden = panel.dataset.direction !== chosen;
});
if (byId("units")) unitView();
addEventListener("popstate", followAddress);
followAddress();
