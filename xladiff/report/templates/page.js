"use strict";
// Laying out ten thousand rows takes seconds, so they are shown a page at a time.
const PAGE = 500;
const [search, status_, backend, count, more, details, matrix] =
  ["search", "status", "backend", "count", "more", "details", "matrix"].map((id) => document.getElementById(id));
const rows = [...matrix.tBodies[0].rows].map((row) => ({ row, name: row.cells[0].textContent.toLowerCase() }));
let limit = PAGE;

function hasStatus(cell) {
  if (status_.value === "failing") return cell.matches(".bad, .broken");
  return !status_.value || cell.dataset.status === status_.value;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let matching = 0;
  for (const { row, name } of rows) {
    const cells = backend.value ? [row.cells[backend.value]] : [...row.cells].slice(1);
    const matches = words.every((word) => name.includes(word)) && cells.some(hasStatus);
    matching += matches;
    row.hidden = !matches || matching > limit;
  }
  count.textContent = `${matching.toLocaleString("en")} of ${rows.length.toLocaleString("en")} cases`;
  more.hidden = matching <= limit;
}

function show(cell) {
  matrix.querySelector(".chosen")?.classList.remove("chosen");
  cell.classList.add("chosen");
  details.replaceChildren(cell.querySelector("template").content.cloneNode(true));
  const mark = details.querySelector("mark");
  if (mark) mark.closest(".module").scrollTop = mark.offsetTop - 100;
}

for (const control of [search, status_, backend]) {
  control.addEventListener("input", () => {
    limit = PAGE;
    filter();
  });
}
more.addEventListener("click", () => {
  limit *= 4;
  filter();
});
matrix.addEventListener("click", (event) => {
  const cell = event.target.closest("td");
  if (cell?.querySelector("template")) show(cell);
});
filter();
const first = matrix.querySelector("td.bad, td.broken") ?? matrix.querySelector("td:has(template)");
if (first) show(first);
