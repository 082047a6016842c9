// A link with data-photo opens in a dialog. Each costs the unit's ration, so only a click fetches.

import { showProblem } from "/static/perch.js";

const dialog = document.getElementById("photo");

async function show(link) {
  const place = Object.assign(document.createElement("div"), { textContent: "Asking the unit…" });
  const taken = new Date(link.dataset.photo);
  dialog.querySelector("b").textContent = isNaN(taken)
    ? link.dataset.photo
    : taken.toLocaleString();
  dialog.lastElementChild.replaceWith(place);
  dialog.showModal();
  const response = await fetch(link.href).catch(() => null);
  if (response?.ok) {
    const photo = Object.assign(new Image(), { alt: "The station's region" });
    photo.onload = () => URL.revokeObjectURL(photo.src);
    photo.src = URL.createObjectURL(await response.blob());
    place.replaceChildren(photo);
  } else {
    const answer = await response?.json().catch(() => null);
    place.replaceChildren();
    showProblem(place, answer?.error ?? "No answer. Check the network, and try again.");
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-photo]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    show(link);
  }
});
