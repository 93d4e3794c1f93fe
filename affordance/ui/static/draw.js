// The one way from the state to the page: change it, have it drawn, and have what is missing
// worked on. A request of each kind waits for the last, so none arrives out of order.
import { all, find, morph, placeLabels } from "./dom.js";
import { Unreachable, call, upload } from "./server.js";
import { fresh, keptFile, save, secret, state } from "./visit.js";

const RETRY_MS = 1500;
const tab = secret();
const notice = { problem: "", lost: "", sending: "", refusal: "", busy: "", news: "" };
const working = new Set(); // the photos that a slow step is under way for
let attempt = 0;
let resending = null;
let drawn = { staged: "" };

export const request = () => ({ visit: { ...state.visit, tab, attempt } });

export function change(changes) {
  state.visit = { ...state.visit, ...changes };
  tell({ problem: "", news: "" });
  drawFrame();
  drawVisit();
}

// What has failed is tried again.
export function retry(changes) {
  attempt += 1;
  change(changes);
}

// The notice shows the first of its lines that is not empty.
export function tell(lines) {
  const [kind, text] = Object.entries(Object.assign(notice, lines)).find(([, text]) => text) ?? [];
  const className = { problem: "problem", refusal: "problem", lost: "problem busy", news: "" }[kind];
  say(find("#notice"), text, className ?? "busy");
}

export function say(place, textContent, className = "") {
  if (place.textContent === textContent) return;
  const line = Object.assign(document.createElement("p"), { textContent, className });
  place.replaceChildren(...(textContent ? [line] : []));
}

// What the browser draws by itself: the open page and panel, and which views are out of date.
export function drawFrame() {
  save();
  const page = document.querySelector(".page");
  page.classList.toggle("empty", !state.visit.photo);
  page.dataset.panel = state.panel;
  for (const button of all("[role=tab]")) {
    const open = [state.page, state.panel].includes(button.dataset.to);
    Object.assign(button, { ariaSelected: open, tabIndex: open ? 0 : -1 });
    find(`#${button.dataset.to}`).hidden = !open;
  }
  page.dataset.page = state.page;
  find("#workspace").inert = drawn.photo !== state.visit.photo;
  const staged = drawn.photo === state.visit.photo && drawn.staged;
  find("#stages").classList.toggle("other", find("#stages section")?.dataset.tag !== staged);
  page.hidden = false;
  placeLabels();
  document.dispatchEvent(new Event("drawn"));
}

// Runs `job` again after it ends if it was asked for meanwhile, or if the server was away.
function inTurn(view, job) {
  let running = false, asked = false;
  return async () => {
    asked = true;
    if (running) return;
    running = find(view).ariaBusy = true;
    while (asked) {
      asked = false;
      try {
        await job();
        tell({ lost: "" });
      } catch (error) {
        asked = (await recover(error)) || asked;
      }
    }
    running = find(view).ariaBusy = false;
  };
}

// Whether to try again.
async function recover(error) {
  if (error instanceof Unreachable) {
    tell({ lost: `${error.message} Nothing is lost: this page keeps trying.` });
    return new Promise((resolve) => setTimeout(resolve, RETRY_MS, true));
  }
  tell({ lost: "", busy: "", problem: error.message });
  if (error.invalid) state.visit = fresh().visit;
  return error.invalid;
}

// A request about the visit. If the server has lost the photo, it gets it again first.
export async function ask(job, data = {}) {
  const reply = await call(job, { ...request(), ...data });
  if (!reply.gone) return reply;
  await (resending ??= resend().finally(() => (resending = null)));
  return call(job, { ...request(), ...data });
}

async function resend() {
  const { source } = state;
  const file = source?.file && (await keptFile(source.file));
  const again = file ? upload(file) : source?.pair && call("pair", source);
  const reply = await Promise.resolve(again).catch((error) => {
    if (error instanceof Unreachable) throw error;
  });
  if (state.source !== source) return;
  const same = reply && reply.photo.digest === source.digest;
  state.visit = { ...state.visit, photo: same ? reply.photo.key : "" };
  if (same) tell({ news: "The server had restarted or lost the photo, so it was sent again." });
  else tell({ problem: "The server no longer has the photo. Add it again, and the rest comes back." });
  drawVisit();
}

export const drawVisit = inTurn("#workspace", async () => {
  const asked = state.visit;
  const reply = await ask("draw");
  if (asked.photo !== state.visit.photo) return;
  const settled = asked === state.visit;
  for (const [name, html] of Object.entries(reply.views)) morph(find(`#${name}`), html, settled);
  drawn = { photo: asked.photo, staged: reply.staged };
  tell({ refusal: reply.refusal, busy: reply.busy });
  drawFrame();
  if (!settled) return void find("#stages").classList.add("behind");
  if (reply.more) work();
  if (reply.staged) drawStages();
});

const drawStages = inTurn("#stages", async () => {
  const asked = state.visit;
  const { html } = await ask("stages");
  if (asked !== state.visit) return;
  morph(find("#stages"), html);
  find("#stages").classList.remove("behind");
  drawFrame();
});

async function work() {
  const { photo } = state.visit;
  if (working.has(photo)) return;
  working.add(photo);
  const again = await call("work", request()).then(() => true, recover);
  working.delete(photo);
  if (again && photo === state.visit.photo) drawVisit();
}

export const drawGallery = inTurn("#gallery", async () => {
  const asked = state.gallery;
  const { html, shown } = await call("gallery", asked);
  if (asked !== state.gallery) return;
  state.gallery = shown;
  morph(find("#gallery"), html);
  drawFrame();
});
