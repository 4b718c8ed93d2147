// The list of a take's events, in which names and times are typed.

import { colourOf, tint } from "./colours.js";
import { byId, detail, dot, element, parseSeconds, reporting, signButton } from "./dom.js";
import { trackName } from "./lanes.js";

const list = byId("events");
const FIELDS = { label: "Label", start_s: "Start", end_s: "End" };
const textOf = (event, key) => (key === "label" ? event.label : event[key].toFixed(2));

export class Rows {
  #labels;

  /** `onEdit` follows each confirmed field, and `onRemove` gets the event whose × was pressed. */
  constructor({ onEdit, onRemove }) {
    Object.assign(this, { onEdit, onRemove });
    const confirm = reporting(({ target }) => this.#confirm(target));
    // No `change` comes for text that a reload put back.
    for (const type of ["change", "focusout"]) list.addEventListener(type, confirm);
    list.onkeydown = ({ key, target }) => {
      if (!target.name || !["Enter", "Escape"].includes(key)) return;
      if (key === "Escape") target.value = textOf(this.#eventOf(target), target.name);
      confirm({ target });
      target.blur();
    };
  }

  /** What has been typed but not confirmed, or null. */
  get typing() {
    const field = document.activeElement;
    if (!this.#isTyped(field)) return null;
    return { row: [...list.children].indexOf(field.closest("li")), name: field.name, value: field.value };
  }

  set typing({ row, name, value }) {
    Object.assign(list.children[row].querySelector(`[name=${name}]`), { value }).focus();
  }

  /** Take over what is being typed. Throws if it cannot be. */
  confirm() {
    this.#confirm(document.activeElement);
  }

  draw(labels) {
    const showsTracks = labels?.events.some(({ track }) => track);
    this.#labels = null;
    list.style.setProperty("--digits", labels?.duration_s.toFixed(2).length ?? 0);
    list.replaceChildren(...(labels?.events ?? []).map((event) => this.#row(event, showsTracks)));
    this.#labels = labels;
  }

  /** Show the events' values in the rows that are there, which keeps the keyboard's focus. */
  refresh(chosen) {
    for (const item of list.children) {
      tint(item, colourOf(item.event.label)).classList.toggle("chosen", item.event === chosen);
      item.style.setProperty("--letters", item.event.label.length);
      for (const field of item.querySelectorAll("input")) {
        const text = textOf(item.event, field.name);
        if (field.defaultValue !== text) field.value = field.defaultValue = text;
      }
    }
  }

  revealChosen() {
    const item = list.querySelector(".chosen");
    if (item) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  }

  #row(event, showsTracks) {
    const fields = Object.entries(FIELDS).map(([name, ariaLabel]) => {
      const kind = name === "label" ? { className: "name", maxLength: 100 } : { className: "time", inputMode: "decimal" };
      return element("input", { name, ariaLabel, autocomplete: "off", ...kind });
    });
    fields[0].setAttribute("list", "known");
    const track = showsTracks ? [Object.assign(detail(`${event.track}`), { title: trackName(event.track) })] : [];
    const remove = signButton("×", "Delete event", () => this.onRemove(event));
    const times = element("span", { className: "times" }, ...fields.slice(1), remove);
    return element("li", { event }, dot(), ...track, fields[0], times);
  }

  #eventOf(field) {
    return field.closest("li").event;
  }

  #isTyped(field) {
    return Boolean(this.#labels && list.contains(field) && field.name && field.value !== field.defaultValue);
  }

  #confirm(field) {
    if (!this.#isTyped(field)) return;
    const [event, key, text] = [this.#eventOf(field), field.name, field.value.trim()];
    field.value = field.defaultValue;
    try {
      if (key === "label") this.#labels.rename(event, text);
      else this.#move(event, key, parseSeconds(text));
    } finally {
      this.onEdit(event, key);
    }
  }

  #move(event, edge, time_s) {
    const [low_s, high_s] = this.#labels.reach(event, edge);
    if (time_s < low_s - 0.005 || time_s > high_s + 0.005) {
      const between = `from ${low_s.toFixed(2)} to ${high_s.toFixed(2)} s`;
      throw new Error(`The ${FIELDS[edge].toLowerCase()} of “${event.label}” can be ${between}, but not ${time_s} s.`);
    }
    this.#labels.remember();
    this.#labels.moveEdge(event, edge, time_s);
  }
}
