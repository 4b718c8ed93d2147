// The recordings view: open a recording, correct its events and save them.

import { call } from "./api.js";
import { Chart } from "./chart.js";
import { byId, clamp, colourOf, dot, drag, element, notify, removeButton, reporting, tint } from "./dom.js";
import { Labels } from "./labels.js";
import { Spectrogram } from "./spectrogram.js";
import { askName, dropMark } from "./teach.js";

const FIRST_VIEW_S = 60;
const NARROWEST_VIEW_S = 1;
const PROPOSING = "Looking for motions…";

const chart = new Chart(byId("editor-chart"));
let open = null;
let chosen = null;

function look(start_s, span_s) {
  const { duration_s } = open.labels;
  span_s = Math.min(Math.max(span_s, NARROWEST_VIEW_S), duration_s);
  start_s = clamp(start_s, 0, duration_s - span_s);
  chart.show(start_s, start_s + span_s);
  Object.assign(byId("pan"), { hidden: span_s >= duration_s, max: duration_s - span_s, value: start_s });
  drawLane();
}

function zoom(factor, about_s = chart.view.start_s + chart.span_s / 2) {
  look(about_s - (about_s - chart.view.start_s) * factor, chart.span_s * factor);
}

function drawLane() {
  chart.showEvents(open.labels.events, (bar, event) => {
    bar.classList.toggle("chosen", event === chosen);
    for (const edge of ["start_s", "end_s"]) {
      bar.appendChild(element("span", { className: "handle" })).dataset.edge = edge;
    }
    bar.onpointerdown = (press) => press.button === 0 && grab(press, event);
  });
}

function grab(press, event) {
  const edge = press.target.dataset.edge;
  const offset_s = event[edge ?? "start_s"] - chart.timeAt(press);
  let hasMoved = false;
  // The bar is redrawn during the drag, and a touch must outlive it.
  chart.lane.setPointerCapture(press.pointerId);
  const move = (pointer) => {
    if (!hasMoved && Math.abs(pointer.clientX - press.clientX) < 3) return;
    if (!hasMoved) open.labels.remember();
    hasMoved = true;
    if (edge) open.labels.moveEdge(event, edge, chart.timeAt(pointer) + offset_s);
    else open.labels.slide(event, chart.timeAt(pointer) + offset_s);
    chart.setMark({ start_s: event.start_s, end_s: event.end_s });
    drawLane();
  };
  drag(press, move, () => {
    chosen = event;
    chart.setMark({ start_s: event.start_s, end_s: event.end_s });
    askName(chart, { path: open.path, label: event.label, focus: false });
    refreshRows();
    byId("events").querySelector(".chosen")?.scrollIntoView({ block: "nearest", container: "nearest" });
  });
}

function row(event) {
  const field = (properties, apply) => {
    const input = element("input", { required: true, ...properties });
    input.onchange = () => {
      if (input.value.trim()) {
        open.labels.remember();
        apply(input.value.trim());
      }
      refreshRows();
    };
    return input;
  };
  const time = (edge, ariaLabel) =>
    field({ type: "number", step: "any", ariaLabel }, (text) =>
      open.labels.moveEdge(event, edge, Number(text)),
    );
  const label = field({ className: "name", ariaLabel: "Label", maxLength: 100 }, (text) => {
    event.label = text;
  });
  label.setAttribute("list", "known");
  const parts = [label, time("start_s", "Start"), time("end_s", "End")];
  return element("li", {}, dot(), ...parts, removeButton("Delete event", () => remove(event)));
}

/** Show the events' values in the rows that are there, which keeps the keyboard's focus. */
function refreshRows() {
  open.labels.events.forEach((event, at) => {
    const item = tint(byId("events").children[at], colourOf(event.label));
    const values = [event.label, event.start_s.toFixed(2), event.end_s.toFixed(2)];
    item.classList.toggle("chosen", event === chosen);
    item.querySelectorAll("input").forEach((input, i) => {
      if (input.value !== values[i]) input.value = values[i];
    });
  });
  drawLane();
  showControls();
}

function drawAll() {
  byId("events").replaceChildren(...open.labels.events.map(row));
  refreshRows();
}

