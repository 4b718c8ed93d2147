// Users' text enters the page only as text nodes and form values, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const PALETTE = [
  "#6cc5ff", "#ffb35c", "#7fe0a8", "#f993c8", "#c3a6ff", "#f2e16b",
  "#5fded9", "#ff9582", "#b4dd6a", "#9db1ff", "#e3bf9a", "#e79bf5",
];
const colours = new Map([["unknown", "#b6bdcc"]]);

export function colourOf(label) {
  if (!colours.has(label)) colours.set(label, PALETTE[(colours.size - 1) % PALETTE.length]);
  return colours.get(label);
}

export function tint(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

export const dot = () => element("span", { className: "dot" });
export const name = (label) => element("span", { className: "name", title: label }, label);
export const detail = (text) => element("span", { className: "detail" }, text);

export function removeButton(description, onclick) {
  return element("button", { className: "remove", ariaLabel: description, onclick }, "×");
}

let noticeTimer;

const dismiss = () => (byId("notice").hidden = true);
for (const type of ["pointerdown", "hashchange"]) addEventListener(type, dismiss, { capture: true });

/** Show a message. An error stays until the next click anywhere, or a change of view. */
export function notify(text, isError = false) {
  const notice = byId("notice");
  Object.assign(notice, { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(noticeTimer);
  if (!isError) noticeTimer = setTimeout(dismiss, 5000);
}

/** An event handler whose failure is shown to the user. */
export function reporting(action) {
  return async (...args) => {
    try {
      await action(...args);
    } catch (error) {
      notify(error.message, true);
    }
  };
}

/** Follow one pointer from its press until it is lifted or the browser takes it for scrolling. */
export function drag(press, move, end) {
  const listening = new AbortController();
  const on = (type, handler) =>
    addEventListener(type, (event) => event.pointerId === press.pointerId && handler(event), {
      signal: listening.signal,
    });
  on("pointermove", move);
  for (const type of ["pointerup", "pointercancel"]) {
    on(type, () => {
      listening.abort();
      end(type === "pointerup");
    });
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
