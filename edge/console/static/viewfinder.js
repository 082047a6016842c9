// Keeps each [data-frame] canvas showing its camera. Sends "frame" with the size and the aid.
import { PATIENCE_MS } from "/static/perch.js";

const LEAST_PAUSE_MS = 300;

async function fetchInto(canvas) {
  const response = await fetch(canvas.dataset.frame, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error((await response.json()).error);
  const picture = await createImageBitmap(await response.blob());
  [canvas.width, canvas.height] = [picture.width, picture.height];
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  return JSON.parse(response.headers.get("Perch-Frame"));
}

async function follow(canvas) {
  const finder = canvas.closest(".finder");
  const problem = finder.querySelector(".problem");
  for (;;) {
    const began = performance.now();
    let pause = Number(canvas.dataset.pauseMs ?? LEAST_PAUSE_MS);
    // A tab that nobody looks at costs the device nothing.
    if (!document.hidden && !finder.classList.contains("held")) {
      try {
        const detail = await fetchInto(canvas);
        problem.hidden = true;
        finder.classList.add("has-picture");
        canvas.dispatchEvent(new CustomEvent("frame", { detail, bubbles: true }));
      } catch (error) {
        const lost = error instanceof TypeError || error instanceof DOMException;
        problem.textContent = lost ? "No answer from the device. Trying again." : error.message;
        problem.hidden = false;
        pause = 2000;
      }
    }
    // On a busy device the view slows down, and the stations do not.
    pause = Math.max(pause, Math.min(2 * (performance.now() - began), 3000));
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

for (const canvas of document.querySelectorAll("canvas[data-frame]")) follow(canvas);

document.addEventListener("frame", ({ target, detail }) => {
  const marks = target.closest(".finder").querySelector("svg.marks");
  marks?.setAttribute("viewBox", `0 0 ${detail.size.join(" ")}`);
});
