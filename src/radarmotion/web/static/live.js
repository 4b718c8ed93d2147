// The live view: the current motion, and a spectrogram that follows the stream or is scrolled back.

import { call } from "./api.js";
import { Chart } from "./chart.js";
import { colourOf, tint } from "./colours.js";
import { byId, count, notify, setText } from "./dom.js";
import { titleOf } from "./lanes.js";
import { askName, dropMark } from "./mark.js";
import { model, teaching } from "./model.js";
import { showPlan } from "./plan.js";
import { addRecent, clearRecent } from "./recent.js";
import { Spectrogram } from "./spectrogram.js";

const KEPT_S = 300;
const TRAIL_S = 5;
const WARNING_MS = 4000;
const GAP_NAMES = { stall: "no signal", behind: "skipped", lost: "lost" };

const chart = new Chart(byId("live-chart"), { countsBack: true });
let stream;
let source = null;
let isDrawPending = false;
let isScrolledBack = false;
let zoomed_s = null;
/** The track that the user chose, or null to leave that to the server. */
let chosenTrack = null;

/** Start afresh, since the server now sends all that it has kept. */
export function resetLive() {
  if (chart.mark) dropMark();
  stream = { now_s: 0, scene: new Spectrogram(), bars: [], tracks: new Map(), fault: null, warning: null, hasSignal: false };
  [isScrolledBack, chosenTrack] = [false, null];
  clearRecent();
}

function warn(text, time) {
  stream.warning = { text, until: Date.parse(time) + WARNING_MS };
}

function follow({ track, strip, label, score, position_m }, now_s) {
  if (!stream.tracks.has(track)) stream.tracks.set(track, { track, spectrogram: new Spectrogram(), trail: [] });
  const known = stream.tracks.get(track);
  if (strip) known.spectrogram.add(strip);
  const start_s = known.current?.label === label ? known.current.start_s : now_s;
  known.current = label === null ? null : { label, score, start_s, track };
  known.trail = position_m ? [...known.trail.filter(([, , time_s]) => time_s > now_s - TRAIL_S), [...position_m, now_s]] : [];
  known.seen_s = now_s;
}

const handlers = {
  steps({ strip, tracks }) {
    const time_s = stream.scene.add(strip);
    Object.assign(stream, { now_s: time_s, fault: null, hasSignal: true });
    for (const track of tracks) follow(track, time_s);
  },
  event(event) {
    stream.bars.push(event);
    if (event.name) addRecent(event, showEvent);
  },
  gap({ reason, start_s, end_s }) {
    if (end_s === null) stream.fault = { title: "No signal", text: "The radar has stopped sending" };
    else stream.bars.push({ kind: "gap", label: GAP_NAMES[reason], start_s, end_s });
  },
  behind: ({ delay_s, time }) => warn(`${delay_s.toFixed(1)} s behind`, time),
  heartbeat({ time, lost_bytes, failed }) {
    if (lost_bytes > (stream.lost_bytes ?? lost_bytes)) warn("Losing packets", time);
    stream.lost_bytes = lost_bytes;
    stream.losses = Object.entries(failed).flatMap(([output, events]) => (events ? `${output} missed ${count(events, "event")}` : []));
    if (stream.warning && Date.parse(time) > stream.warning.until) stream.warning = null;
  },
  failure: ({ message }) => (stream.fault = { title: "No signal", text: message }),
  end: () => (stream.fault = { title: "Ended", text: "The stream has ended" }),
  closed: ({ text }) => (stream.fault = { title: "Not connected", text }),
  state(state) {
    source = state.source;
    byId("source").textContent = `Now · ${source}`;
  },
};

export function receive(messages) {
  for (const message of messages) handlers[message.type]?.(message);
  const first_s = stream.now_s - KEPT_S;
  stream.scene.forgetBefore(first_s);
  for (const { track, spectrogram, seen_s } of stream.tracks.values()) {
    if (seen_s < first_s) stream.tracks.delete(track);
    else spectrogram.forgetBefore(first_s);
  }
  stream.bars = stream.bars.filter(({ end_s }) => end_s > first_s);
  redraw();
}

const present = () => (stream.fault ? [] : [...stream.tracks.values()].filter(({ seen_s }) => seen_s === stream.now_s));

/** Shrink the current motion's name until all of it shows. */
function showCurrent(text) {
  const [box, letters] = [byId("current"), byId("current").firstChild];
  setText(letters, text);
  const size = parseFloat(letters.style.fontSize) || 1;
  letters.style.fontSize = `${Math.min(1, Math.floor((49 * size * box.clientWidth) / letters.offsetWidth) / 50)}em`;
}

function showStatus() {
  const { fault, warning, hasSignal, losses } = stream;
  const receiving = losses?.length ? ["poor", `Receiving; ${losses.join(", ")}`] : ["good", "Receiving"];
  const calm = hasSignal ? receiving : ["", source ? "Waiting for the radar" : "No radar connected"];
  const [health, status] = fault ? ["dead", fault.title] : warning ? ["poor", warning.text] : calm;
  byId("status").dataset.health = health;
  byId("status").title = fault?.text ?? "";
  setText(byId("status"), status);
}

function showNow() {
  const { fault, hasSignal } = stream;
  const motions = present().flatMap(({ current }) => current ?? []);
  const named = motions.filter(({ label }) => label !== "unknown");
  const calm = hasSignal ? (model.classes.length ? "No motion" : "Nothing taught yet") : "Waiting";
  const text = named.map(({ label }) => label).join(" · ") || (motions.length ? "Unrecognised" : calm);
  byId("confidence").hidden = named.length !== 1;
  byId("confidence").querySelector("output").value = `${Math.round(100 * (named[0]?.score ?? 0))}%`;
  byId("confidence").querySelector("meter").value = named[0]?.score ?? 0;
  showCurrent(fault?.title ?? text);
  tint(byId("live-view"), fault ? "var(--bad)" : motions.length ? colourOf((named[0] ?? motions[0]).label) : "#667089");
  const held = chart.mark ? "Paused while you mark." : isScrolledBack ? "Scrolled back." : "";
  setText(byId("live-hint"), fault?.text ?? (held || "Drag across a motion to teach it or save it. The slider scrolls back."));
  byId("live-hint").classList.toggle("fault", Boolean(fault));
  byId("follow").hidden = !held;
}

function draw() {
  isDrawPending = false;
  showStatus();
  if (byId("live-view").hidden) return;
  showNow();
  const { now_s, bars } = stream;
  const usual_s = chart.plot.clientWidth < 600 ? 10 : 20;
  const tracks = [...stream.tracks.values()];
  chart.spectrogram = stream.tracks.get(chosenTrack)?.spectrogram ?? stream.scene;
  chart.limits = { start_s: Math.min(Math.max(0, now_s - KEPT_S), now_s - usual_s), end_s: now_s };
  const span_s = zoomed_s ?? usual_s;
  chart.look(chart.mark || isScrolledBack ? chart.view.start_s : now_s - span_s, span_s);
  const open = present().flatMap(({ current, track }) => {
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
  const people = present().filter(({ trail }) => trail.length);
  showPlan(people.map(({ track, trail, current }) => ({ track, trail, label: current?.label })));
}

export function redraw() {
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
