// The model: its classes, its file, and every change that the page makes to it.

import { call } from "./api.js";
import { colourOf, reserveColours, tint } from "./colours.js";
import { byId, count, detail, dot, element, name, notify, reporting, signButton } from "./dom.js";
import { trackName } from "./lanes.js";

const ENOUGH_EXAMPLES = 5;
const suggestions = {};
const undoButtons = document.querySelectorAll(".take-back");
let pending = 0;

export let model = { revision: -1, classes: [], taught: {} };
/** Dispatches `change` after each new model, and `open` with the label of a chip that was pressed. */
export const modelEvents = new EventTarget();
export const classTitle = (label) => (label === "unknown" ? "marked wrong" : label);

/** Offer these names wherever one is typed. */
export function suggest(group, labels) {
  suggestions[group] = labels;
  const all = [...new Set(Object.values(suggestions).flat())].sort();
  byId("known").replaceChildren(...all.map((value) => element("option", { value })));
}

export function showModel(latest) {
  // An answer and the socket bring the same model, and may overtake each other.
  if (latest.run === model.run && latest.revision <= model.revision) return;
  model = latest;
  const labels = model.classes.map(({ label }) => label);
  reserveColours("model", labels);
  suggest("model", labels);
  const chips = model.classes.toSorted((a, b) => a.label.localeCompare(b.label));
  if (model.corrections) chips.push({ label: "unknown", examples: model.corrections });
  if (model.background) chips.push({ label: "(background)", examples: model.background });
  byId("classes").replaceChildren(...chips.map(chip));
  const file = model.saved_as ?? model.began_as;
  byId("model-name").textContent = file && `Model: ${file}`;
  for (const button of undoButtons) Object.assign(button, { hidden: !model.undo, textContent: `Take back: ${model.undo}` });
  modelEvents.dispatchEvent(new Event("change"));
}

/** Change the model. Once `signal` aborts, the change is not made or is taken back: that gives null. */
export async function change(route, values, signal) {
  const ticket = `${Math.random()}`;
  const cancel = reporting(async () => {
    showModel(await call("POST", "cancel", { ticket }));
    notify("Cancelled. Nothing was taught.");
  });
  signal?.addEventListener("abort", cancel);
  document.body.classList.toggle("changing", ++pending > 0);
  try {
    const answer = await call("POST", route, { ...values, ticket });
    if (signal?.aborted) return null;
    showModel(answer);
    return answer;
  } catch (error) {
    if (signal?.aborted) return null;
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
    document.body.classList.toggle("changing", --pending > 0);
  }
}

/** The form's action that teaches its stretch. `place` gives the take's path and the track, if any. */
export function teaching(place) {
  async function run(stretch, signal) {
    const answer = await change("enrol", { ...stretch, ...place(stretch) }, signal);
    if (!answer) return;
    const examples = answer.classes.find(({ label }) => label === stretch.label)?.examples ?? 1;
    const whose = answer.track === null ? "" : ` It is from ${trackName(answer.track).toLowerCase()}; press a lane's number to choose another.`;
    const more = examples < ENOUGH_EXAMPLES ? " Five examples work best." : "";
    notify(`Taught “${stretch.label}”: ${count(examples, "example")}.${whose}${more}`);
  }
  return { id: "mark-teach", text: "Teach", busyText: "Teaching…", run };
}

function chip({ label, examples }) {
  const title = classTitle(label);
  const forget = reporting(async () => {
    const what = label === "unknown" ? "which events were marked wrong" : `“${label}” and its examples`;
    if (confirm(`Forget ${what}?`)) await change("forget", { label });
  });
  const onclick = () => modelEvents.dispatchEvent(new CustomEvent("open", { detail: label }));
  const opener = element("button", { type: "button", ariaLabel: `Examples of ${title}`, onclick }, dot(), name(title), detail(`${examples}`));
  return tint(element("li", {}, opener, signButton("×", `Forget ${title}`, forget)), colourOf(label));
}

for (const button of undoButtons) button.onclick = reporting(() => change("undo", { revision: model.revision }));
