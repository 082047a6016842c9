// The model's card, which the server renders anew every second or two.
import { fetchPage, post, showProblem } from "/static/perch.js";

/** `queue` can `reopen` a photo by name, `reload` its photos, and say whether it `runsLow`. */
export function watchModel(base, queue) {
  const card = document.getElementById("model");
  const panel = document.getElementById("model-panel");
  const unlabelled = () => Number(panel.firstElementChild.dataset.unlabelled);
  let last;
  let asked = 0;

  async function refresh() {
    const mine = ++asked;
    const html = (await fetchPage(`${base}/model`)) ?? last;
    if (html === last || mine !== asked) return;
    const [before, wasOpen] = [unlabelled(), panel.querySelector("details")?.open];
    panel.innerHTML = last = html;
    if (wasOpen) panel.querySelector("details")?.setAttribute("open", "");
    if (unlabelled() > before && queue.runsLow()) queue.reload();
  }

  async function poll() {
    if (!document.hidden) await refresh();
    setTimeout(poll, panel.querySelector("progress") ? 700 : 2000);
  }

  panel.addEventListener("click", async ({ target }) => {
    const { act, model, photo } = target.closest("button")?.dataset ?? {};
    if (photo) queue.reopen(photo);
    if (!act) return;
    showProblem(card, null);
    panel.inert = true;
    await post(`${base}/${act}`, { model }).catch((error) => showProblem(card, error.message));
    await refresh();
    panel.inert = false;
    if (act === "accept-earlier") queue.reload();
  });

  setTimeout(poll, 1000);
}
