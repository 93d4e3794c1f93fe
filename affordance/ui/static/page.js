// What each control does. The markup names an entry of `actions` in data-do (a click),
// data-change, data-input or data-submit.
import { all, find, numbers, placeLabels } from "./dom.js";
import { ask, change, drawFrame, drawGallery, drawVisit, retry, say, tell } from "./draw.js";
import { isComing, openCamera, receive, setText, show, snap } from "./photos.js";
import { focusOn, paintingOn, place } from "./pointer.js";
import { call } from "./server.js";
import { save, state, token, uncorrected, withPhoto } from "./visit.js";

function without(entries, key) {
  const { [key]: _, ...rest } = entries ?? {};
  return rest;
}

// Undefined goes back to the model's own value.
function set(control, name, value) {
  const { model } = control.closest("[data-model]").dataset, { settings } = state.visit;
  retry({ settings: { ...settings, [model]: { ...settings[model], [name]: value } } });
}

// Each page keeps its place, and the browser's Back button leads to the last.
async function turn(page, remember = true) {
  if (remember && page !== state.page) history.pushState({ page }, "");
  state.page = page;
  const top = state.scroll[page] ?? 0;
  drawFrame();
  scrollTo(0, top);
  if (page === "labelled-set") await drawGallery();
  return top;
}

const actions = {
  ask() {
    if (isComing()) return;
    const text = find("#action").value;
    if (!state.visit.photo) return tell({ problem: "Add a photo first: choose one, drop it here or paste it." });
    say(find("#status"), "");
    retry({ text, ...(text !== state.visit.text && { focus: undefined }) });
  },
  example({ dataset: { digest, text } }) {
    setText(text);
    show({ digest }, withPhoto(digest, text));
    scrollTo(0, 0);
  },
  start() {
    setText("");
    show(null, withPhoto("", ""));
    turn("one-photo");
  },
  choose: () => find("#picker input").click(),
  camera: openCamera,
  snap,
  cancel: () => find("dialog").close(),

  turn: ({ dataset }) => turn(dataset.to),
  panel({ dataset }) {
    state.panel = dataset.to;
    drawFrame();
  },
  focus: (button) => change(focusOn(button)),
  look(target, event) {
    const { tag, point, object, patch, kind } = target.dataset;
    const before = state.visit.look.tag === tag ? state.visit.look : {};
    const cell = kind && [kind, ...place(event, target)];
    const picked = object && { object: Number(object), patch, cell };
    change({ look: { tag, point: point ? numbers(point) : before.point, ...picked } });
  },

  model: ({ value }) => retry({ model: value, focus: [value, state.visit.focus?.[1] ?? ""] }),
  compared: ({ value }) => retry({ compared: value }),
  setting(input) {
    if (input.value === "") return set(input, input.name, undefined);
    const typed = input.step === "1" ? Math.round(input.value) : Number(input.value);
    input.value = Math.min(input.max, Math.max(input.min, typed));
    set(input, input.name, Number(input.value));
  },
  kinds: (box) => set(box, "kinds", all("#kinds :checked").map(({ value }) => value)),
  opacity: ({ value }) => change({ opacity: Number(value) }),
  reset: () => retry({ settings: {}, opacity: undefined }),

  unbox({ dataset }) {
    retry({ boxes: state.visit.boxes.filter((box) => `${box}` !== `${numbers(dataset.box)}`) });
  },
  switch({ dataset: { tag, object, name, box } }) {
    const { off } = state.visit;
    const own = off[tag]?.[object] ? without(off[tag], object) : { ...off[tag], [object]: { name, box: numbers(box) } };
    retry({ off: { ...off, [tag]: own } });
  },
  overrule(button) {
    const { reading } = button.dataset;
    state.panel = "corrections";
    change(focusOn(button));
    const input = find("#reading");
    if (input) Object.assign(input, { value: reading, typing: true }).focus();
  },
  reading({ dataset: { phrase } }) {
    const text = find("#reading").value.trim(), others = without(state.visit.readings, phrase);
    Object.assign(find("#reading"), { typing: false, defaultValue: text });
    retry({ readings: text ? { ...others, [phrase]: text } : others });
  },
  uncorrect: () => retry(uncorrected()),

  undo() {
    paintingOn().strokes.pop();
    drawFrame();
  },
  wipe() {
    paintingOn().strokes = [];
    drawFrame();
  },
  async task({ dataset: { job } }, event) {
    if (event.detail > 1) return; // the second click of two
    const status = find("#status"), painting = job === "save" ? paintingOn() : undefined;
    if (painting && !painting.phrase) return say(status, "Type an action and press Enter first.", "problem");
    say(status, "Working…", "busy");
    try {
      const { text, url, name } = await ask(job, { token, painting });
      say(status, url ? `${text} Downloading ${name}.` : text);
      if (url) Object.assign(document.createElement("a"), { href: url, download: name }).click();
    } catch (error) {
      say(status, error.message, "problem");
    }
  },

  async filter(control) {
    const { do: _, change, ...clicked } = control.dataset;
    state.gallery = { ...state.gallery, page: 0, ...(change ? { [control.name]: control.value } : clicked) };
    tell({ problem: "" });
    await drawGallery();
    if (clicked.page) find(".gallery").scrollIntoView();
  },
  pair({ dataset: { run, pair } }) {
    receive(call("pair", { run, pair }), "Opening the pair…", ({ photo, text, model, settings }) => {
      const own = model && { model, settings: { ...state.visit.settings, [model]: settings } };
      setText(text);
      show({ digest: photo.digest, run, pair }, { ...withPhoto(photo.key, text), ...own });
      state.scroll["one-photo"] = 0;
      turn("one-photo");
    });
  },
};

for (const [type, key] of Object.entries({ click: "do", change: "change", input: "input", submit: "submit" })) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest(`.page [data-${key}]`);
    if (!target) return;
    if (type === "submit") event.preventDefault();
    actions[target.dataset[key]](target, event);
  });
}

document.addEventListener("keydown", ({ target, key }) => {
  if (key === "Escape") tell({ problem: "", news: "" });
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step || target.role !== "tab") return;
  const tabs = all("[role=tab]", target.parentNode);
  const next = tabs.at((tabs.indexOf(target) + step) % tabs.length);
  next.focus();
  next.click();
});

find("#action").addEventListener("input", ({ target }) => (state.draft = target.value));
addEventListener("resize", placeLabels);
addEventListener("pagehide", save);
addEventListener("popstate", (event) => event.state?.page && turn(event.state.page, false));
document.fonts.ready.then(placeLabels);

if (!find(`[data-to=${state.page}]`)) state.page = "one-photo";
history.scrollRestoration = "manual";
history.replaceState({ page: state.page }, "");
setText(state.draft);
const [top] = await Promise.all([turn(state.page), drawVisit()]);
scrollTo(0, top);
addEventListener("scroll", () => (state.scroll[state.page] = scrollY));
