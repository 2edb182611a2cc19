const [search, lowest, lowestValue, shown] = ["search", "lowest", "lowest-value", "shown"].map(
  (id) => document.getElementById(id),
);
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
const linksOf = (element) => (element.dataset.links ?? element.dataset.link).split(" ");

const cards = [...document.querySelectorAll(".card")].map((element) => {
  const copy = element.cloneNode(true);
  copy.querySelectorAll("sup, svg, .role").forEach((aside) => aside.remove());
  return {
    element,
    words: folded(copy.textContent),
    items: [...element.querySelectorAll("[data-link]")],
    marks: [...element.querySelectorAll("[data-links]")],
  };
});

function filter() {
  const wanted = folded(search.value).trim();
  for (const { element, words, items, marks } of cards) {
    items.forEach((item) => (item.hidden = Number(item.dataset.score) < lowest.valueAsNumber));
    marks.forEach((mark) => mark.classList.toggle("off", linksOf(mark).every((n) => items[n].hidden)));
    element.hidden = !words.includes(wanted) || items.every((item) => item.hidden);
  }
  lowestValue.value = lowest.valueAsNumber.toFixed(2);
  shown.textContent = `${cards.filter((card) => !card.element.hidden).length} of ${cards.length} shown`;
}

// Pointing at any part of a finding, or tabbing to it, lights up all its parts.
for (const { element, items, marks } of cards) {
  const light = (target) => {
    const part = target?.closest("[data-links], [data-link]");
    const lit = part ? linksOf(part) : [];
    for (const other of [...items, ...marks]) {
      other.classList.toggle("lit", linksOf(other).some((n) => lit.includes(n)));
    }
  };
  for (const type of ["mouseover", "focusin"]) element.addEventListener(type, (e) => light(e.target));
  for (const type of ["mouseleave", "focusout"]) element.addEventListener(type, () => light(null));
}

const form = document.getElementById("filters");
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
