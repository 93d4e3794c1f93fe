// Putting the server's HTML on the page without losing the focus, a drag or an open list.

export const find = (selector) => document.querySelector(`.page ${selector}`);
export const all = (selector, within = document.querySelector(".page")) => [
  ...within.querySelectorAll(selector),
];
export const numbers = (text) => text.split(" ").map(Number);

// With `settled`, the HTML is of the latest state, and controls take its values.
export function morph(place, html, settled = true) {
  const template = document.createElement("template");
  template.innerHTML = html;
  morphChildren(place, template.content, settled);
}

function morphChildren(old, wanted, settled) {
  const [have, want] = [[...old.childNodes], [...wanted.childNodes]];
  for (const node of have.slice(want.length)) node.remove();
  for (const [index, node] of want.entries()) {
    const before = have[index];
    if (!before) old.append(node);
    else if (before.nodeName !== node.nodeName || isOwn(before) !== isOwn(node)) before.replaceWith(node);
    else if (node.nodeType !== Node.ELEMENT_NODE) before.data = node.data;
    else if (!isOwn(node)) morphElement(before, node, settled);
  }
}

const isOwn = (node) => node.hasAttribute?.("data-own"); // the script draws these

function morphElement(old, wanted, settled) {
  const { value, checked } = wanted;
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, wanted, settled);
  if (settled && old.matches("input, select") && !old.typing) Object.assign(old, { value, checked });
}

// What is being typed is left alone until it is entered. If it never is, it goes.
document.addEventListener("input", ({ target }) => (target.typing = /text|number/.test(target.type)));
document.addEventListener("change", ({ target }) => (target.typing = false), true);
document.addEventListener("focusout", ({ target }) => {
  if (target.id !== "reading") return;
  Object.assign(target, { value: target.defaultValue, typing: false });
});

// Put each label beside its box, where it hides no point and no other label. Where there is no
// room, a region's label shrinks to its number.
export function placeLabels() {
  for (const frame of all(".panel .frame")) {
    const { clientWidth: width, clientHeight: height } = frame;
    const taken = all(".ring", frame)
      .filter((ring) => ring.offsetWidth)
      .map(({ offsetLeft: x, offsetTop: y }) => [x - 7, y - 7, x + 7, y + 7]);
    const isFree = ([left, top, right, bottom]) =>
      !taken.some(([x0, y0, x1, y1]) => left < x1 && x0 < right && top < y1 && y0 < bottom);
    for (const label of all(".label", frame).filter((label) => label.offsetWidth)) {
      const [x0, y0, x1, y1] = numbers(label.dataset.box).map((v, i) => v * (i % 2 ? height : width));
      const places = (short) => {
        label.classList.toggle("short", short);
        const [w, h, gap] = [label.offsetWidth, label.offsetHeight, 4];
        const [x, y] = [(x0 + x1 - w) / 2, (y0 + y1 - h) / 2];
        const corners = [[x, y0 - h - gap], [x, y1 + gap], [x1 + gap, y], [x0 - w - gap, y], [x0, y0]];
        return corners.map(([left, top]) => {
          left = Math.max(2, Math.min(left, width - w - 2));
          top = Math.max(2, Math.min(top, height - h - 2));
          return [left, top, left + w, top + h];
        });
      };
      const box = places(false).find(isFree) ?? places(true).find(isFree) ?? places(true)[0];
      taken.push(box);
      Object.assign(label.style, { left: `${box[0]}px`, top: `${box[1]}px` });
    }
  }
}
