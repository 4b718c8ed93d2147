// The events of one recording while they are edited: in order, never overlapping, with undo.

import { clamp } from "./dom.js";

const SHORTEST_S = 0.05;
const rounded = (time_s) => Math.round(time_s * 1000) / 1000;

export class Labels {
  #history = [];
  #saved;

  constructor(events, duration_s) {
    this.duration_s = duration_s;
    this.events = events;
    this.markSaved(JSON.stringify(events));
  }

  get text() {
    return JSON.stringify(this.events);
  }

  get isChanged() {
    return this.text !== this.#saved;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  markSaved(text) {
    this.#saved = text;
  }

  remember() {
    this.#history.push(this.text);
  }

  undo() {
    if (this.canUndo) this.events = JSON.parse(this.#history.pop());
  }

  replace(events) {
    this.remember();
    this.events = events;
  }

  /** Add an event. Others give way: they are trimmed, split or dropped. */
  add({ start_s, end_s, label }) {
    [start_s, end_s] = [rounded(start_s), rounded(end_s)];
    const before = this.events.map((e) => ({ ...e, end_s: Math.min(e.end_s, start_s) }));
    const after = this.events.map((e) => ({ ...e, start_s: Math.max(e.start_s, end_s) }));
    const remains = (e) => e.end_s - e.start_s > 0;
    this.replace([...before.filter(remains), { start_s, end_s, label }, ...after.filter(remains)]);
  }

  #room(event) {
    const at = this.events.indexOf(event);
    return [this.events[at - 1]?.end_s ?? 0, this.events[at + 1]?.start_s ?? this.duration_s];
  }

  /** Move one edge. Pushed against a neighbour, it moves the boundary that they share. */
  moveEdge(event, edge, time_s) {
    const at = this.events.indexOf(event);
    if (edge === "start_s") {
      const previous = this.events[at - 1];
      const earliest_s = previous ? previous.start_s + SHORTEST_S : 0;
      event.start_s = rounded(clamp(time_s, earliest_s, event.end_s - SHORTEST_S));
      if (previous) previous.end_s = Math.min(previous.end_s, event.start_s);
    } else {
      const next = this.events[at + 1];
      const latest_s = next ? next.end_s - SHORTEST_S : this.duration_s;
      event.end_s = rounded(clamp(time_s, event.start_s + SHORTEST_S, latest_s));
      if (next) next.start_s = Math.max(next.start_s, event.end_s);
    }
  }

  slide(event, start_s) {
    const [low_s, high_s] = this.#room(event);
    const length_s = event.end_s - event.start_s;
    event.start_s = Math.max(low_s, rounded(Math.min(start_s, high_s - length_s)));
    event.end_s = Math.min(high_s, rounded(event.start_s + length_s));
  }
}
