// Events as bars over time, in a lane for each track. A name too long for its bar stands below it.

import { colourOf, tint } from "./colours.js";
import { element, name } from "./dom.js";

const CAPTION_ROWS = 2;
const ruler = document.createElement("canvas").getContext("2d");

export const titleOf = (label) => (label === "unknown" ? "unrecognised" : label);
export const trackName = (track) => `Track ${track}`;

export class Lanes {
  root = element("div", { className: "lanes" });
  /** Called with a lane's track when its number is pressed, and with null when it is pressed again. */
  onChoose = () => {};

  /** `place` puts a node over a stretch and gives its left and width as shares. */
  constructor(place) {
    this.place = place;
  }

  /** `decorate` may add to each event's bar. */
  draw(events, { tracks, chosenTrack, decorate }) {
    const width = this.root.clientWidth;
    const style = getComputedStyle(this.root);
    ruler.font = `600 ${style.fontSize} ${style.fontFamily}`;
    const sizes = { width, em: parseFloat(style.fontSize) };
    const lanes = tracks.map((track) => {
      const lane = element("div", { className: "lane" });
      lane.dataset.track = track;
      const rowEnds = Array(CAPTION_ROWS).fill(-Infinity);
      const own = events.filter((event) => event.kind === "gap" || (event.track ?? 0) === track);
      for (const event of own.sort((a, b) => a.start_s - b.start_s)) {
        decorate?.(lane.appendChild(this.#bar(event, rowEnds, sizes)), event);
      }
      if (tracks.length > 1) lane.append(this.#heading(track, track === chosenTrack));
      return lane;
    });
    this.root.replaceChildren(...lanes);
  }

  #heading(track, isChosen) {
    const heading = element("button", { type: "button", className: "track", ariaLabel: trackName(track), ariaPressed: isChosen }, `${track}`);
    // A live lane is drawn anew between the press and the release, so a click would never come.
    heading.onpointerdown = () => this.onChoose(isChosen ? null : track);
    heading.onclick = ({ detail: clicks }) => clicks || heading.onpointerdown();
    return heading;
  }

  #bar(event, rowEnds, { width, em }) {
    const caption = name(event.isEarly ? "…" : titleOf(event.label));
    const bar = element("div", { className: `event ${event.kind ?? ""}`, title: caption.title }, caption);
    const [left, length] = this.place(bar, event).map((share) => share * width);
    const needed = ruler.measureText(caption.textContent).width;
    if (needed + 1.5 * em > length) {
      const from = Math.max(0, Math.min(left, width - needed));
      const row = rowEnds.findIndex((end) => end <= from);
      caption.className = "name below";
      caption.hidden = row < 0;
      caption.style.left = `${from - left}px`;
      caption.style.setProperty("--row", row);
      if (row >= 0) rowEnds[row] = from + needed + 0.6 * em;
    }
    return event.kind === "gap" ? bar : tint(bar, colourOf(event.label));
  }
}
