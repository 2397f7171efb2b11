"use strict";
const marks = [...document.querySelectorAll("#chart i")];
const panel = document.getElementById("op");
let chosen = -1;

function show(index) {
  if (!marks[index]) return;
  chosen = index;
  for (const mark of document.querySelectorAll("i.chosen")) mark.classList.remove("chosen");
  for (const mark of [marks[index], document.querySelector(`#digits [data-op="${index}"]`)]) mark?.classList.add("chosen");
  panel.replaceChildren(marks[index].querySelector("template").content.cloneNode(true));
}

// The marks of a large model overlap, so a click takes the nearest.
for (const chart of document.querySelectorAll(".chart")) {
  chart.addEventListener("click", (event) => {
    const own = [...chart.querySelectorAll("i")];
    const gaps = own.map((mark) => {
      const box = mark.getBoundingClientRect();
      return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    });
    const nearest = gaps.reduce((best, gap, index) => (gap < gaps[best] ? index : best), 0);
    show(Number(own[nearest].dataset.op ?? nearest));
  });
}
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) show(chosen + step);
});
const first = (tone) => marks.findIndex((mark) => mark.classList.contains(tone));
show([first("fault"), Number(panel.dataset.worst), first("unchecked")].find((index) => index >= 0));
