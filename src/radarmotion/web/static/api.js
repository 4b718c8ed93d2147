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
  if (!response.ok) throw new Error(answer.error ?? `The server failed (${response.status}).`);
  return answer;
}

/** Listen to the live stream, and connect again whenever it breaks or falls silent. */
export function listen({ onOpen, onMessages, onClose }) {
  const SILENCE_MS = 8000;
  const socket = new WebSocket(new URL("api/live", location.href.replace(/^http/, "ws")));
  let watchdog;
  const retry = () => {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    onClose();
    setTimeout(listen, 1500, { onOpen, onMessages, onClose });
  };
  socket.onopen = onOpen;
  socket.onclose = retry;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(retry, SILENCE_MS);
    onMessages(JSON.parse(data));
  };
}
