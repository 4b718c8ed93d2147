// The last minutes of the live stream, as the server's messages tell them.

import { count } from "./dom.js";
import { Spectrogram } from "./spectrogram.js";

export const KEPT_S = 300;
/** A taught motion too is unknown until enough of it has been seen. */
const NAMING_S = 1.5;
const TRAIL_S = 5;
const WARNING_MS = 4000;
const GAP_NAMES = { stall: "no signal", behind: "skipped", lost: "lost" };

export class Stream {
  source = null;
  now_s = 0;
  hasSignal = false;
  scene = new Spectrogram();
  /** By number: each track's spectrogram, its trail, its current motion and when it was last seen. */
  tracks = new Map();
  /** Final events and gaps. */
  bars = [];
  fault = null;
  warning = null;
  /** A sentence for each output that has given up on events. */
  losses = [];
  #lostBytes = Infinity;
  #unknownAt_s = -Infinity;

  get present() {
    return this.fault ? [] : [...this.tracks.values()].filter(({ seen_s }) => seen_s === this.now_s);
  }

  /** Whether a motion has just turned out to be untaught. */
  get endedUnknown() {
    return this.now_s - this.#unknownAt_s < NAMING_S;
  }

  take(messages) {
    for (const message of messages) this.#handlers[message.type]?.(message);
    const first_s = this.now_s - KEPT_S;
    this.scene.forgetBefore(first_s);
    for (const { track, spectrogram, seen_s } of this.tracks.values()) {
      if (seen_s < first_s) this.tracks.delete(track);
      else spectrogram.forgetBefore(first_s);
    }
    this.bars = this.bars.filter(({ end_s }) => end_s > first_s);
  }

  #handlers = {
    state: ({ source }) => (this.source = source),
    steps: ({ strip, tracks }) => {
      Object.assign(this, { now_s: this.scene.add(strip), fault: null, hasSignal: true });
      for (const track of tracks) this.#follow(track);
    },
    event: (event) => {
      this.bars.push(event);
      if (event.label === "unknown" && this.now_s - event.end_s < 3 * NAMING_S) this.#unknownAt_s = this.now_s;
    },
    gap: ({ reason, start_s, end_s }) => {
      if (end_s === null) this.fault = { title: "No signal", text: "The radar has stopped sending" };
      else this.bars.push({ kind: "gap", label: GAP_NAMES[reason], start_s, end_s });
    },
    behind: ({ delay_s, time }) => this.#warn(`${delay_s.toFixed(1)} s behind`, time),
    heartbeat: ({ time, lost_bytes, failed }) => {
      if (lost_bytes > this.#lostBytes) this.#warn("Losing packets", time);
      this.#lostBytes = lost_bytes;
      this.losses = Object.entries(failed).flatMap(([output, n]) => (n ? `${output} missed ${count(n, "event")}` : []));
      if (this.warning && Date.parse(time) > this.warning.until) this.warning = null;
    },
    failure: ({ message }) => (this.fault = { title: "No signal", text: message }),
    end: () => (this.fault = { title: "Ended", text: "The stream has ended" }),
    closed: ({ text }) => (this.fault = { title: "Not connected", text }),
  };

  #warn(text, time) {
    this.warning = { text, until: Date.parse(time) + WARNING_MS };
  }

  #follow({ track, strip, label, score, position_m }) {
    const { now_s, tracks } = this;
    if (!tracks.has(track)) tracks.set(track, { track, spectrogram: new Spectrogram(), trail: [] });
    const known = tracks.get(track);
    if (strip) known.spectrogram.add(strip);
    const start_s = known.current?.label === label || known.current?.isEarly ? known.current.start_s : now_s;
    const isEarly = label === "unknown" && now_s - start_s < NAMING_S;
    known.current = label === null ? null : { label, score, start_s, track, isEarly };
    const recent = known.trail.filter(([, , time_s]) => time_s > now_s - TRAIL_S);
    known.trail = position_m ? [...recent, [...position_m, now_s]] : [];
    known.seen_s = now_s;
  }
}
