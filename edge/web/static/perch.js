// What every page may use, by attribute:
//   <form data-confirm="Sure?">    asks first
//   <form data-send>               is sent from the page, so a refusal keeps what was typed
//   <div id="x" data-refresh="5">  is fetched again every five seconds
//   <time datetime="...">          shows in the reader's own zone

// A link that has died gives no error for minutes, and old values would pass for new ones.
export const PATIENCE_MS = 15000;

/** The page at `path`, or else nothing, and a banner that says so. */
export async function fetchPage(path) {
  let text = null;
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 401) location.reload();
    if (response.ok) text = await response.text();
  } catch {}
  document.getElementById("unreachable").hidden = text !== null;
  return text;
}

/** Sends JSON or a form. Throws an Error that holds the server's message. */
export async function post(path, body) {
  const isForm = body instanceof URLSearchParams;
  const response = await fetch(path, {
    method: "POST",
    headers: isForm ? {} : { "content-type": "application/json" },
    body: isForm ? body : JSON.stringify(body ?? {}),
  }).catch(() => Promise.reject(new Error("No answer. Check the network, and try again.")));
  if (response.status === 401) location.reload();
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Error(answer.error ?? "It failed; see the log.");
  }
  return response;
}

/** Shows a problem at the top of `place`; without a text, takes it away. */
export function showProblem(place, text) {
  place.querySelector(":scope > .notice.bad")?.remove();
  if (!text) return;
  const notice = Object.assign(document.createElement("p"), {
    className: "notice bad",
    role: "alert",
  });
  notice.textContent = text;
  place.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function showLocalTimes(place) {
  for (const time of place.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    if (!isNaN(moment)) {
      time.textContent = moment.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    }
  }
}

async function refresh(seconds) {
  const text = !document.hidden && (await fetchPage(location.href));
  if (text) {
    const page = new DOMParser().parseFromString(text, "text/html");
    showLocalTimes(page);
    for (const old of document.querySelectorAll("[data-refresh], #warnings")) {
      const fresh = page.getElementById(old.id);
      if (!fresh || fresh.isEqualNode(old)) continue;
      // Its pictures load first, or each swap would blink. A slow one holds no reading back.
      document.adoptNode(fresh);
      const pictures = [...fresh.querySelectorAll("img:not([loading])")].map((image) =>
        image.decode(),
      );
      await Promise.race([
        Promise.allSettled(pictures),
        new Promise((resume) => setTimeout(resume, 1000 * seconds)),
      ]);
      old.replaceWith(fresh);
    }
  }
  setTimeout(refresh, 1000 * seconds, seconds);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("send" in form.dataset)) return;
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(form, button));
  form.inert = true;
  try {
    const response = await post(
      button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "",
      fields,
    );
    location.assign(response.redirected ? response.url : location.pathname + location.search);
  } catch (error) {
    // Within a part that is fetched again, it would be gone before it was read.
    showProblem(
      form.closest("[data-refresh]") ? document.querySelector("main") : form,
      error.message,
    );
    form.inert = false;
  }
});

document.querySelector("[data-back]")?.addEventListener("click", () => history.back());
showLocalTimes(document);
const seconds = document.querySelector("[data-refresh]")?.dataset.refresh;
if (seconds) setTimeout(refresh, 1000 * seconds, seconds);