function showControls() {
  for (const id of ["propose", "zoom-in", "zoom-out"]) byId(id).disabled = !open;
  byId("undo").disabled = !open?.labels.canUndo;
  const isNothingToSave = open?.is_saved || open?.proposal === PROPOSING;
  byId("save").disabled = !open || (isNothingToSave && !open.labels.isChanged);
  Object.assign(byId("editor-warning"), { textContent: open?.warning ?? "", hidden: !open?.warning });
  if (!open) return;
  const state = open.labels.isChanged
    ? "Not saved yet."
    : open.is_saved
      ? `Saved in ${open.labels_path}.`
      : `${open.note} ${open.proposal}`.trim();
  byId("editor-hint").textContent =
    `${state} Drag an event or its ends to correct it, or across the spectrogram to mark a motion.`;
}

function change(edit) {
  dropMark();
  edit();
  drawAll();
}

const remove = (event) => change(() => open.labels.replace(open.labels.events.filter((e) => e !== event)));

async function openRecording(path) {
  if (open?.labels.isChanged && !confirm("Leave this recording without saving its labels?")) {
    byId("recording").value = open.path;
    return;
  }
  dropMark();
  open = null;
  chart.spectrogram = new Spectrogram();
  chart.show(0, 1);
  chart.showEvents([]);
  byId("events").replaceChildren();
  byId("editor-hint").textContent = `Opening ${path}…`;
  showControls();
  const found = await call("GET", "recording", { path }).catch((error) => ({ error }));
  if (byId("recording").value !== path) return;
  if (found.error) {
    byId("editor-hint").textContent = found.error.message;
    return;
  }
  const proposal = found.is_saved ? "" : PROPOSING;
  open = { ...found, proposal, labels: new Labels(found.events, found.duration_s) };
  chart.spectrogram.add(found.strip);
  look(0, FIRST_VIEW_S);
  drawAll();
  if (!found.is_saved) await startFromProposal(open);
}

/** It takes longer than the spectrogram, and gives way to whatever the user did meanwhile. */
async function startFromProposal(asking) {
  const { events, error } = await call("GET", "proposal", { path: asking.path }).catch((error) => ({ error }));
  // A recording that does not suit the model can still be labelled by hand.
  asking.proposal = error?.message ?? "";
  if (open !== asking) return;
  if (events && !open.is_saved && !open.labels.canUndo) {
    open.labels = new Labels(events, open.duration_s);
    open.proposal = "Proposed by the model, not saved yet.";
    drawAll();
  } else showControls();
}

async function save() {
  const saving = open;
  const { path, version, labels } = saving;
  const text = labels.text;
  Object.assign(saving, await call("PUT", "labels", { path, version, events: labels.events }));
  labels.markSaved(text);
  showControls();
  notify(`Saved ${saving.labels_path}. ${saving.warning}`.trim(), Boolean(saving.warning));
}

async function propose() {
  const asking = open;
  const { events } = await call("GET", "proposal", { path: asking.path });
  if (open === asking) change(() => open.labels.replace(events));
}

export async function listRecordings() {
  const { paths, is_complete } = await call("GET", "recordings");
  const picker = byId("recording");
  const shown = picker.value;
  picker.replaceChildren(...paths.map((value) => element("option", { value }, value)));
  if (!is_complete) notify("The folder is too large to list in full. Serve a smaller one.", true);
  if (shown) picker.value = shown;
  else if (paths.length) await openRecording(paths[0]);
  else byId("editor-hint").textContent = "No recordings here. Make one with `radarmotion record`.";
}

chart.onMark = () => {
  chosen = null;
  if (!open) chart.setMark(null);
  const addEvent = (event) => change(() => open.labels.add(event));
  askName(chart, { path: open?.path, addEvent });
  if (open) refreshRows();
};
chart.plot.addEventListener("wheel", (wheel) => {
  if (!open) return;
  wheel.preventDefault();
  if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
    look(chart.view.start_s + (wheel.deltaX / chart.plot.clientWidth) * chart.span_s, chart.span_s);
  } else zoom(1.002 ** wheel.deltaY, chart.timeAt(wheel));
});
byId("recording").onchange = reporting(({ target }) => openRecording(target.value));
byId("pan").oninput = ({ target }) => look(Number(target.value), chart.span_s);
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("undo").onclick = () => change(() => open.labels.undo());
byId("propose").onclick = reporting(propose);
byId("save").onclick = reporting(save);
addEventListener("keydown", ({ key, target }) => {
  const isTyping = target instanceof HTMLInputElement;
  if (chosen && !isTyping && ["Delete", "Backspace"].includes(key)) remove(chosen);
});
addEventListener("beforeunload", (leaving) => open?.labels.isChanged && leaving.preventDefault());
showControls();
