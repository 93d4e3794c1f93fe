const form = document.querySelector("form"), cards = [...document.querySelectorAll(".case")];
const bars = [...document.querySelectorAll(".causes button")];

// The cards that pass the filters, with some of them changed.
function passing(changes) {
  const chosen = Object.entries({ ...Object.fromEntries(new FormData(form)), ...changes });
  return cards.filter((card) => chosen.every(([key, value]) => !value || card.dataset[key] == value));
}

form.onchange = () => {
  const shown = new Set(passing());
  for (const card of cards) card.hidden = !shown.has(card);
  form.shown.value = `${shown.size} ${shown.size == 1 ? "pair" : "pairs"}`;
  for (const { name, options } of form.querySelectorAll("select")) {
    const left = new Set(passing({ [name]: "" }).map((card) => card.dataset[name]));
    for (const option of options) option.disabled = option.value && !left.has(option.value);
  }
  for (const bar of bars) {
    bar.ariaPressed = bar.dataset.cause == form.cause?.value;
    bar.disabled = !passing({ cause: bar.dataset.cause }).length;
  }
};

for (const bar of bars) {
  bar.onclick = () => {
    form.cause.value = bar.ariaPressed == "true" ? "" : bar.dataset.cause;
    form.onchange();
  };
}
