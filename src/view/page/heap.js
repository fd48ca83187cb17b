// The heap: its totals, the paths behind them, its size over time, and the sizes of its blocks.
import { element, figures, firstOf, refill, section, shape, withTooltip } from "./dom.js";
import { pathList } from "./paths.js";
import { watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { bytes, count, counted, duration } from "./words.js";

const FIRST_CURVES = 2;

/** The paths with a figure of their own for a metric. @param {Profile} profile @param {string} heading @param {string} key @param {(value: number) => string} format */
function heaviestPaths(profile, heading, key, format) {
  const { tree, all } = currentView(profile);
  const own = tree.own[key];
  const nodes = [...tree.parent.keys()]
    .filter((node) => own?.[node])
    .sort((a, b) => own[b] - own[a]);
  return pathList(profile, heading, nodes, (node) => {
    const path = [];
    for (let at = node; at; at = tree.parent[at]) path.push(tree.callee[at]);
    return [path.reverse(), format(own[node]), own[node] / all[key]];
  });
}

/** @param {Profile} profile @param {Heap} heap */
function heapInView(profile, { ended }) {
  const { all } = currentView(profile);
  if (!("allocations" in all)) return [element("p", {}, "Allocations are not kept by time.")];
  const left = ended ? "Not freed" : "Live now";
  /** @type {[string, string, (value: number) => string][]} */
  const totals = [
    [profile.processes.length > 1 ? "Peaks, summed" : "At the peak", "peak", bytes],
    [left, "leaked", bytes],
    ["Allocated", "allocated", bytes],
    ["Allocations", "allocations", count],
    ["Temporary", "temporary", count],
  ];
  /** @type {[string, string][]} */
  const tiles = totals.flatMap(([label, key, format]) =>
    key in all ? [[label, format(all[key])]] : [],
  );
  return [
    figures(tiles, "tiles small"),
    heaviestPaths(profile, "What holds the peak", "peak", bytes),
    heaviestPaths(profile, left, "leaked", bytes),
    heaviestPaths(profile, "What allocates most often", "allocations", count),
  ];
}

/** @param {string} title @param {string} remark @param {Element} chart @param {string[]} ends */
function heapFigure(title, remark, chart, ends) {
  const heading = element("h3", {}, title, element("small", {}, remark));
  const axis = element("div", { class: "axis" }, ...ends.map((text) => element("span", {}, text)));
  return element("figure", {}, heading, chart, axis);
}

/** A point holds the most that was live since the one before. @param {string} name @param {Heap["points"]} points @param {number} peak */
function heapCurve(name, points, peak) {
  const [start, end] = [points[0][1], points[points.length - 1][1]];
  const steps = points.map(
    ([, ns, size]) =>
      `V${1 - size / (peak || 1)}H${end > start ? (ns - start) / (end - start) : 1}`,
  );
  const attributes = {
    class: "area",
    viewBox: "0 0 1 1",
    preserveAspectRatio: "none",
    role: "img",
  };
  const chart = shape(
    "svg",
    { ...attributes, "aria-label": "Live bytes over time" },
    shape("path", { d: `M0 1${steps.join("")}V1Z` }),
  );
  return heapFigure(`Live in ${name}`, `${bytes(peak)} at most`, chart, [start, end].map(duration));
}

/** @param {Profile} profile @param {Heap} heap */
function heapCurves({ processes }, { points }) {
  const curves = processes.map(({ name }) => ({
    name,
    own: /** @type {Heap["points"]} */ ([]),
    peak: 0,
  }));
  for (const point of points) {
    const curve = curves[point[0]];
    curve.own.push(point);
    curve.peak = Math.max(curve.peak, point[2]);
  }
  return curves.filter(({ own }) => own.length).sort((a, b) => b.peak - a.peak);
}

/** @param {Heap} heap */
function sizesChart({ sizes }) {
  if (!sizes.length) return null;
  const limit = (/** @type {number} */ power) =>
    `${2 ** (power % 10)} ${["B", "KiB", "MiB", "GiB", "TiB"][Math.floor(power / 10)]}`;
  const [least, most] = [sizes[0][0], sizes[sizes.length - 1][0]];
  const tallest = Math.max(...sizes.map(([, blocks]) => blocks));
  const bars = Array.from({ length: most - least + 1 }, () => element("span"));
  for (const [power, blocks, size] of sizes) {
    bars[power - least].append(element("i", { style: `height: ${(100 * blocks) / tallest}%` }));
    withTooltip(bars[power - least], `Up to ${limit(power)}`, [
      ["Allocations", count(blocks)],
      ["Bytes", bytes(size)],
    ]);
  }
  const all = counted(
    sizes.reduce((sum, [, blocks]) => sum + blocks, 0),
    "block",
  );
  const chart = element("div", { class: "bars" }, ...bars);
  return heapFigure("Sizes of blocks", all, chart, [limit(least), "log scale", limit(most)]);
}

/** @param {Profile} profile */
export function heapSection(profile) {
  const { heap } = profile;
  if (!heap) return null;
  const place = element("div");
  watch(NARROWING, () => refill(place, ...heapInView(profile, heap)));
  return section("heap", "Heap", "The flame graph shows each of these figures too.", place);
}

/** What is kept only for whole processes. @param {Profile} profile */
export function heapShapeSection(profile) {
  const { heap } = profile;
  if (!heap || !(heap.points.length || heap.sizes.length || heap.mappings.length)) return null;
  const charts = firstOf(heapCurves(profile, heap), FIRST_CURVES, (shown) =>
    element(
      "div",
      { class: "charts" },
      ...shown.map(({ name, own, peak }) => heapCurve(name, own, peak)),
      sizesChart(heap),
    ),
  );
  const mapped = element("div");
  watch(["hide"], () =>
    refill(
      mapped,
      pathList(profile, "Mapped with mmap", heap.mappings, ([path, size]) => [
        path,
        bytes(size),
        size / heap.mappings[0][1],
      ]),
    ),
  );
  return section("memory", "Memory", "", charts, mapped);
}
