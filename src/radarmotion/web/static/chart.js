// A spectrogram with its axes and its lanes of events. It zooms, pans, and is marked by dragging.

import { clamp, drag, element } from "./dom.js";
import { Lanes } from "./lanes.js";
import { Spectrogram } from "./spectrogram.js";

const SHORTEST_MARK_PX = 6;
const NARROWEST_VIEW_S = 1;
const DIRECTIONS = {
  velocity: ["▲ towards the radar", "▼ away from the radar"],
  range: ["▲ near", "▼ far"],
};
const percent = (share) => `${100 * share}%`;
const signed = (value) => (value > 0 ? `+${value}` : `${value}`.replace("-", "−"));

export function ticks(low, high, most) {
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
  label.style.setProperty("--share", share);
  return label;
}

export class Chart {
  spectrogram = new Spectrogram();
  /** All the time that there is to look at, and the part of it in view. */
  limits = { start_s: 0, end_s: 1 };
  view = { start_s: 0, end_s: 1 };
  timeUnit = "s";
  /** The stretch that the user has marked, or null. */
  mark = null;
  onMark = () => {};
  /** Called with true when the user has moved the view, and with false when anything else did. */
  onMove = () => {};

  constructor(root, { countsBack = false } = {}) {
    const part = (className, ...children) => element("div", { className }, ...children);
    Object.assign(this, { root, countsBack });
    this.canvas = element("canvas", { role: "img", ariaLabel: "Spectrogram" });
    this.selection = part("selection");
    this.directions = [part("direction upper"), part("direction lower")];
    this.plot = part("plot", this.canvas, ...this.directions, this.selection);
    [this.sideAxis, this.timeAxis] = [part("side-axis"), part("time-axis")];
    this.lanes = new Lanes((node, stretch) => this.#place(node, stretch));
    this.slider = element("input", { type: "range", step: "any", ariaLabel: "Move through time" });
    root.append(this.sideAxis, this.plot, this.timeAxis, this.lanes.root, this.slider);
    this.plot.onpointerdown = (press) => press.button === 0 && this.#startMark(press);
    this.plot.addEventListener("wheel", (wheel) => this.#turn(wheel));
    this.slider.oninput = () => this.#move(this.slider.valueAsNumber, this.span_s);
    new ResizeObserver(() => this.#move(this.view.start_s, this.span_s, false)).observe(this.plot);
    this.setMark(null);
  }

  get span_s() {
    return this.view.end_s - this.view.start_s;
  }

  timeAt({ clientX }) {
    const box = this.plot.getBoundingClientRect();
    return this.view.start_s + clamp((clientX - box.left) / box.width, 0, 1) * this.span_s;
  }

  /** Show as much of this stretch as the limits allow. */
  look(start_s, span_s) {
    span_s = this.#allowed(span_s);
    const [min, max] = [this.limits.start_s, this.limits.end_s - span_s];
    start_s = clamp(start_s, min, max);
    this.view = { start_s, end_s: start_s + span_s };
    Object.assign(this.slider, { min, max, value: start_s, disabled: max - min < 1e-6 });
    Object.assign(this.root.dataset, { startS: start_s.toFixed(2), endS: this.view.end_s.toFixed(2) });
    this.spectrogram.paint(this.canvas, start_s, this.view.end_s);
    this.#drawAxes();
    this.setMark(this.mark);
  }

  zoom(factor, about_s = this.view.start_s + this.span_s / 2) {
    const span_s = this.#allowed(this.span_s * factor);
    this.#move(about_s - ((about_s - this.view.start_s) * span_s) / this.span_s, span_s);
  }

  /** Bring a stretch into view, if it is not there. */
  reveal({ start_s, end_s }) {
    if (start_s >= this.view.start_s && end_s <= this.view.end_s) return;
    this.#move(Math.min(start_s, (start_s + end_s - this.span_s) / 2), this.span_s, false);
  }

  setMark(stretch) {
    this.mark = stretch && { start_s: stretch.start_s, end_s: stretch.end_s };
    this.selection.hidden = !stretch;
    if (stretch) this.#place(this.selection, stretch);
  }

  /** Draw the events in view. The options are those of `Lanes.draw`. */
  showEvents(events, options) {
    this.lanes.draw(events.filter((e) => e.end_s > this.view.start_s && e.start_s < this.view.end_s), options);
  }

  #allowed(span_s) {
    return Math.min(Math.max(span_s, NARROWEST_VIEW_S), this.limits.end_s - this.limits.start_s);
  }

  #move(start_s, span_s, byUser = true) {
    this.look(start_s, span_s);
    this.onMove(byUser);
  }

  #turn(wheel) {
    wheel.preventDefault();
    if (Math.abs(wheel.deltaX) <= Math.abs(wheel.deltaY)) this.zoom(1.002 ** wheel.deltaY, this.timeAt(wheel));
    else this.#move(this.view.start_s + (wheel.deltaX / this.plot.clientWidth) * this.span_s, this.span_s);
  }

  #place(node, { start_s, end_s }) {
    const share = (time_s) => clamp((time_s - this.view.start_s) / this.span_s, 0, 1);
    const [left, width] = [share(start_s), share(end_s) - share(start_s)];
    Object.assign(node.style, { left: percent(left), width: percent(width) });
    node.classList.toggle("runs-in", start_s < this.view.start_s - 1e-6);
    node.classList.toggle("runs-out", end_s > this.view.end_s + 1e-6);
    return [left, width];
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
    const { clientWidth, clientHeight } = this.plot;
    const origin_s = this.countsBack ? this.limits.end_s : 0;
    const [low_s, high_s] = [this.view.start_s - origin_s, this.view.end_s - origin_s + 1e-6];
    const text = (t) => (this.countsBack ? (t ? `${signed(t)} s` : "now") : `${t} ${this.timeUnit}`);
    this.timeAxis.replaceChildren(
      ...ticks(low_s, high_s, clientWidth / 90).map((t) => tick(text(t), "left", (t - low_s) / this.span_s)),
    );
    const { name, unit = "", low = 0, high = 0 } = this.spectrogram.scale?.axis ?? {};
    this.sideAxis.dataset.unit = unit;
    this.directions.forEach((node, i) => (node.textContent = DIRECTIONS[name]?.[i] ?? ""));
    // The ends stay free for the unit.
    const margin = 0.07 * (high - low);
    const values = name ? ticks(low + margin, high - margin, clientHeight / 45) : [];
    this.sideAxis.replaceChildren(
      ...values.map((v) => tick(name === "velocity" ? signed(v) : `${v}`, "top", (v - low) / (high - low))),
    );
  }
}
