// Draws a station's region, and the two ends of a known length, with a mouse, a finger or the keys.
import "/static/viewfinder.js";

const marks = document.querySelector("#marks");
const instruction = document.querySelector("#instruction");
const form = marks.closest("form");
const HANDLE_PX = 13;
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS = {
  region: [
    "Tap the top left corner of what is to be measured.",
    "Now the top right corner.",
    "Now the bottom right corner.",
    "Now the bottom left corner.",
    "Drag a corner to adjust it.",
  ],
  ends: [
    "Tap one end of a known length, where the material lies.",
    "Now its other end.",
    "Drag an end to adjust it, and enter the length.",
  ],
};
const shapes = Object.fromEntries(
  Object.keys(STEPS).map((tool) => [tool, JSON.parse(form.elements[tool].value || "[]")]),
);
let size = null;
let dragged = null;

const tool = () => form.elements.tool.value;
const within = (point) =>
  point.map((value, axis) => Math.min(Math.max(Math.round(value), 0), size[axis]));

function pointOf(event) {
  const box = marks.getBoundingClientRect();
  const scale = size[0] / box.width;
  return within([(event.clientX - box.left) * scale, (event.clientY - box.top) * scale]);
}

function draw() {
  instruction.textContent = STEPS[tool()][shapes[tool()].length];
  marks.dataset.tool = tool();
  if (!size) return;
  const radius = (HANDLE_PX * size[0]) / marks.getBoundingClientRect().width;
  for (const [name, points] of Object.entries(shapes)) {
    const group = marks.querySelector(`[data-shape=${name}]`);
    group.querySelector("polygon").setAttribute("points", points.join(" "));
    group.querySelectorAll("circle").forEach((handle, index) => {
      handle.toggleAttribute("hidden", index >= points.length);
      const [cx, cy] = points[index] ?? [0, 0];
      for (const [key, value] of Object.entries({ cx, cy, r: radius }))
        handle.setAttribute(key, value);
    });
  }
}

function change(name, index, point) {
  if (point) shapes[name][index] = point;
  else shapes[name] = [];
  form.elements[name].value = shapes[name].length ? JSON.stringify(shapes[name]) : "";
  draw();
}

const handleOf = (circle) => [circle.parentNode.dataset.shape, Number(circle.dataset.index)];

// A click and not a press adds a point, so that a finger can still scroll past the picture.
marks.addEventListener("click", (event) => {
  const count = shapes[tool()].length;
  const isComplete = count === STEPS[tool()].length - 1;
  if (size && !isComplete && !event.target.matches("circle")) change(tool(), count, pointOf(event));
});
marks.addEventListener("pointerdown", ({ target, pointerId }) => {
  if (!target.matches("circle")) return;
  dragged = handleOf(target);
  target.setPointerCapture(pointerId);
});
marks.addEventListener("touchmove", (event) => dragged && event.preventDefault(), {
  passive: false,
});
marks.addEventListener("pointermove", (event) => dragged && change(...dragged, pointOf(event)));
marks.addEventListener("lostpointercapture", () => (dragged = null));
marks.addEventListener("keydown", (event) => {
  if (!(event.key in NUDGES) || !event.target.matches("circle")) return;
  event.preventDefault();
  const [name, index] = handleOf(event.target);
  change(
    name,
    index,
    within(shapes[name][index].map((value, axis) => value + NUDGES[event.key][axis])),
  );
});

document.querySelector("#clear").addEventListener("click", () => change(tool()));
document.querySelector("#hold").addEventListener("change", ({ target }) => {
  marks.closest(".finder").classList.toggle("held", target.checked);
});
form.elements.camera.addEventListener("change", ({ target }) => {
  form.querySelector("canvas").dataset.frame = `/cameras/${target.value}/frame`;
  // They were drawn on another camera's picture.
  for (const name in shapes) change(name);
});
form.addEventListener("change", draw);
form.addEventListener("frame", ({ detail }) => {
  size = detail.size;
  form.elements.frame_size.value = JSON.stringify(size);
  draw();
});
addEventListener("resize", draw);
draw();
