// The events of one take while they are edited: in order, never overlapping in a track, with undo.

import { clamp } from "./dom.js";

const SHORTEST_S = 0.05;
const OTHER_EDGE = { start_s: "end_s", end_s: "start_s" };
const rounded = (time_s) => Math.round(time_s * 1000) / 1000;

export class Labels {
  #history = [];
  #saved;
  /** For each edge, the events on which a neighbour has pushed it, with where it was before. */
  #pushed = { start_s: new WeakMap(), end_s: new WeakMap() };

  constructor(events, duration_s) {
    this.duration_s = duration_s;
    this.events = events;
    this.markSaved(this.text);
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

  rename(event, label) {
    if (!label || label === event.label) return;
    this.remember();
    event.label = label;
  }

  /** Add an event. Others of its track give way: they are trimmed, split or dropped. */
  add({ start_s, end_s, label, track }) {
    [start_s, end_s] = [rounded(start_s), Math.min(rounded(end_s), this.duration_s)];
    const around = (e) => [{ ...e, end_s: Math.min(e.end_s, start_s) }, { ...e, start_s: Math.max(e.start_s, end_s) }];
    const others = this.events.flatMap((e) => (e.track === track ? around(e) : e)).filter((e) => e.end_s > e.start_s);
    const added = { start_s, end_s, label, track, columns: {} };
    this.replace([...others, added].sort((a, b) => a.start_s - b.start_s));
    return added;
  }

  /** The first stretch of a track from `time_s` on that no event covers, or undefined. */
  freeAfter(time_s, track) {
    const own = this.events.filter((e) => e.track === track);
    const stretches = [{ end_s: 0 }, ...own].map(({ end_s }, i) => ({
      start_s: Math.max(end_s, time_s),
      end_s: own[i]?.start_s ?? this.duration_s,
    }));
    return stretches.find(({ start_s, end_s }) => end_s - start_s >= 4 * SHORTEST_S);
  }

  #neighbour(event, edge) {
    const own = this.events.filter((e) => e.track === event.track);
    return own[own.indexOf(event) + (edge === "start_s" ? -1 : 1)];
  }

  /** The earliest and the latest time for an edge. It may push a neighbour, but not swallow it. */
  reach(event, edge) {
    const far_s = this.#neighbour(event, edge)?.[edge];
    return edge === "start_s"
      ? [far_s === undefined ? 0 : far_s + SHORTEST_S, event.end_s - SHORTEST_S]
      : [event.start_s + SHORTEST_S, far_s === undefined ? this.duration_s : far_s - SHORTEST_S];
  }

  /** Move one edge. A neighbour in its way gives way, and comes back as far as it retreats. */
  moveEdge(event, edge, time_s) {
    event[edge] = rounded(clamp(time_s, ...this.reach(event, edge)));
    this.#pushed[edge].delete(event);
    const [neighbour, facing] = [this.#neighbour(event, edge), OTHER_EDGE[edge]];
    if (!neighbour) return;
    const own_s = this.#pushed[facing].get(neighbour) ?? neighbour[facing];
    this.#pushed[facing].set(neighbour, own_s);
    neighbour[facing] = (edge === "start_s" ? Math.min : Math.max)(own_s, event[edge]);
  }

  slide(event, start_s) {
    const low_s = this.#neighbour(event, "start_s")?.end_s ?? 0;
    const high_s = this.#neighbour(event, "end_s")?.start_s ?? this.duration_s;
    const length_s = event.end_s - event.start_s;
    event.start_s = Math.max(low_s, rounded(Math.min(start_s, high_s - length_s)));
    event.end_s = Math.min(high_s, rounded(event.start_s + length_s));
    for (const pushed of Object.values(this.#pushed)) pushed.delete(event);
  }
}
