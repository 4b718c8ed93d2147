const RETRY_MS = 1500;
const SILENCE_MS = 8000;

/** The server's answer. A failure is an Error with its message, and its `status` if it answered. */
export async function call(method, route, values = {}) {
  const request =
    method === "GET"
      ? new Request(`api/${route}?${new URLSearchParams(values)}`)
      : new Request(`api/${route}`, {
          method,
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify(values),
        });
  const response = await fetch(request).catch(() => {
    throw new Error("The server does not answer. Start `radarmotion serve` again, then retry.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const error = new Error(answer.error ?? `The server failed (${response.status}).`);
  throw Object.assign(error, { status: response.status });
}

/** As `call`, but a failure is the answer's `error`. */
export const attempt = (...request) => call(...request).catch((error) => ({ error }));

/** Listen to the server, and connect again whenever it breaks or falls silent. */
export function listen({ onOpen, onMessages, onClose }) {
  const socket = new WebSocket(new URL("api/live", location.href.replace(/^http/, "ws")));
  let watchdog;
  const retry = async () => {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    onClose("The server does not answer. Trying again.");
    // A socket cannot tell why it was refused, as after a restart with a new token. Browsers also
    // hold a socket back for longer each time that it fails.
    for (let error = true; error; ) {
      await new Promise((later) => setTimeout(later, RETRY_MS));
      ({ error } = await attempt("GET", "state"));
      if (error?.status) onClose(error.message);
    }
    listen({ onOpen, onMessages, onClose });
  };
  socket.onopen = onOpen;
  socket.onclose = retry;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(retry, SILENCE_MS);
    onMessages(JSON.parse(data));
  };
}
