// A line at each tenth of the bin's height, between two that a person drags to its floor and rim.

// In percent of the photo: left and right at the floor, then at the rim.
const AT_FIRST = [
  [28, 48],
  [72, 48],
  [18, 14],
  [82, 14],
];

export function addGuides() {
  const [svg, toggle] = ["guides", "show-guides"].map((id) => document.getElementById(id));
  const key = `guides ${location.pathname}`;
  const kept = JSON.parse(localStorage.getItem(key)) ?? { corners: AT_FIRST, visible: true };
  const add = (tag) => svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
  const tenths = Array.from({ length: 11 }, () => [add("line"), add("text")]);
  const dots = kept.corners.map(() => add("circle"));

  function place(element, percents, others = {}) {
    for (const [name, value] of Object.entries(percents)) element.setAttribute(name, `${value}%`);
    for (const [name, value] of Object.entries(others)) element.setAttribute(name, value);
  }

  function draw() {
    const at = (side, share) =>
      kept.corners[side].map(
        (floor, axis) => floor + share * (kept.corners[side + 2][axis] - floor),
      );
    tenths.forEach(([line, text], tenth) => {
      const [[x1, y1], [x2, y2]] = [at(0, tenth / 10), at(1, tenth / 10)];
      place(line, { x1, y1, x2, y2 }, { class: tenth % 5 ? "" : "main" });
      place(text, { x: x2, y: y2 }, { dx: 14, dy: 4 });
      text.textContent = tenth % 2 ? "" : 10 * tenth;
    });
    dots.forEach((dot, corner) =>
      place(dot, { cx: kept.corners[corner][0], cy: kept.corners[corner][1] }, { r: 5 }),
    );
    svg.toggleAttribute("hidden", !kept.visible);
    toggle.ariaPressed = kept.visible;
    localStorage.setItem(key, JSON.stringify(kept));
  }

  dots.forEach((dot, corner) => {
    dot.addEventListener("pointerdown", (event) => dot.setPointerCapture(event.pointerId));
    dot.addEventListener("pointermove", (event) => {
      if (!dot.hasPointerCapture(event.pointerId)) return;
      const box = svg.getBoundingClientRect();
      const shares = [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height];
      kept.corners[corner] = shares.map((share) => 100 * Math.min(Math.max(share, 0), 1));
      draw();
    });
  });
  toggle.addEventListener("click", () => {
    kept.visible = !kept.visible;
    draw();
  });
  draw();
}
