// Figures and names as people read them.

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];
const GROUPED = new Intl.NumberFormat("en-US");

/** Three significant digits. @param {number} ns */
export function duration(ns) {
  const rounded = Number(ns.toPrecision(3));
  const unit = TIME_UNITS.find(([size]) => Math.abs(rounded) >= size);
  if (!unit) return `${rounded} ns`;
  const scaled = rounded / unit[0];
  return `${Math.abs(scaled) < 1000 ? scaled.toPrecision(3) : count(Math.round(ns / 1e9))} ${unit[1]}`;
}

/** Every digit. Integers beyond 2^53 arrive as strings. @param {number | string} value */
export function count(value) {
  return GROUPED.format(typeof value === "string" ? BigInt(value) : value);
}

/** @param {number} amount @param {string} noun */
export function counted(amount, noun) {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (share >= 99.95 && share < 100) return ">99.9%";
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {number} change @param {(value: number) => string} format */
export function signed(change, format) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));
}

/** @param {number} before @param {number} after */
export function relativeChange(before, after) {
  if (!before) return after ? "new" : "0.0%";
  return signed(after - before, (size) => percent(size, before));
}

/** Three significant digits. @param {number} size */
export function bytes(size) {
  const rounded = Number(size.toPrecision(3));
  const power = Math.floor((rounded.toFixed(0).length - 1) / 3);
  const unit = ["B", "kB", "MB", "GB", "TB", "PB", "EB"][power];
  return `${power ? (rounded / 1000 ** power).toPrecision(3) : size} ${unit}`;
}

/** @param {Metric} metric @returns {(value: number) => string} */
export function formatOf({ unit }) {
  return { nanoseconds: duration, bytes, count }[unit];
}

/** As the report writes it: blank where nothing counted, and marked where some calls were not. @param {FunctionRow} row @param {number} calls */
export function callsText(row, calls) {
  return !calls && row.uncounted ? "" : row.calls_mark + count(calls);
}

/** The report's mark for a figure that rests on few samples. @param {Run} run @param {number} ns on a CPU */
export function doubtMark(run, ns) {
  return ns < run.least_sure_ns ? "~" : "";
}
