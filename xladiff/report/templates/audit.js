"use strict";
const chart = document.getElementById("chart");
const marks = [...chart.querySelectorAll("i")];
let chosen = -1;

function show(index) {
  if (!marks[index]) return;
  marks[chosen]?.classList.remove("chosen");
  marks[(chosen = index)].classList.add("chosen");
  document.getElementById("op").replaceChildren(marks[index].querySelector("template").content.cloneNode(true));
}

// The marks of a large model overlap, so a click takes the nearest.
chart.addEventListener("click", (event) => {
  const gaps = marks.map((mark) => {
    const box = mark.getBoundingClientRect();
    return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
  });
  show(gaps.reduce((best, gap, index) => (gap < gaps[best] ? index : best), 0));
});
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) show(chosen + step);
});
show(marks.indexOf(chart.querySelector("i.fault") ?? chart.querySelector("i.unchecked")));
