// The room from above: the radar at the bottom, its zones, and where each track is or went.

import { ticks } from "./chart.js";
import { colourOf } from "./colours.js";
import { byId } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [300, 170, 12];
const MIN_REACH_M = 4;

let zones = [];
export const useZones = (named) => (zones = named);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** Each of `people` has a `track`, a `trail` of [x, y] in metres that ends where it is, and a `label`. */
export function showPlan(people) {
  const isPlain = !zones.length && people.length < 2 && people.every(({ trail }) => trail.every(([x]) => !x));
  // Once there, it stays: a panel that came and went would move the list under the pointer.
  if (isPlain && byId("plan-panel").hidden) return;
  byId("plan-panel").hidden = false;
  const corners = zones.flatMap(({ x_m, y_m }) => [0, 1].map((i) => [x_m[i], y_m[i]]));
  const places = [...corners, ...people.flatMap(({ trail }) => trail)];
  const aspect = (HEIGHT - 2 * MARGIN) / (WIDTH / 2 - MARGIN);
  const reach_m = Math.ceil(places.reduce((most, [x, y]) => Math.max(most, Math.abs(x) * aspect, y), MIN_REACH_M));
  const scale = (HEIGHT - 2 * MARGIN) / reach_m;
  const at = (x, y) => [WIDTH / 2 + x * scale, HEIGHT - MARGIN - y * scale];
  const [radarX, radarY] = at(0, 0);

  const rings = ticks(0.1, reach_m, 4).flatMap((metres) => [
    shape("circle", { class: "ring", cx: radarX, cy: radarY, r: metres * scale }),
    shape("text", { class: "metres", x: radarX + metres * scale, y: HEIGHT - 2 }, `${metres} m`),
  ]);
  const areas = zones.map(({ name, x_m, y_m }) => {
    const [[left, top], [right, bottom]] = [at(x_m[0], y_m[1]), at(x_m[1], y_m[0])];
    const box = shape("rect", { x: left, y: top, width: right - left, height: bottom - top });
    return shape("g", { class: "zone" }, box, shape("text", { x: Math.max(left, 0) + 3, y: Math.max(top, 0) + 11 }, name));
  });
  const marks = people.filter(({ trail }) => trail.length).map(({ track, trail, label }) => {
    const [cx, cy] = at(...trail.at(-1));
    const path = shape("polyline", { points: trail.map((place) => at(...place)).join(" ") });
    const head = shape("circle", { cx, cy, r: 8, fill: colourOf(label ?? "unknown") });
    return shape("g", { class: "person" }, path, head, shape("text", { x: cx, y: cy + 4 }, `${track}`));
  });
  const radar = shape("path", { class: "radar", d: `M${radarX - 7} ${radarY + 7}h14l-7 -10z` });
  byId("plan").setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  byId("plan").replaceChildren(...rings, ...areas, radar, ...marks);
}

export const hidePlan = () => (byId("plan-panel").hidden = true);
