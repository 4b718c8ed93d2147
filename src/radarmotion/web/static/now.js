// What is going on at this moment: the state of the stream, and the current motion.

import { colourOf, tint } from "./colours.js";
import { byId, setText } from "./dom.js";
import { model } from "./model.js";

/** Shrink the current motion's name until all of it shows. */
function showCurrent(text) {
  const [box, letters] = [byId("current"), byId("current").firstChild];
  setText(letters, text);
  const size = parseFloat(letters.style.fontSize) || 1;
  letters.style.fontSize = `${Math.min(1, Math.floor((49 * size * box.clientWidth) / letters.offsetWidth) / 50)}em`;
}

new ResizeObserver(([{ target }]) => target.clientWidth && showCurrent(target.textContent)).observe(byId("current"));

export function showStatus({ source, fault, warning, hasSignal, losses }) {
  const receiving = losses.length ? ["poor", `Receiving; ${losses.join(", ")}`] : ["good", "Receiving"];
  const calm = hasSignal ? receiving : ["", source ? "Waiting for the radar" : "No radar connected"];
  const [health, status] = fault ? ["dead", fault.title] : warning ? ["poor", warning.text] : calm;
  byId("status").dataset.health = health;
  byId("status").title = fault?.text ?? "";
  setText(byId("status"), status);
}

/** `held` says why the chart stands still, if it does. */
export function showNow({ source, fault, hasSignal, present, endedUnknown }, held) {
  setText(byId("source"), `Now · ${source}`);
  const motions = present.flatMap(({ current }) => current ?? []);
  const named = motions.filter(({ label }) => label !== "unknown");
  const calm = hasSignal ? (model.classes.length ? "No motion" : "Nothing taught yet") : "Waiting";
  const isUntaught = motions.length ? motions.some(({ isEarly }) => !isEarly) : endedUnknown;
  const unnamed = isUntaught ? "Unrecognised" : motions.length ? "Moving…" : calm;
  const text = named.map(({ label }) => label).join(" · ") || unnamed;
  byId("confidence").hidden = named.length !== 1;
  byId("confidence").querySelector("output").value = `${Math.round(100 * (named[0]?.score ?? 0))}%`;
  byId("confidence").querySelector("meter").value = named[0]?.score ?? 0;
  showCurrent(fault?.title ?? text);
  tint(byId("live-view"), fault ? "var(--bad)" : motions.length ? colourOf((named[0] ?? motions[0]).label) : "#667089");
  setText(byId("live-hint"), fault?.text ?? (held || "Drag across a motion to teach it or save it. The slider scrolls back."));
  byId("live-hint").classList.toggle("fault", Boolean(fault));
  byId("follow").hidden = !held;
}
