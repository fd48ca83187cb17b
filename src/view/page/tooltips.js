// What a frame of the flame graph says under the pointer.
import { pathTo } from "./frames.js";
import { particulars } from "./names.js";
import { choice } from "./state.js";
import { currentMetric, currentView } from "./view.js";
import { count, doubtMark, duration, formatOf, percent, relativeChange, signed } from "./words.js";

/** @import { Frame } from "./frames.js" */
/** @typedef {[string, string][]} Rows */

/** Of a change in time, only that in the functions which the diff blames. @param {Frame} frame @param {string} key */
export function frameChange(frame, key) {
  return ["self", "cpu"].includes(key)
    ? frame.total("blamed")
    : frame.total(key) - frame.total(`old_${key}`);
}

/** @param {Profile} profile @param {Frame} frame @returns {[string, Rows, string]} */
export function frameTooltip(profile, frame) {
  const { functions } = profile;
  // From the bottom up, every frame holds part of the own cost of the function at the top.
  const origin = choice("direction") === "up" ? pathTo(frame)[0] : undefined;
  const rows = (profile.old ? changeRows : costRows)(profile, frame, origin);
  if (!frame.parent) return ["all", rows, ""];
  const row = functions[frame.callee];
  const label = frame.remark ? `${row.label} (${frame.remark})` : row.label;
  if (!origin || origin === frame) return [label, rows, particulars(row)];
  const title = `${functions[origin.callee].label}, called through ${row.label}`;
  return [title, rows, `The figures are ${functions[origin.callee].label}'s own, on this path.`];
}

/** @param {Profile} profile @param {Frame} frame @param {Frame | undefined} origin */
function costRows(profile, frame, origin) {
  const { all } = currentView(profile);
  const metric = currentMetric(profile);
  /** @param {Metric} shown @param {number} value */
  const text = (shown, value) => {
    const mark = ["cpu", "self"].includes(shown.key) && value ? doubtMark(profile.run, value) : "";
    return `${formatOf(shown)(value)} · ${mark}${percent(value, all[shown.key])}`;
  };
  const first = ["waiting", "calls"].includes(metric.key) ? profile.metrics[0] : metric;
  const where = first.key === "cpu" ? "" : `, ${first.label.toLowerCase()}`;
  const [total, waiting] = [frame.total(first.key), frame.total("waiting")];
  /** @type {Rows} */
  const rows =
    origin || (profile.run.leaves_only && frame.parent)
      ? []
      : [[`Total${where}`, text(first, total)]];
  if (origin || choice("direction") !== "up")
    rows.push([`Self${where}`, text(first, frame.own(first.key))]);
  if (first.key === "self") rows.push(["On CPU", duration(frame.total("cpu"))]);
  if (waiting && profile.run.waiting_matters && ["cpu", "self"].includes(first.key))
    rows.push(["Waiting", `${duration(waiting)} · ${percent(waiting, all.waiting)}`]);
  if (!("calls" in all)) return rows;

  const calls = frame.parent ? frame.own("calls") : 0;
  const mark = profile.functions[(origin ?? frame).callee]?.calls_mark ?? "";
  if (calls) rows.push(["Calls", mark + count(calls)]);
  if (calls && total && first.key === "cpu")
    rows.push([origin ? "Self/call" : "Total/call", duration(total / calls)]);
  if (frame.total("calls") > calls) rows.push(["Calls, with callees", count(frame.total("calls"))]);
  return rows;
}

/** @param {Profile} profile @param {Frame} frame @param {Frame | undefined} origin */
function changeRows(profile, frame, origin) {
  const metric = currentMetric(profile);
  const { key } = metric;
  const format = formatOf(metric);
  const [before, after] = [frame.total(`old_${key}`), frame.total(key)];
  const change = frameChange(frame, key);
  /** @type {Rows} */
  const rows = [[origin ? "Self" : "Total", `${format(before)} → ${format(after)}`]];
  if (change)
    rows.push([
      change === after - before ? "Change" : "Change beyond noise",
      `${signed(change, format)} · ${relativeChange(before, before + change)}`,
    ]);
  if (!frame.parent) return rows;
  if (!origin)
    rows.push(["Self", `${format(frame.own(`old_${key}`))} → ${format(frame.own(key))}`]);
  const { why, uncounted } = profile.functions[(origin ?? frame).callee];
  if (
    key !== "calls" &&
    "calls" in profile.tree.own &&
    !uncounted &&
    (frame.own("old_calls") || frame.own("calls"))
  )
    rows.push(["Calls", `${count(frame.own("old_calls"))} → ${count(frame.own("calls"))}`]);
  if (why) rows.push(["Its own time, on all paths", why]);
  return rows;
}
