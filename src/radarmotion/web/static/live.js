// The live view: the current motion, the scrolling spectrogram and the latest events.

import { listen } from "./api.js";
import { Chart } from "./chart.js";
import { byId, colourOf, detail, dot, element, name, tint } from "./dom.js";
import { Spectrogram } from "./spectrogram.js";
import { askName, classes, dropMark, showModel } from "./teach.js";

const KEPT_S = 60;
const KEPT_EVENTS = 50;
const WARNING_MS = 4000;
const GAP_NAMES = { stall: "no signal", behind: "skipped", lost: "lost" };

const chart = new Chart(byId("live-chart"), { countsBack: true });
let stream;
let isDrawPending = false;

function reset() {
  dropMark();
  chart.spectrogram = new Spectrogram();
  stream = { now_s: 0, bars: [], current: null, fault: null, warning: null, hasSignal: false };
  byId("recent").replaceChildren();
}

function warn(text, time) {
  stream.warning = { text, until: Date.parse(time) + WARNING_MS };
}

const handlers = {
  model: showModel,
  strip({ strip, label, score }) {
    stream.now_s = chart.spectrogram.add(strip);
    Object.assign(stream, { fault: null, hasSignal: true });
    const start_s = stream.current?.label === label ? stream.current.start_s : strip.start_s;
    stream.current = label === null ? null : { label, score, start_s };
  },
  event(event) {
    stream.bars.push(event);
    const clock = new Date(event.start_time).toLocaleTimeString([], { hour12: false });
    const about = `${event.several_people ? "several people · " : ""}${clock}`;
    const item = element("li", {}, dot(), name(event.label), detail(about));
    byId("recent").prepend(tint(item, colourOf(event.label)));
    byId("recent").children[KEPT_EVENTS]?.remove();
  },
  gap({ reason, start_s, end_s }) {
    if (end_s === null) stream.fault = { title: "No signal", text: "The radar has stopped sending" };
    else stream.bars.push({ kind: "gap", label: GAP_NAMES[reason], start_s, end_s });
  },
  behind: ({ delay_s, time }) => warn(`${delay_s.toFixed(1)} s behind`, time),
  heartbeat({ time, lost_bytes }) {
    if (lost_bytes > (stream.lost_bytes ?? lost_bytes)) warn("Losing packets", time);
    stream.lost_bytes = lost_bytes;
    if (stream.warning && Date.parse(time) > stream.warning.until) stream.warning = null;
  },
  failure: ({ message }) => (stream.fault = { title: "No signal", text: message }),
  end: () => (stream.fault = { title: "Ended", text: "The stream has ended" }),
};

function setText(node, text) {
  // Screen readers announce every write, even of the same text.
  if (node.textContent !== text) node.textContent = text;
}

function showStatus() {
  const { fault, warning, hasSignal, current } = stream;
  const [health, status] = fault
    ? ["dead", fault.title]
    : warning
      ? ["poor", warning.text]
      : hasSignal
        ? ["good", "Receiving"]
        : ["", "Waiting for the radar"];
  byId("status").dataset.health = health;
  setText(byId("status"), status);
  const motion = !fault && current;
  const calm = hasSignal ? (classes.length ? "No motion" : "Nothing taught yet") : "Waiting";
  setText(byId("current"), fault?.title ?? (motion ? motion.label : calm));
  tint(byId("live-view"), fault ? "var(--bad)" : motion ? colourOf(motion.label) : "#667089");
  const hint = chart.mark ? "Paused while you mark." : "Drag across a motion to name it and teach it.";
  setText(byId("live-hint"), fault?.text ?? hint);
  byId("confidence").hidden = !motion;
  if (motion) {
    byId("confidence").querySelector("output").value = `${Math.round(100 * motion.score)}%`;
    byId("confidence").querySelector("meter").value = motion.score;
  }
}

function draw() {
  isDrawPending = false;
  showStatus();
  if (chart.mark || byId("live-view").hidden) return;
  const { now_s, bars, current, fault } = stream;
  chart.show(now_s - (chart.plot.clientWidth < 600 ? 10 : 20), now_s);
  const start_s = Math.max(current?.start_s, bars.at(-1)?.end_s ?? 0);
  const open = current && !fault ? [{ ...current, kind: "provisional", start_s, end_s: now_s }] : [];
  chart.showEvents([...bars, ...open]);
}

export function redraw() {
  if (stream && !isDrawPending) requestAnimationFrame(draw);
  isDrawPending = Boolean(stream);
}

export function startLive(source) {
  reset();
  byId("source").textContent = `Now · ${source}`;
  chart.onMark = () => {
    askName(chart);
    redraw();
  };
  listen({
    onOpen: reset,
    onMessages(messages) {
      for (const message of messages) handlers[message.type]?.(message);
      chart.spectrogram.forgetBefore(stream.now_s - KEPT_S);
      stream.bars = stream.bars.filter(({ end_s }) => end_s > stream.now_s - KEPT_S);
      redraw();
    },
    onClose() {
      stream.fault = { title: "Not connected", text: "The server does not answer. Trying again." };
      redraw();
    },
  });
}
