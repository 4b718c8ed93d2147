// One open take: its labels while they are edited, and what the server knows of it.

import { attempt, call } from "./api.js";
import { Labels } from "./labels.js";

export class Take {
  /** What is wrong with the file, once that is known. */
  problems = [];
  /** Each track's path over the floor, once that is known. */
  paths = {};
  isProposing = false;
  /** Why saving was refused, until the user has chosen a version. */
  conflict = "";

  /** `found` is the server's answer. A `draft` brings back edits, with the version that they began from. */
  constructor(found, draft) {
    Object.assign(this, found);
    this.labels = new Labels(found.events, found.duration_s);
    if (!draft) return;
    this.version = draft.version;
    if (JSON.stringify(draft.events) !== this.labels.text) this.labels.replace(draft.events);
  }

  get tracks() {
    const named = [0, ...Object.keys(this.paths).map(Number), ...this.labels.events.map(({ track }) => track)];
    return [...new Set(named)].sort((a, b) => a - b);
  }

  get canSave() {
    return this.labels.isChanged || (this.has_seconds && this.state !== "done" && !this.isProposing);
  }

  get status() {
    if (this.labels.isChanged) return "Not saved yet.";
    if (this.isProposing) return "Looking for motions…";
    if (this.state === "whole") return "Labelled as a whole.";
    return this.state === "done" ? `Saved in ${this.labels_path}.` : (this.proposal ?? "");
  }

  async inspect() {
    const { problems, paths, error } = await attempt("GET", "inspection", { path: this.path });
    Object.assign(this, { problems: [...this.problems, ...(problems ?? [error.message])], paths: paths ?? {} });
  }

  /** The model's events; or null if the labels were edited meanwhile, since those edits come first. */
  async propose(confirmTyping) {
    const before = this.labels.text;
    this.isProposing = true;
    try {
      const { events } = await call("GET", "proposal", { path: this.path });
      confirmTyping();
      return this.labels.text === before ? events : null;
    } finally {
      this.isProposing = false;
    }
  }

  /** With `overrides`, whatever the file now holds is put aside. */
  async save(overrides) {
    const { path, version, labels } = this;
    const text = labels.text;
    const { error, ...saved } = await attempt("PUT", "labels", { path, version, overrides, events: labels.events });
    this.conflict = error?.status === 409 ? error.message : "";
    if (error) throw error;
    Object.assign(this, saved);
    labels.markSaved(text);
  }

  /** Take over the file's labels, as a step that can be undone. */
  async loadSaved() {
    const { events, version, state, notes } = await call("GET", "recording", { path: this.path });
    Object.assign(this, { version, state, notes, conflict: "" });
    this.labels.replace(events);
    this.labels.markSaved(this.labels.text);
  }
}
