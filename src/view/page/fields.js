// The columns of the table of functions: the report's, or the diff's.
import { element, gauged } from "./dom.js";
import {
  callsText,
  count,
  doubtMark,
  duration,
  formatOf,
  percent,
  relativeChange,
  signed,
} from "./words.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Field
 * @property {string} key what the URL calls it
 * @property {string} heading
 * @property {(row: number) => number} value what it sorts by
 * @property {(row: number) => Child} cell
 */

/**
 * @param {string} key @param {string} heading @param {(row: number) => number} value
 * @param {(value: number, row: number) => Child} show
 * @returns {Field}
 */
function field(key, heading, value, show) {
  return { key, heading, value, cell: (row) => show(value(row), row) };
}

/** A figure beside its share. @param {string} text @param {number} part @param {number} whole */
export function withShare(text, part, whole, mark = "") {
  return element(
    "span",
    { class: "pair" },
    text,
    gauged(mark + percent(part, whole), part / whole),
  );
}

/** @param {Profile} profile @param {View} view @param {Metric} metric */
export function costFields({ run, functions: rows }, { functions: { self, total }, all }, metric) {
  const byCpu = ["cpu", "waiting", "calls"].includes(metric.key);
  const key = byCpu ? "cpu" : metric.key;
  const format = byCpu ? duration : formatOf(metric);
  const where = byCpu ? "" : `, ${metric.label.toLowerCase()}`;
  /** @param {number} row */
  const mark = (row) => {
    if (!["cpu", "self"].includes(key)) return "";
    return rows[row].frameless && !self.self[row] ? "^" : doubtMark(run, self[key][row]);
  };
  /** @param {number} ns */
  const unlessZero = (ns) => ns > 0 && duration(ns);
  const fields = [
    field(
      "self",
      `Self${where}`,
      (row) => self[key][row],
      (value, row) => withShare(format(value), value, all[key], mark(row)),
    ),
    field(
      "total",
      `Total${where}`,
      (row) => total[key][row],
      (value) => withShare(format(value), value, all[key]),
    ),
  ];
  if (run.leaves_only) fields.pop();
  if (byCpu && run.waiting_matters)
    fields.push(field("waiting", "Waiting", (row) => self.waiting[row], unlessZero));
  if (self.calls)
    fields.push(
      field(
        "calls",
        "Calls",
        (row) => self.calls[row],
        (calls, row) => callsText(rows[row], calls),
      ),
    );
  if (self.calls && byCpu) {
    const perCall = (/** @type {number} */ row) =>
      self.calls[row] && self.cpu[row] / self.calls[row];
    fields.push(field("per-call", "Self/call", perCall, unlessZero));
  }
  return fields;
}

/** @param {Profile} profile @param {View} view @param {Metric} metric */
export function changeFields({ functions: rows, metrics }, { functions: { self } }, metric) {
  const time = metrics[0].key;
  /** @param {string} key @param {string} noun @param {(value: number) => string} format */
  function sides(key, noun, format) {
    const [before, after] = [self[`old_${key}`], self[key]];
    /** @param {number} row */
    const change = (row) => {
      const moved = after[row] - before[row];
      const real = moved && (key !== time || rows[row].blamed);
      const tint = !real ? "noise" : moved > 0 ? "up" : "down";
      return element(
        "span",
        { class: "pair" },
        element("span", { class: tint }, signed(moved, format)),
        key !== "calls" &&
          element("small", {}, real ? relativeChange(before[row], after[row]) : ""),
      );
    };
    /** @param {number} row */
    const known = (row) => key !== "calls" || !rows[row].uncounted;
    /** @param {number} value @param {number} row */
    const side = (value, row) => known(row) && format(value);
    const size = (/** @type {number} */ row) =>
      known(row) ? Math.abs(after[row] - before[row]) : 0;
    return [
      field(key, `Δ ${noun}`, size, (_, row) => known(row) && change(row)),
      field(`old-${key}`, `Old ${noun}`, (row) => before[row], side),
      field(`new-${key}`, `New ${noun}`, (row) => after[row], side),
    ];
  }
  const byTime = [time, "calls"].includes(metric.key);
  const fields = byTime
    ? sides(time, "self", duration)
    : sides(metric.key, metric.label.toLowerCase(), formatOf(metric));
  if (self.calls) fields.push(...sides("calls", "calls", count));
  /** @param {number} _ @param {number} row */
  const why = (_, row) =>
    element("span", { class: rows[row].blamed ? "why" : "why noise" }, rows[row].why);
  if (byTime) fields.push(field("why", "Why", (row) => Number(rows[row].blamed), why));
  return fields;
}
