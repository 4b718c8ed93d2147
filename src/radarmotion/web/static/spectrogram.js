// Columns of shades over time, and their picture. Shade 0 is missing; 1 is the noise floor.

const STOPS = [
  [4, 4, 14], [28, 16, 68], [79, 18, 123], [129, 37, 129], [181, 54, 122],
  [229, 80, 100], [251, 135, 97], [254, 194, 135], [252, 253, 191],
];
const MISSING = [20, 24, 34];
const LEAST_CONTRAST = 80;
const STILL_SHARE = 0.03;

const pixel = (rgb) => new Uint32Array(Uint8Array.of(...rgb, 255).buffer)[0];

function palette(brightest) {
  return Uint32Array.from({ length: 256 }, (_, shade) => {
    if (shade === 0) return pixel(MISSING);
    const place = Math.min((shade - 1) / brightest, 0.999) * (STOPS.length - 1);
    const [low, high] = STOPS.slice(Math.floor(place));
    return pixel(low.map((value, i) => value + (high[i] - value) * (place % 1)));
  });
}

/** Walls echo far more strongly than a person, so what stands still must not set the contrast. */
function movingBins({ bins, axis }) {
  const zero = axis?.name === "velocity" ? axis.low / (axis.low - axis.high) : Infinity;
  return Array.from({ length: bins }, (_, bin) => Math.abs((bin + 0.5) / bins - zero) > STILL_SHARE);
}

export class Spectrogram {
  #columns = new Map();
  #brightest = LEAST_CONTRAST;
  scale = null;

  add({ shades, start_s, ...scale }) {
    this.scale = scale;
    const letters = atob(shades);
    const bytes = new Uint8Array(letters.length);
    // A plain loop: a callback for each byte of a long take takes seconds.
    let brightest = LEAST_CONTRAST;
    const isMoving = movingBins(scale);
    for (let at = 0; at < bytes.length; at++) {
      bytes[at] = letters.charCodeAt(at);
      if (bytes[at] > brightest && isMoving[at % scale.bins]) brightest = bytes[at];
    }
    let step = Math.round(start_s / scale.step_s);
    for (let at = 0; at < bytes.length; at += scale.bins) {
      this.#columns.set(step++, bytes.subarray(at, at + scale.bins));
    }
    // The contrast follows the strongest echo, and recovers slowly when that is gone.
    const faded = this.#brightest * 0.99 ** ((bytes.length / scale.bins) * scale.step_s);
    this.#brightest = Math.max(faded, brightest);
    return step * scale.step_s;
  }

  forgetBefore(time_s) {
    for (const step of this.#columns.keys()) {
      if (step * this.scale.step_s >= time_s) break;
      this.#columns.delete(step);
    }
  }

  paint(canvas, start_s, end_s) {
    const { bins, step_s } = this.scale ?? { bins: 1, step_s: end_s - start_s };
    const steps = (end_s - start_s) / step_s;
    const width = Math.max(1, Math.round(Math.min(steps, 2000)));
    const shades = new Uint8Array(width * bins);
    // Where steps outnumber pixels, the strongest one shows, so that no short motion vanishes.
    for (let x = 0; x < width; x++) {
      const first = Math.round(start_s / step_s + (x * steps) / width);
      const stop = Math.max(first + 1, Math.round(start_s / step_s + ((x + 1) * steps) / width));
      for (let step = first; step < stop; step++) {
        const column = this.#columns.get(step);
        for (let y = 0; column && y < bins; y++) {
          if (column[y] > shades[y * width + x]) shades[y * width + x] = column[y];
        }
      }
    }
    const colours = palette(this.#brightest);
    const image = new ImageData(width, bins);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = colours[shades[i]];
    if (canvas.width !== width || canvas.height !== bins) Object.assign(canvas, { width, height: bins });
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
}
