// The flame graph's section: its controls, and what its frames look like.
import { element, legend, section, showPressed, switcher } from "./dom.js";
import { Flame } from "./flame.js";
import { bottomUp, frameAt, pathTo, topDown } from "./frames.js";
import { foundBy } from "./names.js";
import { hideButton, hidePattern } from "./narrowing.js";
import { changeFill, functionFill, moduleColour, rankModules } from "./paint.js";
import { choice, choose, watch } from "./state.js";
import { matchedTotal, remembered } from "./sums.js";
import { frameChange, frameTooltip } from "./tooltips.js";
import { NARROWING, currentMetric, currentView } from "./view.js";
import { counted, formatOf, percent, signed } from "./words.js";

/** @import { Frame } from "./frames.js" */

const LEGEND_MODULES = 8;

export class Explorer {
  /** @type {boolean[] | null} */
  matches = null;
  greatest = 1;
  found = element("output", { id: "found" });
  key = element("div");

  /** @param {Profile} profile */
  constructor(profile) {
    const { functions } = profile;
    this.profile = profile;
    this.view = currentView(profile);
    this.metric = currentMetric(profile);
    this.roots = this.rootsOfView();
    this.ranks = rankModules(profile);
    this.metrics = switcher(
      "Metric",
      "metric",
      profile.metrics.map(({ label, key, title }) => [label, key, title]),
      { sort: "" },
    );
    this.flame = new Flame(this.root(), {
      weight: (frame) => frame.total(this.widthKey),
      fill: (frame) => this.fill(frame),
      faded: (frame) =>
        !frame.parent || !functions[frame.callee].module || this.matches?.[frame.callee] === false,
      label: (frame) => (frame.parent ? functions[frame.callee].label : "all"),
      detail: (frame) => this.detail(frame),
      tooltip: (frame) => frameTooltip(profile, frame),
      zoom: (frame) =>
        choose({
          zoom: pathTo(frame)
            .map(({ callee }) => callee)
            .join("."),
          ...(frame.parent && { function: String(frame.callee) }),
        }),
      hide: (frame) => frame.parent && !profile.old && hidePattern(functions[frame.callee].name),
    });
    this.widthKey = this.metric.key;
    watch([...NARROWING, "metric", "direction", "widths", "search", "zoom"], () => this.refresh());
    addEventListener("themechange", () => this.showKey());
  }

  rootsOfView() {
    const { tree } = this.view;
    return remembered((inverted) => (inverted ? bottomUp : topDown)(tree));
  }

  root() {
    return this.roots(choice("direction") === "up");
  }

  section() {
    const { flame } = this;
    const remark = this.profile.old
      ? "Colour shows how each path changed. Time that moved within noise leaves it grey."
      : "Width is cost, callees included. The deeper the colour, the more is the function's own.";
    this.showKey();
    const footer = element("footer", {}, this.key, flame.deeper);
    const status = element("div", { class: "status" }, flame.crumbs, this.found);
    return section("flame", "Flame graph", remark, this.controls(), status, flame.view, footer);
  }

  controls() {
    return element(
      "div",
      { class: "controls" },
      this.metrics,
      switcher(
        "Direction",
        "direction",
        [
          ["Top-down", ""],
          ["Bottom-up", "up"],
        ],
        { zoom: "" },
      ),
      this.profile.old &&
        switcher("Widths", "widths", [
          ["New widths", ""],
          ["Old widths", "old"],
        ]),
      searchBox(),
    );
  }

  refresh() {
    const { profile } = this;
    if (this.view !== currentView(profile)) {
      this.view = currentView(profile);
      this.roots = this.rootsOfView();
    }
    const { key } = (this.metric = currentMetric(profile));
    this.widthKey = profile.old && choice("widths") === "old" ? `old_${key}` : key;
    const own = this.view.functions.self[key];
    this.greatest = this.view.order.reduce((most, row) => Math.max(most, own[row]), 1);
    showPressed(this.metrics, key);
    for (const one of this.metrics.querySelectorAll("button"))
      one.disabled = !this.view.metrics.some((metric) => metric.key === one.value);
    this.showMatches();
    const callees = choice("zoom").split(".").map(parseFloat);
    this.flame.show(frameAt(this.root(), callees, (frame) => frame.total(this.widthKey)));
  }

  showMatches() {
    const { view, widthKey, profile } = this;
    const matches = (this.matches = foundBy(profile.functions, choice("search")));
    if (!matches) return this.found.replaceChildren();
    const sum = matchedTotal(view.tree, widthKey, matches);
    const functions = counted(view.order.filter((row) => matches[row]).length, "function");
    const share = percent(sum, view.all[widthKey]);
    this.found.replaceChildren(`${functions} · ${formatOf(this.metric)(sum)} · ${share}`);
    const text = choice("search").trim();
    const pattern = text.includes("*") ? text : `*${text}*`;
    if (sum && !profile.old)
      this.found.append(" ", hideButton(`Hide ${pattern}`, pattern, { search: "" }));
  }

  showKey() {
    /** @type {[string, string][]} */
    const entries = this.profile.old
      ? [
          ["less", changeFill(-0.5)],
          ["the same", changeFill(0)],
          ["more", changeFill(0.5)],
        ]
      : [...this.ranks].map(([name, rank]) => [name, moduleColour(rank)]);
    this.key.replaceChildren(legend(entries.filter(([name]) => name).slice(0, LEGEND_MODULES)));
  }

  /** @param {Frame} frame */
  fill(frame) {
    const { key } = this.metric;
    if (this.profile.old) {
      const larger = Math.max(frame.total(key), frame.total(`old_${key}`), 1);
      return changeFill(frameChange(frame, key) / larger);
    }
    const row = this.profile.functions[frame.callee];
    const heat = this.view.functions.self[key][frame.callee] / this.greatest;
    return functionFill(this.ranks.get(row.module) ?? 0, row.name, heat);
  }

  /** @param {Frame} frame */
  detail(frame) {
    const format = formatOf(this.metric);
    if (!this.profile.old)
      return format(frame.total(this.metric.key)) + (frame.remark ? ` (${frame.remark})` : "");
    const change = frameChange(frame, this.metric.key);
    return change ? signed(change, format) : "";
  }
}

function searchBox() {
  const label = "Search functions";
  const input = element("input", {
    id: "search",
    type: "search",
    placeholder: `${label}  ( / )`,
    spellcheck: "false",
    "aria-label": label,
  });
  // Back undoes a whole search, not each letter.
  input.addEventListener("input", () =>
    choose({ search: input.value }, choice("search") ? "replace" : "push"),
  );
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    choose({ search: "" });
  });
  watch(["search"], () => {
    if (input.value !== choice("search")) input.value = choice("search");
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}
