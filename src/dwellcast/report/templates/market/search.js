// Finding regions and units by what people type.

// Without case, accents or punctuation. Composing again keeps Korean syllables whole.
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f'\u2019]/g, "").normalize("NFC").toLowerCase()
  .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim();

// The places of the texts, already folded, that hold every word of the query.
function matching(texts, query) {
  const words = fold(query).split(" ");
  return [...texts.keys()].filter((place) => words.every((word) => texts[place].includes(word)));
}

const regionSearch = (() => {
  const labels = (row) => [regions.name[row], regions.key?.[row], regions.code?.[row]].filter(Boolean).map(fold);
  let texts;

  function all(query) {
    texts ??= regions.name.map((_, row) => [...labels(row), fold(regions.group?.[row] ?? "")].join(" "));
    return matching(texts, query);
  }

  // The region that is meant: one so called, or else whose name starts with those words; and of several, the largest.
  function best(query) {
    const wanted = fold(query), exact = keys.indexOf(query);
    if (exact >= 0 || !wanted) return exact;
    const closeness = (row) => (labels(row).includes(wanted) ? 0 : labels(row)[0].startsWith(`${wanted} `) ? 1 : 2);
    const found = all(query).map((row) => [closeness(row), regions.rank[row], row]);
    return found.sort((a, b) => a[0] - b[0] || a[1] - b[1])[0]?.[2] ?? -1;
  }

  return {all, best};
})();
