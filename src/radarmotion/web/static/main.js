import { call } from "./api.js";
import { byId, reporting } from "./dom.js";
import { listRecordings } from "./editor.js";
import { redraw, startLive } from "./live.js";
import { dropMark, showModel } from "./teach.js";

async function showView(hasStream) {
  const isLive = hasStream && location.hash !== "#recordings";
  dropMark();
  for (const id of ["live-view", "recent-panel", "wall"]) byId(id).hidden = !isLive;
  for (const id of ["recordings-view", "events-panel"]) byId(id).hidden = isLive;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = (link.hash === "#live") === isLive;
  }
  document.body.classList.toggle("wall", isLive && location.hash === "#wall");
  byId("wall").textContent = location.hash === "#wall" ? "Leave wall view" : "Wall view";
  if (isLive) redraw();
  else await listRecordings();
}

byId("wall").onclick = () => {
  const entering = location.hash !== "#wall";
  location.hash = entering ? "#wall" : "#live";
  if (entering) document.documentElement.requestFullscreen?.();
  else if (document.fullscreenElement) document.exitFullscreen();
};

reporting(async () => {
  const { model, source } = await call("GET", "state");
  showModel(model);
  document.querySelector("nav").hidden = !source;
  if (source) startLive(source);
  else byId("status").textContent = "No radar connected";
  addEventListener("hashchange", reporting(() => showView(Boolean(source))));
  await showView(Boolean(source));
})();
