// A spectrogram with its axes, a lane of events beneath it, and a stretch marked by dragging.

import { clamp, colourOf, drag, element, name, tint } from "./dom.js";
import { Spectrogram } from "./spectrogram.js";

const SHORTEST_MARK_PX = 6;
const percent = (share) => `${100 * share}%`;
const signed = (value) => (value > 0 ? `+${value}` : `${value}`.replace("-", "−"));

function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toFixed(6)));
}

function tick(text, side, share) {
  const label = element("span", {}, text);
  label.style[side] = percent(share);
  return label;
}

export class Chart {
  spectrogram = new Spectrogram();
  view = { start_s: 0, end_s: 1 };
  /** The stretch that the user has marked, or null. */
  mark = null;
  onMark = () => {};

  constructor(root, { countsBack = false } = {}) {
    const part = (className, ...children) => element("div", { className }, ...children);
    this.countsBack = countsBack;
    this.canvas = element("canvas", { role: "img", ariaLabel: "Velocity over time" });
    this.selection = part("selection");
    this.plot = part(
      "plot",
      this.canvas,
      part("direction towards", "▲ towards the radar"),
      part("direction away", "▼ away from the radar"),
      this.selection,
    );
    [this.velocityAxis, this.lane, this.timeAxis] = ["velocity-axis", "lane", "time-axis"].map(
      (className) => part(className),
    );
    root.append(this.velocityAxis, this.plot, this.lane, this.timeAxis);
    this.plot.onpointerdown = (press) => press.button === 0 && this.#startMark(press);
    new ResizeObserver(() => this.#drawAxes()).observe(this.plot);
    this.setMark(null);
  }

  get span_s() {
    return this.view.end_s - this.view.start_s;
  }

  timeAt({ clientX }) {
    const box = this.plot.getBoundingClientRect();
    return this.view.start_s + clamp((clientX - box.left) / box.width, 0, 1) * this.span_s;
  }

  show(start_s, end_s) {
    this.view = { start_s, end_s };
    this.plot.parentElement.dataset.endS = end_s.toFixed(2);
    this.spectrogram.paint(this.canvas, start_s, end_s);
    this.#drawAxes();
    this.setMark(this.mark);
  }

  setMark(stretch) {
    this.mark = stretch;
    this.selection.hidden = !stretch;
    if (stretch) this.#place(this.selection, stretch);
  }

  /** Draw the events in view. `decorate` may add to each one's bar. */
  showEvents(events, decorate = () => {}) {
    const inView = events.filter((e) => e.end_s > this.view.start_s && e.start_s < this.view.end_s);
    const bars = inView.map((event) => {
      const bar = element("div", { className: `event ${event.kind ?? ""}` }, name(event.label));
      this.#place(event.kind === "gap" ? bar : tint(bar, colourOf(event.label)), event);
      decorate(bar, event);
      return bar;
    });
    this.lane.replaceChildren(...bars);
  }

  #place(node, { start_s, end_s }) {
    const share = (time_s) => clamp((time_s - this.view.start_s) / this.span_s, -0.005, 1.005);
    node.style.left = percent(share(start_s));
    node.style.width = percent(share(end_s) - share(start_s));
  }

  #startMark(press) {
    const anchor_s = this.timeAt(press);
    let isLongEnough = false;
    const move = (pointer) => {
      const here_s = this.timeAt(pointer);
      isLongEnough = Math.abs(pointer.clientX - press.clientX) >= SHORTEST_MARK_PX;
      this.setMark({ start_s: Math.min(anchor_s, here_s), end_s: Math.max(anchor_s, here_s) });
    };
    move(press);
    drag(press, move, (lifted) => {
      if (!lifted || !isLongEnough) this.setMark(null);
      this.onMark(this.mark);
    });
  }

  #drawAxes() {
    const origin_s = this.countsBack ? this.view.end_s : 0;
    const [low_s, high_s] = [this.view.start_s - origin_s, this.view.end_s - origin_s];
    const text = (t) => (this.countsBack ? (t ? `${signed(t)} s` : "now") : `${t} s`);
    this.timeAxis.replaceChildren(
      ...ticks(low_s, high_s, this.plot.clientWidth / 70).map((t) =>
        tick(text(t), "left", Math.min((t - low_s) / this.span_s, 1 - 14 / this.plot.clientWidth)),
      ),
    );
    if (!this.spectrogram.scale) return;
    const { lowest_m_s: low, highest_m_s: high } = this.spectrogram.scale;
    // The ends stay free for the unit.
    const reach = 0.88 * Math.min(-low, high);
    this.velocityAxis.replaceChildren(
      ...ticks(-reach, reach, this.plot.clientHeight / 45).map((v) =>
        tick(signed(v), "top", (v - low) / (high - low)),
      ),
    );
  }
}
