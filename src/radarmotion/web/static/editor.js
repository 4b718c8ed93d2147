// The open take on screen: its chart and its list, and the edits that are made in them.

import { call } from "./api.js";
import { Chart } from "./chart.js";
import { reserveColours } from "./colours.js";
import { byId, drag, element, reporting } from "./dom.js";
import { keepDraft } from "./drafts.js";
import { askName, dropMark, focusName, nameField, showStretch } from "./mark.js";
import { modelEvents, teaching } from "./model.js";
import { hidePlan, showPlan } from "./plan.js";
import { Rows } from "./rows.js";
import { Spectrogram } from "./spectrogram.js";

const FIRST_VIEW_S = 60;
const NEW_EVENT_S = 2;

const chart = new Chart(byId("editor-chart"));
const rows = new Rows({ onEdit: showEdit, onRemove: remove });
/** Dispatches `change` whenever the open take may have another state. */
export const editorEvents = new EventTarget();
export let open = null;
let chosen = null;
/** The track that the user chose, or null to leave that to the server. */
let chosenTrack = null;

// Drawing

function drawLanes() {
  const gaps = (open?.gaps ?? []).map(([start_s, end_s]) => ({ kind: "gap", label: "lost", start_s, end_s }));
  chart.showEvents([...gaps, ...(open?.labels.events ?? [])], { tracks: open?.tracks ?? [0], chosenTrack, decorate });
  if (!open || byId("recordings-view").hidden) return;
  const { start_s, end_s } = chart.mark ?? chart.view;
  const trailOf = (path) => path.filter(([time_s]) => time_s >= start_s && time_s <= end_s).map(([, x, y]) => [x, y]);
  const people = Object.entries(open.paths).map(([track, path]) => ({ track, trail: trailOf(path) }));
  showPlan(people.map((person) => ({ ...person, label: chosen?.track === +person.track ? chosen.label : null })));
}

function decorate(bar, event) {
  if (event.kind) return;
  bar.classList.toggle("chosen", event === chosen);
  for (const [edge, clipped] of Object.entries({ start_s: ".runs-in", end_s: ".runs-out" })) {
    if (open.has_seconds && !bar.matches(clipped)) bar.appendChild(element("span", { className: "handle" })).dataset.edge = edge;
  }
  bar.onpointerdown = (press) => press.button === 0 && grab(press, event);
}

export function showControls() {
  for (const id of ["add", "zoom-in", "zoom-out"]) byId(id).disabled = !open;
  byId("propose").disabled = !open?.has_seconds;
  byId("events-panel").classList.toggle("untimed", Boolean(open && !open.has_seconds));
  byId("undo").disabled = !open?.labels.canUndo;
  byId("save").disabled = !(open?.canSave || rows.typing);
  Object.assign(byId("conflict"), { hidden: !open?.conflict }).firstElementChild.textContent = open?.conflict;
  if (!open) return;
  showProblems(open.problems, open.notes);
  const how = open.has_seconds ? "Drag an event or its ends to correct it, or across the spectrogram to mark a motion." : "Drag across it to name it.";
  byId("editor-hint").textContent = `${open.status} ${how}`.trim();
  const mark = chart.mark && !byId("mark").hidden && nameField.value !== (chosen?.label ?? open.label ?? "") && { ...chart.mark, label: nameField.value };
  const { labels, version } = open;
  const typed = { field: rows.typing, mark, chosen: labels.events.indexOf(chosen) };
  keepDraft(open.path, labels.isChanged || typed.field || mark ? { version, events: labels.events, ...typed } : null);
  editorEvents.dispatchEvent(new Event("change"));
}

function showProblems(problems, notes = []) {
  const item = (className) => (text) => element("li", { className }, text);
  byId("problems").replaceChildren(...problems.map(item("problem")), ...notes.map(item("note")));
}

export function refresh() {
  reserveColours("take", [...new Set(open?.labels.events.map(({ label }) => label))].sort());
  rows.refresh(chosen);
  drawLanes();
  showControls();
}

export function drawAll() {
  rows.draw(open?.labels);
  refresh();
}

// Editing

export function edit(apply) {
  rows.confirm();
  dropMark();
  apply();
  drawAll();
}

/** Take over what is being typed, in the list or for the chosen event. Throws if it cannot be. */
export function confirmTyping() {
  rows.confirm();
  if (chosen) open.labels.rename(chosen, nameField.value.trim());
}

function remove(event) {
  edit(() => open.labels.replace(open.labels.events.filter((other) => other !== event)));
}

/** After a field of the list was confirmed. The form follows, so that it teaches what the list shows. */
function showEdit(event, key) {
  if (chosen) {
    chart.setMark(chosen);
    showStretch();
    if (event === chosen && key === "label") nameField.value = chosen.label;
  }
  refresh();
}

function choose(event, focus = false) {
  chosen = event;
  chart.setMark(event);
  const rename = ({ label }) => {
    open.labels.rename(event, label);
    refresh();
  };
  const teach = teaching((stretch) => {
    rename(stretch);
    // Labels of one person are in track 0, whichever track the radar gave that person.
    return { path: open.path, track: open.labels.events.some(({ track }) => track) ? event.track : chosenTrack };
  });
  askName(chart, { label: event.label, focus, actions: [{ id: "mark-label", text: "Rename", run: rename }, teach] });
  refresh();
  rows.revealChosen();
}

