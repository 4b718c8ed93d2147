// Keys for labelling with no mouse. Plain letters count only where nothing is being typed.

import { byId, reporting } from "./dom.js";

const PLAIN = {
  n: "next", p: "previous", t: "nextToDo", s: "save", u: "undo", a: "add",
  arrowright: "later", arrowleft: "earlier", enter: "rename", delete: "remove", backspace: "remove",
};
const WITH_CONTROL = { s: "save", z: "undo", enter: "saveAndNext" };
const ANYWHERE = { pagedown: "next", pageup: "previous" };

function commandOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const [name, isTyping] = [key?.toLowerCase(), target.matches("input:not([type=range])")];
  if (altKey || shiftKey) return null;
  if (ctrlKey || metaKey) return isTyping && name === "z" ? null : WITH_CONTROL[name];
  const isTaken = name === "enter" ? target.matches("a, button") : name?.startsWith("arrow") && target.matches("input");
  return ANYWHERE[name] ?? (isTyping || isTaken ? null : PLAIN[name]);
}

export function bindKeys(commands) {
  addEventListener("keydown", (press) => {
    const command = commands[commandOf(press)];
    if (!command || byId("recordings-view").hidden || byId("class").open) return;
    press.preventDefault();
    reporting(command)();
  });
}
