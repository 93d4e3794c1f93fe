// The photo under the pointer or the arrow keys. The open panel decides: explain, box or paint.
import { all, find } from "./dom.js";
import { ask, change, drawFrame, tell } from "./draw.js";
import { painting, save, state } from "./visit.js";

const DRAG_PIXELS = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const share = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1e4) / 1e4;
const answerOf = (element) => element.closest(".panel").dataset;
let drag = null;

export function focusOn(element) {
  const { model, phrase } = answerOf(element);
  return { focus: [model, phrase] };
}

// What has been painted on a frame's photo for its action; by default the focused frame's.
export function paintingOn(frame = find(".panel.focused .frame")) {
  return frame ? painting(frame.dataset.photo, answerOf(frame).phrase) : { strokes: [] };
}

export function place(event, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [share((event.clientX - left) / width), share((event.clientY - top) / height)];
}

function corners({ from, to }) {
  return [Math.min, Math.max].flatMap((pick) => [pick(from[0], to[0]), pick(from[1], to[1])]);
}

function sizeOf(frame) {
  const { width, height } = frame.querySelector("svg").viewBox.baseVal;
  return [width, height];
}

function drawStrokes() {
  for (const frame of all(".panel .frame")) {
    const [width, height] = sizeOf(frame);
    const line = (points) => points.map(([x, y]) => `${x * width},${y * height}`).join(" ");
    const shapes = paintingOn(frame).strokes.map((stroke) => {
      const points = line([stroke.points[0], ...stroke.points]);
      return `<polyline points="${points}" stroke-width="${stroke.width * Math.max(width, height)}"/>`;
    });
    if (drag?.frame === frame && state.panel === "corrections" && drag.moved) {
      const [x0, y0, x1, y1] = corners(drag);
      shapes.push(`<polygon points="${line([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])}"/>`);
    }
    frame.querySelector(".overlay").innerHTML = shapes.join("");
  }
}

function begin(frame, from) {
  drag = { frame, from, to: from };
  if (state.panel === "keep" && frame.closest(".focused")) {
    drag.stroke = { width: Number(find(".brush input").value), points: [from] };
    paintingOn(frame).strokes.push(drag.stroke);
  }
}

function move(to) {
  const [dx, dy] = [to[0] - drag.from[0], to[1] - drag.from[1]];
  drag.to = to;
  drag.moved ||= Math.hypot(dx * drag.frame.clientWidth, dy * drag.frame.clientHeight) > DRAG_PIXELS;
  drag.stroke?.points.push(to);
  drawStrokes();
}

function end() {
  const done = drag, { frame } = done;
  drag = null;
  if (done.stroke) return drawFrame();
  if (state.panel === "corrections" && done.moved) {
    addBox(corners(done).map((value, index) => value * sizeOf(frame)[index % 2]), focusOn(frame));
  } else if (state.panel === "corrections") pick(frame, done.to);
  else if (state.panel === "keep") change(focusOn(frame));
  else {
    state.panel = "explanation";
    change({ ...focusOn(frame), look: { tag: answerOf(frame).tag, point: done.to } });
  }
}

function addBox(box, focus) {
  const [x0, y0, x1, y1] = box, others = state.visit.boxes.filter((each) => `${each}` !== `${box}`);
  if (x1 - x0 >= 1 && y1 - y0 >= 1) change({ ...focus, boxes: [...others, box] });
  else drawStrokes();
}

async function pick(frame, point) {
  const { source } = state, focus = focusOn(frame);
  tell({ sending: "Finding the object there…" });
  try {
    const { box } = await ask("pick", { model: answerOf(frame).model, point });
    if (state.source === source) addBox(box, focus);
  } catch (error) {
    tell({ problem: error.message });
  }
  tell({ sending: "" });
}

document.addEventListener("drawn", drawStrokes);
document.addEventListener("pointerdown", (event) => {
  const frame = event.target.closest(".panel .frame");
  if (frame && event.button === 0) begin(frame, place(event, frame));
});
document.addEventListener("pointermove", (event) => drag && !drag.keys && move(place(event, drag.frame)));
document.addEventListener("pointerup", () => drag && end());
document.addEventListener("pointercancel", () => {
  drag = null;
  save();
});

// The arrow keys move a cursor, with Shift they drag it, and Enter clicks.
document.addEventListener("keydown", (event) => {
  const frame = event.target, step = ARROWS[event.key];
  if (!frame.matches(".panel .frame") || !(step || event.key === "Enter")) return;
  event.preventDefault();
  const cursor = frame.querySelector(".cursor"), from = cursor.at ?? [0.5, 0.5];
  if (!step) {
    begin(frame, from);
    return end();
  }
  cursor.at = from.map((value, index) => share(value + 0.02 * step[index]));
  Object.assign(cursor.style, { left: `${cursor.at[0] * 100}%`, top: `${cursor.at[1] * 100}%` });
  if (!event.shiftKey) return;
  if (!drag) begin(frame, from);
  drag.keys = true;
  move(cursor.at);
});
document.addEventListener("keyup", ({ key }) => key === "Shift" && drag?.keys && end());

// An object's chip or picture, under the pointer or the focus, shows it on the photo.
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const id = target.closest(":is(.chips button, .candidate)[data-object]")?.dataset.object;
    const marks = all(".frame .object");
    if (marks.every((mark) => mark.classList.contains("pointed") === (mark.dataset.object === id))) return;
    for (const mark of marks) mark.classList.toggle("pointed", mark.dataset.object === id);
    drawFrame();
  });
}
