"use strict";

const figures = document.getElementById("figures");
const boxes = [...document.querySelectorAll("input[type=number]")];
const query = () => boxes.map((box) => box.valueAsNumber).join(",");
let shown = query();
let isBusy = false;

// One request at a time. Moves made meanwhile become one more request, for the latest values.
async function redraw() {
  if (isBusy) return;
  isBusy = true;
  try {
    while (query() !== shown && boxes.every((box) => Number.isFinite(box.valueAsNumber))) {
      const wanted = query();
      const response = await fetch("/figures?values=" + wanted);
      if (!response.ok) throw new Error(response.statusText);
      figures.innerHTML = await response.text();
      shown = wanted;
    }
  } catch (error) {
    figures.textContent = `The explorer did not answer (${error.message}). Is it still running?`;
    shown = "";
  } finally {
    isBusy = false;
  }
}

for (const box of boxes) {
  const slider = box.previousElementSibling;
  const isLog = slider.dataset.scale === "log";
  slider.addEventListener("input", () => {
    // Three digits of the value, or of the range if that is linear.
    const place = 2 - Math.floor(Math.log10(slider.max - slider.min));
    const at = slider.valueAsNumber;
    box.value = Number(isLog ? Math.exp(at).toPrecision(3) : at.toFixed(Math.min(Math.max(place, 0), 100)));
    redraw();
  });
  box.addEventListener("input", () => {
    const at = isLog ? Math.log(box.valueAsNumber) : box.valueAsNumber;
    if (Number.isFinite(at)) slider.value = at;
    redraw();
  });
}
