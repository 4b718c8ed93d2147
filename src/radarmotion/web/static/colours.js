// A label's colour follows from its letters and the model alone, so that every screen agrees.

const PALETTE = [
  "#6cc5ff", "#ffb35c", "#7fe0a8", "#f993c8", "#c3a6ff", "#f2e16b",
  "#5fded9", "#ff9582", "#b4dd6a", "#9db1ff", "#e3bf9a", "#e79bf5",
];
const GREY = "#b6bdcc";

const groups = { model: [], take: [] };
let places = new Map();

function favourite(label) {
  return [...label].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 65521, 7) % PALETTE.length;
}

/** Keep these labels' colours apart. The model's choose first, in the order given. */
export function reserveColours(group, labels) {
  groups[group] = labels;
  places = new Map();
  const taken = new Set();
  for (const label of new Set([...groups.model, ...groups.take])) {
    if (taken.size === PALETTE.length) taken.clear();
    let place = favourite(label);
    while (taken.has(place)) place = (place + 1) % PALETTE.length;
    taken.add(place);
    places.set(label, place);
  }
}

export const isNoClass = (label) => ["unknown", "(background)"].includes(label);
export const colourOf = (label) => (isNoClass(label) ? GREY : PALETTE[places.get(label) ?? favourite(label)]);

export function tint(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}
