// The form that names a marked stretch, and offers what can be done with it.

import { byId, element, parseSeconds, reporting } from "./dom.js";

const form = byId("mark");
export const nameField = byId("mark-name");
const timeFields = { start_s: byId("mark-start"), end_s: byId("mark-end") };
let asking = null;

/**
 * Ask about the chart's marked stretch, or close the form if there is none. Each action has an
 * `id`, a `text` and `run(stretch, signal)`. Enter takes the first, and Cancel aborts the signal.
 */
export function askName(chart, { actions = [], label = "", focus = true, withTimes = false } = {}) {
  asking = chart.mark && { chart, actions, withTimes, running: new AbortController() };
  form.hidden = !asking;
  if (!asking) return;
  const buttons = actions.map(({ id, text }, i) => element("button", { id, className: i ? "" : "primary" }, text));
  byId("mark-actions").replaceChildren(...buttons);
  nameField.value = label;
  showStretch();
  form.scrollIntoView({ block: "nearest" });
  if (focus) focusName();
}

export function focusName() {
  nameField.focus();
  nameField.select();
}

export function showStretch() {
  const { mark, timeUnit } = asking.chart;
  form.querySelector("label").textContent = `${(mark.end_s - mark.start_s).toFixed(1)} ${timeUnit}`;
  for (const [edge, field] of Object.entries(timeFields)) {
    Object.assign(field, { value: mark[edge].toFixed(2), hidden: !asking.withTimes });
  }
}

export function dropMark() {
  if (form.contains(document.activeElement)) document.activeElement.blur();
  asking?.chart.setMark(null);
  asking?.chart.onMark(null);
}

function readTimes() {
  const { mark, limits } = asking.chart;
  const [start_s, end_s] = Object.entries(timeFields).map(([edge, { value }]) =>
    value === mark[edge].toFixed(2) ? mark[edge] : parseSeconds(value),
  );
  if (start_s >= end_s || end_s > limits.end_s + 0.005) {
    throw new Error(`Expected a start and a later end, up to ${limits.end_s.toFixed(2)} s.`);
  }
  asking.chart.setMark({ start_s, end_s });
}

function cancel() {
  asking?.running.abort();
  dropMark();
}

form.onsubmit = reporting(async (submit) => {
  submit.preventDefault();
  const [asked, button] = [asking, submit.submitter];
  const { text, busyText = text, run } = asked.actions.find(({ id }) => id === button.id);
  const label = nameField.value.trim();
  if (!label) throw new Error("Give the motion a name.");
  if (asked.withTimes) readTimes();
  Object.assign(button, { disabled: true, textContent: busyText });
  try {
    await run({ ...asked.chart.mark, label }, asked.running.signal);
  } finally {
    Object.assign(button, { disabled: false, textContent: text });
  }
  if (asking === asked) dropMark();
});
// While one time is typed, it may well lie on the wrong side of the other.
for (const field of Object.values(timeFields)) field.oninput = () => Promise.resolve().then(readTimes).catch(() => {});
byId("mark-cancel").onclick = cancel;
addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
