import { listen } from "./api.js";
import { byId, reporting } from "./dom.js";
import "./examples.js";
import { backToNow, receive, resetLive } from "./live.js";
import { showModel } from "./model.js";
import { hidePlan, useZones } from "./plan.js";
import { enterRecordings } from "./recordings.js";

let server = null;

async function showView() {
  if (!server) return;
  const isLive = Boolean(server.source) && location.hash !== "#recordings";
  const isWall = isLive && location.hash === "#wall";
  document.querySelector("nav").hidden = !server.source;
  for (const id of ["live-view", "recent-panel", "wall"]) byId(id).hidden = !isLive;
  for (const id of ["takes-panel", "recordings-view", "events-panel"]) byId(id).hidden = isLive;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = (link.hash === "#live") === isLive;
  }
  document.body.classList.toggle("wall", isWall);
  byId("wall").textContent = isWall ? "Leave wall view" : "Wall view";
  // Whoever passes a wall screen may touch it, which must not stop it.
  byId("live-chart").inert = byId("recent").inert = isWall;
  hidePlan();
  backToNow();
  if (!isLive) await enterRecordings(server.folder);
}

/** The server says what it is whenever it is reached, and after each change to its model. */
function takeState(state) {
  const isAnother = state.model.run !== server?.model.run;
  server = state;
  useZones(state.zones);
  showModel(state.model);
  if (isAnother) reporting(showView)();
}

byId("wall").onclick = () => {
  const entering = location.hash !== "#wall";
  location.hash = entering ? "#wall" : "#live";
  if (entering) document.documentElement.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
};
addEventListener("hashchange", reporting(showView));
listen({
  onOpen: resetLive,
  onMessages(messages) {
    messages.filter(({ type }) => type === "state").forEach(takeState);
    receive(messages);
  },
  onClose: (text) => receive([{ type: "closed", text }]),
});
