// The latest live events, each of which can be marked right or wrong.

import { colourOf, tint } from "./colours.js";
import { byId, detail, dot, element, name, notify, reporting, signButton } from "./dom.js";
import { titleOf, trackName } from "./lanes.js";
import { change, model, modelEvents } from "./model.js";

const KEPT_EVENTS = 200;
const AIMING_MS = 1000;
const list = byId("recent");
let waiting = [];
let aimedAt = -Infinity;

function verdictButton(event, isRight) {
  const judge = reporting(async () => {
    await change("verdict", { name: event.name, is_right: isRight });
    notify(isRight ? `Kept as an example of “${event.label}”.` : `Motion like this is no longer “${event.label}”.`);
  });
  const button = isRight ? signButton("✓", "Right", judge) : signButton("✗", "Wrong", judge);
  button.classList.add(isRight ? "right" : "wrong");
  return button;
}

function refresh(item) {
  const verdict = model.taught[item.event.name];
  for (const button of item.querySelectorAll(".sign")) {
    button.ariaPressed = Boolean(verdict) && button.matches(".wrong") === (verdict === "unknown");
  }
  return tint(item, colourOf(item.event.label));
}

/** A list that moved while the pointer is on its way would have the wrong event marked. */
function showWaiting() {
  if (performance.now() - aimedAt < AIMING_MS) return void setTimeout(showWaiting, AIMING_MS / 4);
  for (const item of waiting.splice(0)) list.prepend(refresh(item));
  while (list.children[KEPT_EVENTS]) list.lastChild.remove();
}

/** `onShow` gets the event when its name is pressed. */
export function addRecent(event, onShow) {
  const clock = new Date(event.start_time).toLocaleTimeString([], { hour12: false });
  const about = [clock, event.track && trackName(event.track), event.zone, event.several_people && "several people"];
  const opener = element("button", { type: "button", title: "Show it", onclick: () => onShow(event) });
  opener.append(name(titleOf(event.label)), detail(about.filter(Boolean).join(" · ")));
  const verdicts = event.label === "unknown" ? [] : [verdictButton(event, true), verdictButton(event, false)];
  waiting.push(element("li", { event }, dot(), opener, ...verdicts));
  showWaiting();
}

export function clearRecent() {
  waiting = [];
  list.replaceChildren();
}

list.onpointermove = () => (aimedAt = performance.now());
modelEvents.addEventListener("change", () => [...list.children].forEach(refresh));
