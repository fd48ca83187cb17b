// The flame graph's section: its controls, and what its frames look like and say.
import { element, legend, section, switcher } from "./dom.js";
import { Flame, rootOf } from "./flame.js";
import { bottomUp, matchedTotal, remembered, topDown } from "./frames.js";
import { changeFill, functionFill, moduleColour } from "./paint.js";
import { count, counted, duration, percent, relativeChange, signed } from "./words.js";

/** @import { Frame } from "./frames.js" */

/**
 * @typedef {object} Metric
 * @property {Column} column
 * @property {Column} old
 * @property {(value: number) => string} format
 */

const LEGEND_MODULES = 8;

/** @param {Profile} profile @returns {[string, Metric][]} */
function metricsOf({ run, old, by_calls: byCalls }) {
  /** @type {[string, Metric][]} */
  const metrics = [["Time", { column: "self_ns", old: "old_self_ns", format: duration }]];
  if (!old && run.waiting_ns)
    metrics.unshift(["On CPU", { column: "cpu_ns", old: "old_self_ns", format: duration }]);
  if (!run.uncounted && !old?.uncounted) {
    const format = (/** @type {number} */ calls) => counted(calls, "call");
    metrics.splice(byCalls ? 0 : metrics.length, 0, [
      "Calls",
      { column: "calls", old: "old_calls", format },
    ]);
  }
  return metrics;
}

/** False for one that was not reached, or that a filter hides. @param {FunctionRow} row */
export function isListed(row) {
  return Boolean(row.calls || row.total_ns || row.self_ns || row.old_calls || row.old_self_ns);
}

/** What a function's label leaves out. @param {FunctionRow} row */
export function particulars({ name, label, module, source, remark }) {
  return [module, source, remark, name !== label && name].filter(Boolean).join(" · ");
}

/** Each module's rank, the costliest first. @param {FunctionRow[]} functions */
export function rankModules(functions) {
  const costs = new Map();
  for (const row of functions.filter(isListed))
    costs.set(row.module, (costs.get(row.module) ?? 0) + (row.cpu_ns ?? row.self_ns));
  const names = [...costs].sort((a, b) => b[1] - a[1]).map(([name]) => String(name));
  return new Map(names.map((name, rank) => [name, rank]));
}

export class Explorer {
  inverted = false;
  widthsOfOld = false;
  /** @type {boolean[] | null} */
  matches = null;
  found = element("output", { id: "found" });
  key = element("div");

  /**
   * @param {Profile} profile
   * @param {{search: (matches: boolean[] | null) => void, choose: (index: number) => void}} follower
   */
  constructor(profile, follower) {
    this.profile = profile;
    this.follower = follower;
    this.metrics = metricsOf(profile);
    this.metric = this.metrics[0][1];
    this.ranks = rankModules(profile.functions);
    this.greatest = remembered((/** @type {Column} */ own) =>
      profile.functions.reduce((most, row) => Math.max(most, row[own]), 1),
    );
    this.root = remembered((inverted) => (inverted ? bottomUp : topDown)(profile.tree));
    this.flame = new Flame(this.root(false), {
      weight: (frame) => frame.total(this.widthColumn()),
      fill: (frame) => this.fill(frame),
      faded: (frame) =>
        !frame.parent ||
        !profile.functions[frame.callee].module ||
        this.matches?.[frame.callee] === false,
      label: (frame) => (frame.parent ? profile.functions[frame.callee].label : "all"),
      detail: (frame) => this.detail(frame),
      tooltip: (frame) => this.tooltip(frame),
      chosen: (frame) => frame.parent && follower.choose(frame.callee),
    });
    addEventListener("themechange", () => this.showKey());
  }

  section() {
    const { flame } = this;
    const remark = this.profile.old
      ? "Colour shows how each path changed."
      : "Width is cost, callees included. The deeper the colour, the more is the function's own.";
    this.showKey();
    const footer = element("footer", {}, this.key, flame.deeper);
    const status = element("div", { class: "status" }, flame.crumbs, this.found);
    return section("flame", "Flame graph", remark, this.controls(), status, flame.view, footer);
  }

  controls() {
    /** @type {[string, boolean][]} */
    const directions = [
      ["Top-down", false],
      ["Bottom-up", true],
    ];
    /** @type {[string, boolean][]} */
    const widths = [
      ["New widths", false],
      ["Old widths", true],
    ];
    return element(
      "div",
      { class: "controls" },
      switcher("Metric", this.metrics, (metric) => {
        this.metric = metric;
        this.refresh();
      }),
      switcher("Direction", directions, (inverted) => {
        this.inverted = inverted;
        this.flame.zoom(this.root(inverted));
      }),
      switcher("Widths", this.profile.old ? widths : [], (old) => {
        this.widthsOfOld = old;
        this.refresh();
      }),
      this.searchBox(),
    );
  }

