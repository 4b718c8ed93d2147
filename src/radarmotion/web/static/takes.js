// The list of the folder's takes, which shows how far each is labelled.

import { attempt, call } from "./api.js";
import { byId, clamp, count, element, name, notify } from "./dom.js";
import { draftPaths } from "./drafts.js";
import { suggest } from "./model.js";

const SHOWN = 200;
const STATES = {
  done: ["✓", "Its events are saved"],
  whole: ["✓", "It is labelled as a whole"],
  guessed: ["?", "A model's guesses wait to be accepted"],
  faulty: ["!", "Its labels cannot be read"],
  draft: ["●", "Edited, but not saved"],
  open: ["", "Not labelled yet"],
};
const isDone = (state) => state === "done" || state === "whole";

export class Takes {
  #states = new Map();
  /** States that changed here, which a slow answer about the whole folder must not undo. */
  #newer = new Map();
  #drawn = "";
  current = history.state?.take;

  constructor(onOpen) {
    this.onOpen = onOpen;
    byId("filter").oninput = () => this.#draw();
    byId("previous").onclick = () => this.step(-1);
    byId("next").onclick = () => this.step(1);
  }

  /** List the folder, and give the take to start with. How far each is labelled follows later. */
  async load() {
    const { paths, is_complete } = await call("GET", "recordings");
    if (!is_complete) notify("The folder is too large to list in full. Serve a smaller one.", true);
    this.#states = new Map(paths.map((path) => [path, this.#states.get(path)]));
    if (!paths.length) await this.loadProgress();
    this.#draw();
    return this.#states.has(this.current) ? this.current : this.#states.keys().next().value;
  }

  async loadProgress() {
    this.#newer.clear();
    const { states, labels, error } = await attempt("GET", "progress");
    if (error) return notify(error.message, true);
    this.#states = new Map([...states, ...this.#newer]);
    suggest("study", labels);
    this.#drawn = "";
    this.#draw();
  }

  /** Show this take as the open one, in this state. */
  show(path, state = this.#states.get(path)) {
    if (path !== this.current) history.replaceState({ take: path }, "");
    this.current = path;
    this.setState(path, state);
  }

  setState(path, state) {
    if (state) for (const states of [this.#states, this.#newer]) states.set(path, state);
    const drawn = JSON.stringify([this.current, path, state, draftPaths()]);
    if (drawn !== this.#drawn) this.#draw();
    this.#drawn = drawn;
  }

  step(by) {
    const paths = this.#filtered();
    const path = paths[paths.indexOf(this.current) + by];
    if (path) this.onOpen(path);
    else notify(`This is the ${by > 0 ? "last" : "first"} take.`);
  }

  stepToUnlabelled() {
    const [paths, drafts] = [this.#filtered(), draftPaths()];
    const at = paths.indexOf(this.current);
    const others = [...paths.slice(at + 1), ...paths.slice(0, Math.max(at, 0))];
    const path = others.find((other) => drafts.includes(other) || !isDone(this.#states.get(other)));
    if (path) this.onOpen(path);
    else notify("Every other take is labelled.");
  }

  #filtered() {
    const text = byId("filter").value.trim().toLowerCase();
    return [...this.#states.keys()].filter((path) => path.toLowerCase().includes(text));
  }

  #draw() {
    const [list, paths, drafts] = [byId("takes"), this.#filtered(), draftPaths()];
    const states = [...this.#states.values()];
    const done = states.includes(undefined) ? "" : `${states.filter(isDone).length.toLocaleString("en")} done of `;
    byId("progress").textContent = `${done}${states.length.toLocaleString("en")}`;
    const first = clamp(paths.indexOf(this.current) - SHOWN / 2, 0, Math.max(0, paths.length - SHOWN));
    const items = paths.slice(first, first + SHOWN).map((path) => this.#item(path, drafts.includes(path)));
    const hidden = paths.length - items.length;
    const more = hidden ? [element("li", { className: "hint" }, `${count(hidden, "more take")}: filter by name, or step on.`)] : [];
    list.replaceChildren(...items, ...more);
    const shown = list.querySelector("[aria-current=true]");
    if (shown) list.scrollTop = clamp(list.scrollTop, shown.offsetTop + 2 * shown.offsetHeight - list.clientHeight, shown.offsetTop);
  }

  #item(path, hasDraft) {
    const state = hasDraft ? "draft" : (this.#states.get(path) ?? "open");
    const [sign, title] = STATES[state];
    const mark = element("span", { className: `state ${state}`, role: "img", ariaLabel: title, title }, sign);
    const properties = { type: "button", ariaCurrent: path === this.current, onclick: () => this.onOpen(path) };
    return element("li", {}, element("button", properties, mark, name(path)));
  }
}
