// The queue of photos: show one, label it, undo.
import { post, showProblem } from "/static/perch.js";
import { watchModel } from "/static/teach-model.js";
import { makePad } from "/static/teach-pads.js";

const base = location.pathname;
const byId = (id) => document.getElementById(id);
const [desk, photo, padCard] = ["desk", "photo", "pad"].map(byId);
const pad = makePad(byId("teach").dataset.task, (entry) => inTurn(padCard, () => label(entry)));

let waiting = [];
const labelled = new Map();
const undoable = [];
let shown;
let band;
let turn = Promise.resolve();

/** Keys can come faster than the answers, and each must meet the photo that was next. */
function inTurn(place, step) {
  turn = turn.then(async () => {
    if (step !== load) for (const card of [desk, padCard]) showProblem(card, null);
    await step().catch((error) => showProblem(place, error.message));
  });
}

function pictureOf(item) {
  return `${base}/photos/${item.name}/${item.bands.includes(band) ? band : item.bands[0]}`;
}

function button(text, pressed, onclick, ...before) {
  const made = Object.assign(document.createElement("button"), { ariaPressed: pressed, onclick });
  made.append(...before, text);
  return made;
}

async function show(item) {
  shown = item;
  if (item) {
    photo.src = pictureOf(item);
    // Nobody may label the last photo's picture under the next one's name.
    try {
      await photo.decode();
    } catch {
      return passOver(item);
    }
    photo.parentNode.style.setProperty("--shape", photo.naturalWidth / photo.naturalHeight);
  }
  photo.dataset.name = item?.name ?? "";
  photo.parentNode.hidden = !item;
  Object.assign(byId("nothing"), {
    hidden: Boolean(item),
    textContent:
      "No photo waits for a label. Take one now, or come back when the station has seen more.",
  });
  const taken =
    item && new Date(item.taken).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  byId("caption").textContent = [taken, item?.doubted && "the model was unsure"]
    .filter(Boolean)
    .join(" · ");
  const bands = item?.bands.length > 1 ? item.bands : [];
  byId("bands").replaceChildren(...bands.map(bandButton));
  for (const control of [padCard.querySelector("fieldset"), byId("skip"), byId("discard")])
    control.disabled = !item;
  pad.show(
    item?.cells,
    [...labelled.values()].map((done) => done.cells),
  );
  showTally();
}

function bandButton(name) {
  function choose() {
    band = name;
    return show(shown);
  }
  return button(name, photo.src.endsWith(`/${name}`), () => inTurn(desk, choose));
}

/** The station has dropped it to make room, or the network is down. */
async function passOver(item) {
  waiting = waiting.filter((other) => other !== item);
  await show(waiting[0]);
}

function showTally() {
  byId("count").textContent = `${labelled.size} labelled · ${waiting.length} waiting`;
  byId("undo").disabled = !undoable.length;
  byId("done").hidden = !labelled.size;
  const items = [...labelled.values()].reverse();
  items.sort((a, b) => pad.compare(a.cells, b.cells));
  byId("done")
    .querySelector(".gallery")
    .replaceChildren(
      ...items.map((item) => {
        item.thumbnail ??= Object.assign(new Image(), {
          loading: "lazy",
          alt: "",
          src: pictureOf(item),
        });
        return button(
          pad.words(item.cells),
          item === shown,
          () => reopen(item.name),
          item.thumbnail,
        );
      }),
    );
}

function reopen(name) {
  inTurn(desk, () =>
    show(labelled.get(name) ?? waiting.find((item) => item.name === name) ?? shown),
  );
  desk.scrollIntoView({ block: "nearest" });
}

async function save(item, action, entry) {
  const cells = await (await post(`${base}/photos/${item.name}/${action}`, entry)).json();
  waiting = waiting.filter((other) => other !== item);
  labelled.delete(item.name);
  item.cells = cells ?? undefined;
  if (cells) labelled.set(item.name, item);
  if (action === "unlabel") waiting.unshift(item);
}

async function label(entry) {
  if (!shown) return;
  const before = [shown, shown.cells];
  await save(shown, entry ? "label" : "discard", entry);
  undoable.push(before);
  await show(waiting[0]);
}

async function undo() {
  if (!undoable.length) return;
  const [item, cells] = undoable.at(-1);
  await save(item, cells ? "label" : "unlabel", cells && pad.entry(cells));
  undoable.pop();
  await show(item);
}

async function skip() {
  if (shown && shown === waiting[0]) waiting.push(waiting.shift());
  await show(waiting[0]);
}

async function takePhoto() {
  byId("take").disabled = true;
  const response = await post(`${base}/photos`).finally(() => (byId("take").disabled = false));
  waiting.unshift(await response.json());
  await show(waiting[0]);
}

/** Takes in what is new. The photo on show stays. */
async function load() {
  const response = await fetch(`${base}/photos`);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  const known = new Map(
    [...waiting, ...labelled.values(), ...undoable.map(([item]) => item)].map((item) => [
      item.name,
      item,
    ]),
  );
  const keep = (item) => Object.assign(known.get(item.name) ?? item, { cells: item.cells });
  waiting = answer.waiting.map(keep);
  if (waiting.includes(shown)) waiting = [shown, ...waiting.filter((item) => item !== shown)];
  labelled.clear();
  for (const item of answer.labelled) labelled.set(item.name, keep(item));
  if (shown) showTally();
  else await show(waiting[0]);
}

for (const [id, step] of Object.entries({ undo, skip, discard: () => label(), take: takePhoto })) {
  byId(id).addEventListener("click", () => inTurn(desk, step));
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input")) return event.key === "Escape" && event.target.blur();
  // On a French keyboard, the row of digits gives other signs.
  const key =
    event.code.match(/^Digit(\d)$/)?.[1] ??
    { ArrowRight: "s", Backspace: "z" }[event.key] ??
    event.key.toLowerCase();
  if (event.repeat || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else if (key === "z") inTurn(desk, undo);
  else control.click();
});

inTurn(desk, load);
watchModel(base, { reopen, reload: () => inTurn(desk, load), runsLow: () => waiting.length < 10 });
