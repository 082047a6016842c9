// Where a label is entered: levels, named classes or sieve results. A pad can
//   show(cells, all)   the photo's own label, knowing all the others
//   entry(cells)       give what to send for a label, to put it back
//   words(cells)       name a label, and compare(a, b) two of them, for the gallery
import { addGuides } from "/static/teach-guides.js";

const card = document.getElementById("pad");

/** `send` takes what the person entered. */
export function makePad(task, send) {
  if (task === "size") return sievePad(send);
  return task === "fill" ? levelPad(send) : classPad(send);
}

function levelPad(send) {
  const pad = buttonPad(send);
  addGuides();
  const entry = (cells) => ({ label: cells.label.replace(" to ", "-") });
  return {
    entry,
    show: (cells) => pad.show(cells && entry(cells)),
    words: (cells) => pad.words(entry(cells)),
    compare: (a, b) => pad.compare(entry(a), entry(b)),
  };
}

function buttonPad(send) {
  const buttons = () => [...card.querySelectorAll("[data-label]")];
  const place = ({ label }) => buttons().findIndex((button) => button.dataset.label === label);
  card.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-label]");
    if (button) send({ label: button.dataset.label });
  });
  return {
    place,
    entry: ({ label }) => ({ label }),
    show: (cells) =>
      buttons().forEach((button) => (button.ariaPressed = button.dataset.label === cells?.label)),
    words: (cells) => buttons()[place(cells)]?.querySelector("span").textContent ?? cells.label,
    compare: (a, b) => place(a) - place(b),
  };
}

function classPad(send) {
  const pad = buttonPad(send);
  const [list, form] = [card.querySelector(".classes"), card.querySelector("form")];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send({ label: form.elements.label.value });
    form.reset();
    form.elements.label.blur();
  });

  // A class keeps its key for as long as the page is open.
  function add(label) {
    const [button, key] = [list.firstElementChild.cloneNode(true), list.children.length];
    Object.assign(button.dataset, { label, key: key < 10 ? key : "" });
    button.querySelector("span").textContent = label;
    Object.assign(button.querySelector("kbd"), { textContent: key, hidden: key >= 10 });
    list.append(button);
  }

  function show(cells, all) {
    for (const label of new Set(all.map((each) => each.label).sort()))
      if (pad.place({ label }) < 0) add(label);
    pad.show(cells);
  }
  return { ...pad, show };
}

function sievePad(send) {
  const [form, table, same] = ["form", ".sieves", "#same-sample"].map((what) =>
    card.querySelector(what),
  );
  const inputs = (name) => [...table.querySelectorAll(`[name=${name}]`)];
  const percentiles = [...form.querySelectorAll(".percentiles input")];
  let last;

  function entry(cells) {
    const pairs = Object.entries(cells);
    const sieves = pairs
      .filter(([name]) => name.startsWith("passing_"))
      .map(([name, share]) => [name.slice(8), share]);
    return {
      sieves: sieves.sort((a, b) => a[0] - b[0]),
      sizes: Object.fromEntries(pairs.filter(([name]) => name in form.elements)),
    };
  }

  function addSieve() {
    for (const name of ["aperture", "passing"])
      table.append(Object.assign(inputs(name)[0].cloneNode(), { value: "", tabIndex: 0 }));
  }

  function show(cells, all) {
    last = all.at(-1);
    same.disabled = !last;
    // The laboratory's sieves stay, from photo to photo.
    const { sieves, sizes } = entry(cells ?? last ?? {});
    while (inputs("aperture").length < sieves.length) addSieve();
    if (sieves.length)
      inputs("aperture").forEach((input, row) => (input.value = sieves[row]?.[0] ?? ""));
    inputs("passing").forEach((input, row) => (input.value = (cells && sieves[row]?.[1]) ?? ""));
    for (const input of percentiles) input.value = (cells && sizes[input.name]) ?? "";
    document.activeElement.closest("#sieves input")?.blur();
  }

  function words(cells) {
    const { sieves, sizes } = entry(cells);
    const middle = sieves.find(([, share]) => share >= 50);
    const [name, mm] =
      Object.entries(sizes).find(([name]) => name === "d50") ?? Object.entries(sizes)[0] ?? [];
    return middle ? `${middle[1]}% < ${middle[0]} mm` : `${name} ${mm} mm`;
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send({
      sieves: inputs("aperture").map((input, row) => [input.value, inputs("passing")[row].value]),
      sizes: Object.fromEntries(percentiles.map((input) => [input.name, input.value])),
    });
  });
  same.addEventListener("click", () => send(entry(last)));
  card.querySelector("#another-sieve").addEventListener("click", addSieve);
  return { entry, show, words, compare: () => 0 };
}
