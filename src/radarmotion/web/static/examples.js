// The dialog that shows a class's examples, in which one is removed or the class is renamed.

import { call } from "./api.js";
import { isNoClass } from "./colours.js";
import { byId, count, detail, element, name, reporting, signButton } from "./dom.js";
import { change, classTitle, model, modelEvents } from "./model.js";
import { Spectrogram } from "./spectrogram.js";

const dialog = byId("class");
const nameField = byId("class-name");
let shown = null;

function card({ name: id, strip, note, looks_like }) {
  const [canvas, spectrogram] = [element("canvas", { role: "img", ariaLabel: id }), new Spectrogram()];
  spectrogram.paint(canvas, 0, spectrogram.add(strip));
  const remove = signButton("×", `Remove ${id}`, reporting(() => change("remove-example", { name: id })));
  const doubt = looks_like ? [element("span", { className: "doubt" }, `Looks like “${classTitle(looks_like)}”`)] : [];
  return element("li", {}, canvas, name(id), remove, detail(note), ...doubt);
}

async function load() {
  const [label, { revision }] = [shown, model];
  const { examples } = await call("GET", "examples", { label });
  if (label !== shown || revision !== model.revision) return;
  byId("examples").replaceChildren(...examples.map(card));
  const about = isNoClass(label) ? "Motion like these is not reported." : "Remove any that shows something else.";
  byId("class-hint").textContent = examples.length ? `${count(examples.length, "example")}. ${about}` : "The model no longer has this class.";
}

function show(label) {
  shown = label;
  Object.assign(nameField, { value: classTitle(label), disabled: isNoClass(label) });
  byId("class-rename").hidden = isNoClass(label);
  return load();
}

modelEvents.addEventListener("open", reporting(({ detail: label }) => {
  byId("examples").replaceChildren();
  byId("class-hint").textContent = "Loading…";
  dialog.showModal();
  return show(label);
}));
modelEvents.addEventListener("change", reporting(() => dialog.open && load()));
dialog.querySelector("form").onsubmit = reporting(async (submit) => {
  submit.preventDefault();
  const to = nameField.value.trim();
  const isTaken = model.classes.some(({ label }) => label === to);
  if (to === shown || (isTaken && !confirm(`There is a class “${to}”. Make one class of the two?`))) return;
  await change("rename", { label: shown, to });
  await show(to);
});
byId("class-close").onclick = () => dialog.close();
