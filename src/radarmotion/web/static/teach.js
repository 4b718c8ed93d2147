// The known motions, and the form that names a marked stretch.

import { call } from "./api.js";
import { byId, colourOf, detail, dot, element, name, notify, removeButton, reporting, tint } from "./dom.js";

const form = byId("mark");
let marked = null;

export let classes = [];

export function showModel(model) {
  classes = model.classes.map(({ label }) => label);
  byId("known").replaceChildren(...classes.map((value) => element("option", { value })));
  byId("classes").replaceChildren(...model.classes.map(chip));
  byId("saved-as").textContent = model.saved_as ? `Saved as ${model.saved_as}` : "";
}

function chip({ label, examples }) {
  const forget = reporting(async () => {
    if (confirm(`Forget “${label}” and its examples?`)) {
      showModel(await call("POST", "forget", { label }));
    }
  });
  const count = Object.assign(detail(`${examples}`), { title: "Examples" });
  const item = element("li", {}, dot(), name(label), count, removeButton(`Forget ${label}`, forget));
  return tint(item, colourOf(label));
}

/** Ask for the name of the chart's marked stretch. Without a `path`, it lies in the live stream. */
export function askName(chart, { path = null, addEvent = null, label = "", focus = true } = {}) {
  marked = chart.mark && { chart, path, addEvent };
  form.hidden = !marked;
  if (!marked) return;
  form.querySelector("label").textContent = `${(chart.mark.end_s - chart.mark.start_s).toFixed(1)} s`;
  // Enter presses the form's first button, so one that does not apply must leave the form's order.
  byId("mark-label").type = addEvent ? "submit" : "button";
  byId("mark-label").hidden = !addEvent;
  byId("mark-name").value = label;
  if (focus) byId("mark-name").focus();
}

export function dropMark() {
  marked?.chart.setMark(null);
  marked?.chart.onMark(null);
}

form.onsubmit = reporting(async (submit) => {
  submit.preventDefault();
  const { chart, path, addEvent } = marked;
  const stretch = { ...chart.mark, label: byId("mark-name").value.trim() };
  if (submit.submitter.value === "label") {
    addEvent(stretch);
  } else {
    Object.assign(byId("mark-teach"), { disabled: true, textContent: "Teaching…" });
    const model = await call("POST", "enrol", { ...stretch, path }).finally(() => {
      Object.assign(byId("mark-teach"), { disabled: false, textContent: "Teach" });
    });
    showModel(model);
    const count = model.classes.find(({ label }) => label === stretch.label)?.examples ?? 1;
    const more = count < 5 ? " Five examples work best." : "";
    notify(`Taught “${stretch.label}”: ${count} example${count > 1 ? "s" : ""}.${more}`);
  }
  dropMark();
});
byId("mark-cancel").onclick = dropMark;
addEventListener("keydown", ({ key }) => key === "Escape" && dropMark());