function chooseNext(by) {
  const { events } = open.labels;
  const event = chosen ? events[events.indexOf(chosen) + by] : events.at(by > 0 ? 0 : -1);
  if (!event) return;
  chart.reveal(event);
  choose(event);
}

function grab(press, event) {
  const edge = press.target.dataset.edge;
  const offset_s = event[edge ?? "start_s"] - chart.timeAt(press);
  let hasMoved = false;
  document.activeElement.blur();
  // The bar is redrawn during the drag, and a touch must outlive it.
  chart.lanes.root.setPointerCapture(press.pointerId);
  const move = (pointer) => {
    if (!hasMoved && Math.abs(pointer.clientX - press.clientX) < 3) return;
    if (!hasMoved) open.labels.remember();
    hasMoved = true;
    if (edge) open.labels.moveEdge(event, edge, chart.timeAt(pointer) + offset_s);
    else open.labels.slide(event, chart.timeAt(pointer) + offset_s);
    chart.setMark(event);
    drawLanes();
  };
  // On a phone, the keyboard would cover what was touched.
  drag(press, move, () => choose(event, !hasMoved && press.pointerType === "mouse"));
}

function askAboutMark(label = open?.label ?? "") {
  chosen = null;
  if (!open) chart.setMark(null);
  else if (chart.mark && !open.has_seconds) chart.setMark(chart.limits);
  const run = (stretch) => edit(() => open.labels.add({ ...stretch, track: chosenTrack ?? 0 }));
  const add = { id: "mark-label", text: open?.has_seconds ? "Add as event" : "Label the take", run };
  const teach = teaching(() => ({ path: open.path, track: chosenTrack }));
  askName(chart, { label, withTimes: open?.has_seconds, actions: [add, teach] });
  refresh();
}

function markFreeStretch() {
  const track = chosenTrack ?? 0;
  const free = open.labels.freeAfter(chosen?.end_s ?? chart.view.start_s, track) ?? open.labels.freeAfter(0, track) ?? chart.view;
  const stretch = { start_s: free.start_s, end_s: Math.min(free.end_s, free.start_s + NEW_EVENT_S) };
  chart.reveal(stretch);
  chart.setMark(stretch);
  askAboutMark();
}

async function chooseTrack(track) {
  const take = open;
  chosenTrack = track;
  drawLanes();
  const { strip } = track === null ? take : await call("GET", "spectrogram", { path: take.path, track });
  if (open === take && chosenTrack === track) showStrip(strip, chart.view.start_s, chart.span_s);
}

// Coming and going

function showStrip(strip, start_s, span_s) {
  chart.spectrogram = new Spectrogram();
  if (strip) chart.spectrogram.add(strip);
  chart.look(start_s, span_s);
}

export function close(title, hint, problems = []) {
  if (rows.typing) document.activeElement.blur();
  // Before the mark goes, so that the draft keeps it.
  open = chosen = chosenTrack = null;
  dropMark();
  hidePlan();
  showStrip(null, 0, 1);
  drawAll();
  showProblems(problems);
  byId("take-name").textContent = title;
  byId("editor-hint").textContent = hint;
}

export function show(take, draft) {
  open = take;
  Object.assign(chart, { limits: { start_s: 0, end_s: take.duration_s }, timeUnit: take.has_seconds ? "s" : "steps" });
  showStrip(take.strip, 0, take.has_seconds ? FIRST_VIEW_S : Infinity);
  drawAll();
  if (draft) restoreTyping(draft);
}

function restoreTyping({ field, mark, chosen: at }) {
  if (mark && at >= 0) choose(open.labels.events[at], true);
  else if (mark) {
    chart.setMark(mark);
    askAboutMark();
  }
  if (mark) nameField.value = mark.label;
  if (field) rows.typing = field;
  showControls();
}

export const ifOpen = (action) => reporting(() => open && action());
export const editCommands = {
  undo: ifOpen(() => edit(() => open.labels.undo())),
  add: ifOpen(markFreeStretch),
  later: ifOpen(() => chooseNext(1)),
  earlier: ifOpen(() => chooseNext(-1)),
  rename: () => chosen && focusName(),
  remove: () => chosen && remove(chosen),
};
for (const id of ["add", "undo"]) byId(id).onclick = editCommands[id];
byId("zoom-in").onclick = () => chart.zoom(0.5);
byId("zoom-out").onclick = () => chart.zoom(2);
chart.onMark = () => askAboutMark();
chart.onMove = drawLanes;
chart.lanes.onChoose = reporting(chooseTrack);
// A clicked event has its name selected for typing over. Until then, Delete means the event.
nameField.addEventListener("keydown", ({ key }) => {
  const isUntouched = nameField.value === chosen?.label && nameField.selectionEnd - nameField.selectionStart === chosen.label.length;
  if (key === "Delete" && isUntouched) remove(chosen);
});
addEventListener("input", showControls);
modelEvents.addEventListener("change", refresh);
showControls();
