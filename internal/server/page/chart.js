const width = 600;
const height = 100;
const windowMillis = 10 * 60 * 1000;
const leastSpanMillis = 30 * 1000;

/** A line of the last ten minutes. The daemon keeps no history, so it starts when the page opens. */
export class Chart {
  /** @type {{at: number, value: ?number}[]} */
  #samples = [];
  #figure;
  #format;

  /**
   * @param {Element} figure
   * @param {(value: number) => string} format
   */
  constructor(figure, format) {
    this.#figure = figure;
    this.#format = format;
  }

  /**
   * @param {number} at milliseconds
   * @param {?number} value null leaves a gap
   */
  add(at, value) {
    this.#samples = [...this.#samples.filter((sample) => at - sample.at < windowMillis), { at, value }];
    const span = Math.max(at - this.#samples[0].at, leastSpanMillis);
    const peak = Math.max(...this.#samples.map((sample) => sample.value ?? 0));
    let line = "";
    let drawing = false;
    for (const sample of this.#samples) {
      if (sample.value !== null) {
        const x = width * (1 - (at - sample.at) / span);
        const y = height * (1 - sample.value / (peak || 1));
        line += `${drawing ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}h0`;
      }
      drawing = sample.value !== null;
    }
    this.#figure.querySelector("path").setAttribute("d", line);
    this.#figure.querySelector("strong").textContent = value === null ? "unknown" : this.#format(value);
    this.#figure.querySelector("small").textContent = `peak ${this.#format(peak)} in the last ${duration(span / 1000)}`;
  }
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)} h`;
  if (seconds >= 120) return `${Math.round(seconds / 60)} min`;
  return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
}

/** @param {number} value */
export function count(value) {
  return Math.round(value).toLocaleString("en-US");
}
