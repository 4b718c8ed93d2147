// Users' text enters the page only as text nodes and form values, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setText(node, text) {
  // Screen readers announce every write, even of the same text.
  if (node.textContent !== text) node.textContent = text;
}

export const dot = () => element("span", { className: "dot" });
export const name = (label) => element("span", { className: "name", title: label }, label);
export const detail = (text) => element("span", { className: "detail" }, text);

export function signButton(sign, description, onclick) {
  return element("button", { type: "button", className: "sign", ariaLabel: description, title: description, onclick }, sign);
}

let noticeTimer;

const dismiss = () => byId("notice").togglePopover(false);
for (const type of ["pointerdown", "hashchange"]) addEventListener(type, dismiss, { capture: true });

/** Show a message. An error stays until the next click anywhere, or a change of view. */
export function notify(text, isError = false) {
  dismiss();
  Object.assign(byId("notice"), { textContent: text, className: isError ? "error" : "" }).showPopover();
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

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Seconds as typed, with a decimal point or comma. */
export function parseSeconds(text) {
  const [, number] = text.match(/^\s*(\d+[.,]?\d*|[.,]\d+)\s*s?\s*$/) ?? [];
  if (!number) throw new Error(`Expected seconds, such as 4.5, but found “${text}”.`);
  return Number(number.replace(",", "."));
}
