// The live view: a chart that follows the stream, or is scrolled back and marked.

import { call } from "./api.js";
import { Chart } from "./chart.js";
import { byId, notify } from "./dom.js";
import { titleOf } from "./lanes.js";
import { askName, dropMark } from "./mark.js";
import { teaching } from "./model.js";
import { showNow, showStatus } from "./now.js";
import { showPlan } from "./plan.js";
import { addRecent, clearRecent } from "./recent.js";
import { KEPT_S, Stream } from "./stream.js";

const chart = new Chart(byId("live-chart"), { countsBack: true });
let stream;
let isDrawPending = false;
let isScrolledBack = false;
let zoomed_s = null;
/** The track that the user chose, or null to leave that to the server. */
let chosenTrack = null;

/** Start afresh, since the server now sends all that it has kept. */
export function resetLive() {
  if (chart.mark) dropMark();
  stream = new Stream();
  [isScrolledBack, chosenTrack] = [false, null];
  clearRecent();
}

export function receive(messages) {
  stream.take(messages);
  for (const message of messages) if (message.type === "event" && message.name) addRecent(message, showEvent);
  redraw();
}

function draw() {
  isDrawPending = false;
  showStatus(stream);
  if (byId("live-view").hidden) return;
  showNow(stream, chart.mark ? "Paused while you mark." : isScrolledBack ? "Scrolled back." : "");
  const { now_s, bars } = stream;
  const usual_s = chart.plot.clientWidth < 600 ? 10 : 20;
  const tracks = [...stream.tracks.values()];
  chart.spectrogram = stream.tracks.get(chosenTrack)?.spectrogram ?? stream.scene;
  chart.limits = { start_s: Math.min(Math.max(0, now_s - KEPT_S), now_s - usual_s), end_s: now_s };
  const span_s = zoomed_s ?? usual_s;
  chart.look(chart.mark || isScrolledBack ? chart.view.start_s : now_s - span_s, span_s);
  const open = stream.present.flatMap(({ current, track }) => {
    const since_s = bars.findLast((bar) => bar.kind === "gap" || bar.track === track)?.end_s ?? 0;
    return current ? { ...current, kind: "provisional", start_s: Math.max(current.start_s, since_s), end_s: now_s } : [];
  });
  const inView = tracks.filter(({ track, seen_s }) => !track || seen_s > chart.view.start_s).map(({ track }) => track);
  if (!inView.includes(chosenTrack)) chosenTrack = null;
  chart.showEvents([...bars, ...open], {
    tracks: inView.length ? inView.sort((a, b) => a - b) : [0],
    chosenTrack,
    decorate: (bar, event) => event.kind || bar.addEventListener("pointerdown", (press) => pressEvent(press, event)),
  });
  const people = stream.present.filter(({ trail }) => trail.length);
  showPlan(people.map(({ track, trail, current }) => ({ track, trail, label: current?.label })));
}

function redraw() {
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

async function saveStretch(stretch) {
  const { path } = await call("POST", "take", stretch);
  notify(`Saved ${path}, labelled “${stretch.label}”.`);
}

function ask(label = "") {
  const save = { id: "mark-save", text: "Save as a take", busyText: "Saving…", run: saveStretch };
  askName(chart, { label, actions: [teaching(() => ({ track: chosenTrack })), save] });
  redraw();
}

function showEvent(event) {
  if (event.start_s < chart.limits.start_s && chart.limits.start_s > 0) {
    return notify(`The spectrogram of this ${titleOf(event.label)} is no longer kept. It can still be marked right or wrong.`);
  }
  chosenTrack = stream.tracks.size > 1 ? event.track : null;
  chart.setMark(event);
  chart.reveal(event);
  ask(event.label === "unknown" ? "" : event.label);
}

function pressEvent(press, event) {
  // Else the press would take the focus back from the form.
  press.preventDefault();
  showEvent(event);
}

export function backToNow() {
  dropMark();
  [isScrolledBack, zoomed_s, chosenTrack] = [false, null, null];
  redraw();
}

chart.onMark = () => ask();
chart.onMove = (byUser) => {
  if (byUser) [isScrolledBack, zoomed_s] = [chart.view.end_s < stream.now_s - 0.5, chart.span_s];
  redraw();
};
chart.lanes.onChoose = (track) => {
  chosenTrack = track;
  redraw();
};
byId("follow").onclick = backToNow;
resetLive();
