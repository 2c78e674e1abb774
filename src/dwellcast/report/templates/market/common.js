// Small tools. Users' text reaches the page only through textContent.
const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);
const known = Number.isFinite;
const DASH = "\u2013";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns a function from a row to its lines by name, as packing.py wrote them. A missing value is null.
function unpacker(id) {
  const rows = byId(id).textContent.split("\n"), spans = Object.entries(JSON.parse(byId(id).dataset.spans));
  return (row) => {
    const bytes = Uint8Array.from(atob(rows[row]), (letter) => letter.charCodeAt(0));
    const numbers = Array.from(new Float32Array(bytes.buffer), (value) => (known(value) ? value : null));
    return Object.fromEntries(spans.map(([name, [start, end]]) => [name, numbers.slice(start, end)]));
  };
}

const numberFormat = (options) => new Intl.NumberFormat("en-US", options).format;
const grouped = numberFormat({maximumFractionDigits: 0}), fourFigures = numberFormat({maximumSignificantDigits: 4});
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function signed(fraction, decimals = 1) {
  if (!known(fraction)) return DASH;
  const size = Math.abs(100 * fraction).toFixed(decimals);
  return `${Number(size) === 0 ? "" : fraction > 0 ? "+" : "\u2212"}${size}%`;
}

// Calls `change` with the value of a switch's pressed button, now and whenever that changes.
function onSwitch(id, change) {
  const buttons = [...(byId(id)?.children ?? [])];
  for (const button of buttons) {
    button.addEventListener("click", () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      change(button.value);
    });
    if (button.getAttribute("aria-pressed") === "true") change(button.value);
  }
}

const regions = readJson("regions-data");
const money = (amount, format = fourFigures) => (known(amount) ? regions.symbol + format(amount) : DASH);
const keys = regions.key ?? regions.name;

// As wording.py's `chance`.
function chance(probability) {
  const percent = (share) => `${Math.round(100 * share)}%`;
  if (!known(probability)) return DASH;
  if (probability < regions.least) return `under ${percent(regions.least)}`;
  return probability > 1 - regions.least ? `over ${percent(1 - regions.least)}` : percent(probability);
}

// A forecast is rounded, but an observed price keeps its whole units.
const latestPrice = (row) => money(regions.price[row], regions.price[row] >= 1000 ? grouped : fourFigures);
