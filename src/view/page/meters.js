// The sections for what a profile may hold besides its call tree. Each is absent without data.
import { element, figures, gauged, section, shape, table, withTooltip } from "./dom.js";
import { namedColour } from "./paint.js";
import { count, counted, duration, percent } from "./words.js";

const HISTOGRAM_BARS = 56;
const LONG_TAIL = 10; // times the median

/** @param {string} label @param {HTMLElement} track @param {string} figure */
export function barRow(label, track, figure) {
  const name = element("span", { title: label }, label);
  return element("div", { class: "bar-row" }, name, track, element("span", {}, figure));
}

/** @param {Meters} meters */
export function scopesSection({ scopes }) {
  if (!scopes.length) return null;
  /** @type {number[][]} */
  const children = [[], ...scopes.map(() => [])];
  scopes.forEach(({ parent }, index) => children[parent + 1].push(index));
  const longest = scopes.reduce((most, scope) => Math.max(most, scope.total_ns), 0);
  const rows = [];
  const pending = [[-1, -1]];
  for (let next; (next = pending.pop());) {
    const [index, depth] = next;
    for (const child of children[index + 1].toReversed()) pending.push([child, depth + 1]);
    const scope = scopes[index];
    if (!scope) continue;
    rows.push([
      element("span", { style: `padding-left: ${Math.min(depth, 16) * 16}px` }, scope.name),
      gauged(duration(scope.total_ns), scope.total_ns / longest),
      count(scope.calls),
      duration(scope.max_ns),
      ...[scope.user_ns, scope.system_ns].map((ns) => (scope.phase ? duration(ns) : "–")),
    ]);
  }
  const headings = ["Scope", "Total", "Calls", "Longest", "User", "System"];
  const remark = "User and system time are the whole process's.";
  return section("phases", "Phases", remark, table(headings, rows));
}

/** @param {Meters} meters */
export function countersSection({ counters, gauges }) {
  /** @type {[string, string][]} */
  const tiles = counters.map(([name, value]) => [name, count(value)]);
  for (const [name, last, max] of gauges)
    tiles.push([`${name} (last)`, count(last)], [`${name} (peak)`, count(max)]);
  return tiles.length > 0 && section("counters", "Counters", "", figures(tiles, "tiles small"));
}

/**
 * Groups buckets into bars. Their edges are powers of two apart, as the buckets' are, or some bars
 * would catch more buckets than others.
 * @param {Distribution["buckets"]} buckets @param {boolean} logarithmic
 */
function histogramBars(buckets, logarithmic) {
  const scale = logarithmic ? (/** @type {number} */ value) => Math.log2(value || 0.5) : Number;
  const [top, most] = buckets[buckets.length - 1];
  let width = logarithmic ? 1 / 4 : most + 1 - top;
  while (scale(top) - scale(buckets[0][0]) > width * HISTOGRAM_BARS) width *= 2;
  const place = (/** @type {number} */ value) =>
    Math.floor(scale(value) / width) - Math.floor(scale(buckets[0][0]) / width);
  const bars = Array.from({ length: place(top) + 1 }, () => ({
    low: Infinity,
    high: 0,
    values: 0,
  }));
  for (const [low, high, values] of buckets) {
    const bar = bars[place(low)];
    Object.assign(bar, { low: Math.min(bar.low, low), high, values: bar.values + values });
  }
  return bars;
}

/** @param {Distribution} distribution */
function histogram({ name, kind, count: all, marks, buckets }) {
  /** @param {number | string} value */
  const format = (value) => (kind === "value" ? count(value) : duration(Number(value)));
  const { min, p50, max } = Object.fromEntries(marks);
  const logarithmic = Number(max) > LONG_TAIL * Number(p50);
  const bars = histogramBars(buckets, logarithmic);
  const tallest = Math.max(...bars.map(({ values }) => values));
  const columns = bars.map(({ low, high, values }) => {
    if (!values) return element("span");
    const bar = element("i", { style: `height: ${(100 * values) / tallest}%` });
    return withTooltip(element("span", {}, bar), `${format(low)} to ${format(high)}`, [
      ["Count", count(values)],
      ["Share", percent(values, all)],
    ]);
  });
  const noun = { value: "value", pause: "pause", latency: "call" }[kind];
  const ends = [format(min), logarithmic ? "log scale" : "", format(max)];
  return element(
    "figure",
    {},
    element("h3", { title: name }, name, element("small", {}, counted(all, noun))),
    element("div", { class: "bars" }, ...columns),
    element("div", { class: "axis" }, ...ends.map((text) => element("span", {}, text))),
    figures(
      marks.slice(1, -1).map(([label, value]) => [label, format(value)]),
      "marks",
    ),
  );
}

/** @param {Meters} meters */
export function histogramsSection({ distributions }) {
  const charts = distributions.filter(({ buckets }) => buckets.length).map(histogram);
  const grid = element("div", { class: "charts" }, ...charts);
  const remark = "Percentiles are within 1%.";
  return charts.length > 0 && section("histograms", "Histograms", remark, grid);
}

/** @param {Meters} meters */
export function utilizationSection({ utilization }) {
  if (!utilization.length) return null;
  const x = (/** @type {number} */ at) => `${(100 * (at + 0.5)) / utilization.length}%`;
  const y = (/** @type {number} */ share) => 20 + 130 * (1 - share);
  const chart = shape("svg", { class: "curve", role: "img", "aria-label": "Utilisation curve" });
  for (const share of [0, 0.5, 1])
    chart.append(shape("line", { class: "grid", x1: 0, x2: "100%", y1: y(share), y2: y(share) }));
  utilization.forEach(([window, share], at) => {
    const before = Math.max(at - 1, 0);
    chart.append(
      shape("line", { x1: x(before), y1: y(utilization[before][1]), x2: x(at), y2: y(share) }),
      shape("circle", { cx: x(at), cy: y(share), r: 3.5 }),
      shape("text", { class: "value", x: x(at), y: y(share) - 9 }, percent(share, 1)),
      shape("text", { x: x(at), y: 170 }, duration(window).replace(/\.0+ /, " ")),
    );
  });
  chart.style.minWidth = `${46 * utilization.length}px`;
  const remark = "The least share that pauses left to the program, in any window of each width.";
  return section("utilisation", "Utilisation", remark, element("div", { class: "scroll" }, chart));
}

/** @param {Meters} meters */
export function bootSection({ boot }) {
  if (!boot.length) return null;
  const end = boot.reduce((latest, [, , start, ns]) => Math.max(latest, start + ns), 1);
  const steps = element("div", { class: "bar-rows" });
  for (const [phase, module, start, ns] of boot) {
    const place = `margin-left: ${(100 * start) / end}%; width: ${(100 * ns) / end}%`;
    const bar = element("span", {
      style: `${place}; background: ${namedColour(phase)}`,
    });
    const label = `${phase} ${module}`;
    const track = withTooltip(element("div", { class: "track waterfall" }, bar), label, [
      ["Starts at", duration(start)],
      ["Takes", duration(ns)],
    ]);
    steps.append(barRow(label, track, duration(ns)));
  }
  return section("boot", "Start-up", `${duration(end)} in all.`, steps);
}