  searchBox() {
    const label = "Search functions";
    const input = element("input", {
      id: "search",
      type: "search",
      placeholder: `${label}  ( / )`,
      spellcheck: "false",
      "aria-label": label,
    });
    input.addEventListener("input", () => {
      const wanted = input.value.trim().toLowerCase();
      this.matches = wanted
        ? this.profile.functions.map(
            (row) => isListed(row) && row.name.toLowerCase().includes(wanted),
          )
        : null;
      this.refresh();
      this.follower.search(this.matches);
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === input) return;
      event.preventDefault();
      input.focus();
    });
    return input;
  }

  refresh() {
    const { matches, flame } = this;
    const column = this.widthColumn();
    this.found.textContent = "";
    if (matches) {
      const sum = matchedTotal(this.profile.tree, column, matches);
      const share = percent(sum, this.root(false).total(column));
      const functions = counted(matches.filter(Boolean).length, "function");
      this.found.textContent = `${functions} · ${this.metric.format(sum)} · ${share}`;
    }
    flame.zoom(flame.top.total(column) ? flame.top : rootOf(flame.top));
  }

  showKey() {
    /** @type {[string, string][]} */
    const entries = this.profile.old
      ? [
          ["less", changeFill(2, 1)],
          ["the same", changeFill(1, 1)],
          ["more", changeFill(1, 2)],
        ]
      : [...this.ranks].map(([name, rank]) => [name, moduleColour(rank)]);
    this.key.replaceChildren(legend(entries.filter(([name]) => name).slice(0, LEGEND_MODULES)));
  }

  widthColumn() {
    return this.widthsOfOld ? this.metric.old : this.metric.column;
  }

  /** @param {Frame} frame @returns {[number, number]} */
  beforeAndAfter(frame) {
    return [frame.total(this.metric.old), frame.total(this.metric.column)];
  }

  /** @param {Frame} frame */
  fill(frame) {
    if (this.profile.old) return changeFill(...this.beforeAndAfter(frame));
    const row = this.profile.functions[frame.callee];
    const own = this.metric.column;
    return functionFill(this.ranks.get(row.module) ?? 0, row.name, row[own] / this.greatest(own));
  }

  /** @param {Frame} frame */
  detail(frame) {
    return this.profile.old
      ? relativeChange(...this.beforeAndAfter(frame))
      : this.metric.format(frame.total(this.metric.column));
  }

  /** @param {Frame} frame @returns {[string, [string, string][], string]} */
  tooltip(frame) {
    const row = frame.parent && this.profile.functions[frame.callee];
    const rows = this.profile.old ? this.changes(frame) : this.costs(frame);
    return row ? [row.label, rows, particulars(row)] : ["all", rows, ""];
  }

  /** @param {Frame} frame */
  costs(frame) {
    const all = this.root(false);
    const [total, self, cpu] = [
      frame.total("self_ns"),
      frame.own("self_ns"),
      frame.total("cpu_ns"),
    ];
    const calls = frame.own("calls");
    const time = (/** @type {number} */ ns) =>
      `${duration(ns)} · ${percent(ns, all.total("self_ns"))}`;
    /** @type {[string, string][]} */
    const rows = this.inverted ? [] : [["Total", time(total)]];
    rows.push(["Self", time(self)]);
    if (cpu < total && this.profile.run.waiting_ns) {
      const share = percent(cpu, all.total("cpu_ns"));
      rows.push(["On CPU", `${duration(cpu)} · ${share}`], ["Waiting", duration(total - cpu)]);
    }
    if (this.profile.run.uncounted) return rows;
    if (calls) rows.push(["Calls", count(calls)], ["Per call", duration(total / calls)]);
    if (frame.total("calls") > calls)
      rows.push(["With callees", counted(frame.total("calls"), "call")]);
    return rows;
  }

  /** @param {Frame} frame */
  changes(frame) {
    const [before, after] = [frame.total("old_self_ns"), frame.total("self_ns")];
    /** @type {[string, string][]} */
    const rows = [
      [this.inverted ? "Self" : "Total", `${duration(before)} → ${duration(after)}`],
      ["Change", `${signed(after - before, duration)} · ${relativeChange(before, after)}`],
    ];
    if (!this.inverted)
      rows.push([
        "Self",
        `${duration(frame.own("old_self_ns"))} → ${duration(frame.own("self_ns"))}`,
      ]);
    if (frame.parent && !this.profile.run.uncounted)
      rows.push(["Calls", `${count(frame.own("old_calls"))} → ${count(frame.own("calls"))}`]);
    return rows;
  }
}
