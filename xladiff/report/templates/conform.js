"use strict";
const [search, status_, count, details, grid, data] =
  ["search", "status", "count", "details", "grid", "data"].map((id) => document.getElementById(id));
const { rows, types, binades } = JSON.parse(data.textContent);
const TONES = { exact: "good", "within-tolerance": "near", differs: "bad", unsupported: "quiet", skipped: "quiet" };
const tone = (cell) => TONES[cell.status] ?? "broken";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function examples(list) {
  const line = (each) => html("tr", {},
    html("td", {}, each.operands.join(", ")),
    html("td", {}, `${each.actual} `, html("small", {}, each.actual_bits)),
    html("td", {}, `${each.expected} `, html("small", {}, each.expected_bits)));
  const heading = [list[0].operands.length ? "operands" : "", "it gives", "right"].map((word) => html("th", {}, word));
  return html("table", {}, html("tr", {}, heading), list.map(line));
}

// A bar for each binade of the first operand, on a logarithmic scale from a quarter of an ULP.
function plot(cell) {
  const [width, height, left, bottom] = [560, 170, 52, 150];
  const top = Math.max(2, Math.ceil(Math.log2(Math.max(...cell.curve.map(([, error]) => error), 1))));
  const y = (power) => bottom - ((bottom - 10) * (Math.max(power, -2) + 2)) / (top + 2);
  const step = (width - left - 16) / (4 * binades + 3);
  const x = (binade) => left + step * (binade + 2 * binades + 1);
  const parts = [];
  for (let power = -1; power <= top; power += Math.ceil(top / 5)) {
    parts.push(svg("line", { x1: left, x2: width, y1: y(power), y2: y(power) }));
    const label = power < 14 ? String(2 ** power) : `2^${power}`;
    parts.push(svg("text", { x: left - 4, y: y(power) + 4, "text-anchor": "end" }, label));
  }
  const ticks = [[0, "0"], [binades + 1, "1"], [binades - 11, "2^-12"], [binades + 13, "2^12"], [2 * binades + 1, `2^${binades}`]];
  for (const [binade, label] of ticks) {
    for (const sign of binade ? [1, -1] : [1]) {
      const place = { x: x(sign * binade) + step / 2, y: height - 5, "text-anchor": "middle" };
      parts.push(svg("text", place, (sign < 0 ? "-" : "") + label));
    }
  }
  for (const [binade, error] of cell.curve) {
    const from = Math.min(y(Math.log2(error)), bottom - 1);
    parts.push(svg("rect", { x: x(binade), y: from, width: step * 0.8, height: bottom - from }, svg("title", {}, `${error} ULP`)));
  }
  const label = "The largest error in ULP, by the size of the first operand";
  const attributes = { class: `plot ${tone(cell)}`, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return [svg("svg", attributes, parts), html("p", { class: "quiet" }, `${label}.`)];
}

function accuracy(cell) {
  const { max_ulp, worst, special_values } = cell.accuracy;
  return [
    html("p", {}, `Over ${cell.extent}, the largest error is ${Number(max_ulp.toPrecision(4))} ULP.`),
    worst && examples([worst]),
    ...plot(cell),
    special_values.length && html("details", {}, html("summary", {}, "Zeros, infinities and NaN"), examples(special_values)),
  ];
}

function panel(cell) {
  return html("section", {},
    html("h3", {}, `${cell.backend} `, html("span", { class: tone(cell) }, cell.status)),
    cell.message && html("p", {}, cell.message),
    cell.notes && html("p", { class: "quiet" }, `Noted: ${cell.notes.join("; ")}`),
    cell.first && examples(cell.first),
    cell.accuracy && accuracy(cell),
    cell.module && html("pre", {}, cell.module),
    cell.case && html("p", {}, `Written as the case ${cell.case}`));
}

function square(op, type, cells) {
  if (!cells) return html("td", {});
  const title = `${op} ${type}: ${cells.map((cell) => cell.status).join(", ")}`;
  const button = html("button", { title, "aria-label": title }, cells.map((cell) => html("span", { class: tone(cell) }, cell.mark)));
  button.addEventListener("click", () => {
    grid.querySelector(".chosen")?.classList.remove("chosen");
    button.classList.add("chosen");
    details.replaceChildren(html("h2", {}, `${op} ${type}`), ...cells.map(panel));
  });
  return html("td", {}, button);
}

const lines = rows.map(([op, cells]) => ({
  op,
  statuses: new Set(Object.values(cells).flat().map((cell) => cell.status)),
  row: html("tr", {}, html("th", { scope: "row" }, op.replace("stablehlo.", "")), types.map((type) => square(op, type, cells[type]))),
}));

function filter() {
  for (const { op, statuses, row } of lines) {
    row.hidden = !op.includes(search.value.trim().toLowerCase()) || (status_.value !== "" && !statuses.has(status_.value));
  }
  count.textContent = `${lines.filter(({ row }) => !row.hidden).length} of ${lines.length} ops`;
}

grid.tHead.append(html("tr", {}, html("th", {}), types.map((type) => html("th", { scope: "col" }, html("span", {}, type)))));
grid.tBodies[0].append(...lines.map(({ row }) => row));
status_.append(...[...new Set(lines.flatMap(({ statuses }) => [...statuses]))].sort().map((name) => html("option", {}, name)));
for (const control of [search, status_]) control.addEventListener("input", filter);
filter();
(grid.querySelector("button:has(.bad)") ?? grid.querySelector("button:has(.broken)") ?? grid.querySelector("button")).click();
