// The focus and exposure aid beside a camera's live view.
import "/static/viewfinder.js";

const view = document.querySelector("#view");
const loupe = document.querySelector("#loupe");
const spot = document.querySelector("#spot");
const sharpness = document.querySelector("#sharpness");
const advice = document.querySelector("#advice");
let best = 0;

function showBands(names) {
  const tabs = document.querySelector("#bands");
  if (names.length < 2 || tabs.children.length) return;
  const shown = new URLSearchParams(location.search).get("band") ?? names[0];
  for (const name of names) {
    const link = Object.assign(document.createElement("a"), {
      href: `?band=${name}`,
      textContent: name,
    });
    link.ariaCurrent = name === shown ? "true" : null;
    tabs.append(link);
  }
}

view.addEventListener("frame", ({ detail }) => {
  const [x, y, width, height] = detail.spot;
  for (const [name, value] of Object.entries({ x, y, width, height }))
    spot.setAttribute(name, value);
  document.querySelector("#frame-size").textContent = `${detail.size.join(" × ")} pixels`;
  showBands(detail.bands);
  best = Math.max(best, detail.sharpness);
  sharpness.value = detail.sharpness / (best || 1);
  document.querySelector("#sharpness-text").textContent = `${detail.sharpness} now, best ${best}`;
  document.querySelector("#white").textContent = `${detail.white_pct}% pure white`;
  const bars = detail.histogram.map((share, bar) => `M${bar + 0.1} 10v${-10 * share}h.8V10z`);
  document.querySelector("#histogram path").setAttribute("d", bars.join(""));
  advice.textContent = detail.advice;
  advice.className = `notice ${detail.tone}`;
});

view.closest(".finder").addEventListener("click", (event) => {
  const box = view.getBoundingClientRect();
  for (const canvas of [view, loupe]) {
    const url = new URL(canvas.dataset.frame, location);
    url.searchParams.set("x", (event.clientX - box.left) / box.width);
    url.searchParams.set("y", (event.clientY - box.top) / box.height);
    canvas.dataset.frame = url;
  }
  best = 0;
});
