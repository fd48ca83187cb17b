// The table of functions, and beside it the chosen one with its callers and callees.
import { button, element, figures, gauged, section, swatch, table, tableRow } from "./dom.js";
import { isListed, particulars, rankModules } from "./explorer.js";
import { moduleColour } from "./paint.js";
import { count, counted, duration, percent, relativeChange, signed } from "./words.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Field
 * @property {string} heading
 * @property {(row: FunctionRow) => number} value
 * @property {(row: FunctionRow) => Child} cell
 */

const FIRST_FUNCTIONS = 15;
const FIRST_EDGES = 6;

/**
 * @param {string} heading @param {(row: FunctionRow) => number} value
 * @param {(value: number, row: FunctionRow) => Child} show
 * @returns {Field}
 */
function field(heading, value, show) {
  return { heading, value, cell: (row) => show(value(row), row) };
}

/** @param {Profile} profile */
function costFields({ run }) {
  /** @param {number} whole */
  const shareOf = (whole) => (/** @type {number} */ ns) =>
    element("span", { class: "pair" }, duration(ns), gauged(percent(ns, whole), ns / whole));
  const times = run.waiting_ns
    ? [
        field("Self, on CPU", (row) => row.cpu_ns, shareOf(run.all_ns - run.waiting_ns)),
        field(
          "Waiting",
          (row) => row.self_ns - row.cpu_ns,
          (ns) => (ns ? duration(ns) : "–"),
        ),
      ]
    : [field("Self", (row) => row.self_ns, shareOf(run.all_ns))];
  times.push(field("Total", (row) => row.total_ns, shareOf(run.all_ns)));
  const counts = [
    field("Calls", (row) => row.calls, count),
    field(
      "Per call",
      (row) => (row.calls ? row.total_ns / row.calls : 0),
      (ns, row) => (row.calls ? duration(ns) : "–"),
    ),
  ];
  return run.uncounted ? times : [...times, ...counts];
}

/** @param {Profile} profile */
function changeFields({ run, old }) {
  /** @param {number} change @param {(size: number) => string} format */
  const tinted = (change, format) =>
    element(
      "span",
      { class: change > 0 ? "up" : change < 0 ? "down" : "" },
      signed(change, format),
    );
  const times = [
    field(
      "Self change",
      (row) => Math.abs(row.self_ns - row.old_self_ns),
      (_, row) =>
        element(
          "span",
          { class: "pair" },
          tinted(row.self_ns - row.old_self_ns, duration),
          element("small", {}, relativeChange(row.old_self_ns, row.self_ns)),
        ),
    ),
    field("Old self", (row) => row.old_self_ns, duration),
    field("New self", (row) => row.self_ns, duration),
  ];
  const counts = [
    field(
      "Calls change",
      (row) => Math.abs(row.calls - row.old_calls),
      (_, row) => tinted(row.calls - row.old_calls, count),
    ),
    field("Old calls", (row) => row.old_calls, count),
    field("New calls", (row) => row.calls, count),
  ];
  return run.uncounted || old?.uncounted ? times : [...times, ...counts];
}

export class FunctionTable {
  head = element("tr");
  body = element("tbody");
  detail = element("aside", { id: "chosen", "aria-live": "polite" });
  more = button(
    "",
    () => {
      this.limit *= 4;
      this.showRows();
    },
    { class: "more" },
  );
  limit = FIRST_FUNCTIONS;
  sortedBy = 1; // a column; 0 is the name
  reversed = false;
  chosen = -1;
  /** @type {boolean[] | null} */
  matches = null;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.fields = profile.old ? changeFields(profile) : costFields(profile);
    this.ranks = rankModules(profile.functions);
    this.order = [...profile.functions.keys()].filter((index) =>
      isListed(profile.functions[index]),
    );
    ["Function", ...this.fields.map(({ heading }) => heading)].forEach((heading, column) => {
      const sorter = button(heading, () => {
        this.reversed = this.sortedBy === column && !this.reversed;
        this.sortedBy = column;
        this.sort();
      });
      this.head.append(element("th", {}, sorter));
    });
    this.sort();
    this.choose(this.order[0]);
  }

  section() {
    const list = element("table", {}, element("thead", {}, this.head), this.body);
    const left = element("div", {}, element("div", { class: "scroll" }, list), this.more);
    const both = element("div", { class: "split" }, left, this.detail);
    return this.profile.old
      ? section("functions", "Functions", "The largest changes come first.", left)
      : section("functions", "Functions", "Choose one to see its callers and callees.", both);
  }

  sort() {
    const { functions } = this.profile;
    const by = this.fields[this.sortedBy - 1];
    const { compare } = new Intl.Collator("en");
    this.order.sort((a, b) =>
      by
        ? by.value(functions[b]) - by.value(functions[a]) || a - b
        : compare(functions[a].name, functions[b].name),
    );
    if (this.reversed) this.order.reverse();
    const direction = Boolean(by) === this.reversed ? "ascending" : "descending";
    [...this.head.children].forEach((cell, column) => {
      cell.ariaSort = column === this.sortedBy ? direction : null;
    });
    this.showRows();
  }

  /** @param {boolean[] | null} matches */
  search(matches) {
    this.matches = matches;
    this.limit = FIRST_FUNCTIONS;
    this.showRows();
  }

  showRows() {
    const listed = this.order.filter((index) => this.matches?.[index] ?? true);
    this.body.replaceChildren();
    for (const index of listed.slice(0, this.limit)) {
      const row = this.profile.functions[index];
      const line = tableRow([this.link(index), ...this.fields.map(({ cell }) => cell(row))]);
      line.dataset.index = String(index);
      line.addEventListener("click", () => this.choose(index));
      this.body.append(line);
    }
    if (!listed.length) this.body.append(tableRow(["No function has that in its name."]));
    this.more.hidden = listed.length <= this.limit;
    this.more.textContent = `Show more of ${count(listed.length)}`;
    this.markChosen();
  }

  markChosen() {
    for (const line of this.body.rows)
      line.ariaCurrent = line.dataset.index === String(this.chosen) ? "true" : null;
  }

  /** @param {number} index */
  link(index) {
    const { name, label, module } = this.profile.functions[index];
    const choose = () => {
      const fromDetail = this.detail.contains(made);
      this.choose(index);
      if (fromDetail) this.detail.querySelector("h3")?.focus();
    };
    const made = button("", choose, { class: "name", title: `${name}\n${module}` });
    const scope = label.slice(0, label.lastIndexOf("::") + 1).replace(/:$/, "");
    made.append(
      swatch(moduleColour(this.ranks.get(module) ?? 0)),
      element("span", { class: "scope" }, element("bdi", {}, scope)),
      element("span", {}, label.slice(scope.length)),
    );
    return made;
  }

  /** @param {number} index */
  choose(index) {
    if (this.profile.old || index === this.chosen) return;
    this.chosen = index;
    this.markChosen();
    const row = this.profile.functions[index];
    /** @type {[string, string][]} */
    const costs = [
      ["Self", duration(row.self_ns)],
      ["Total", duration(row.total_ns)],
    ];
    if (!this.profile.run.uncounted) costs.push(["Calls", count(row.calls)]);
    this.detail.replaceChildren(
      element("h3", { tabindex: "-1" }, row.label),
      element("p", { title: row.name }, particulars(row)),
      figures(costs, "tiles small"),
      this.neighbours("caller", 1, FIRST_EDGES),
      this.neighbours("callee", 0, FIRST_EDGES),
    );
  }

  /** @param {string} noun @param {0 | 1} end where the chosen function stands in an edge @param {number} limit */
  neighbours(noun, end, limit) {
    const { edges, functions, run } = this.profile;
    const found = edges.filter((edge) => edge[end] === this.chosen);
    found.sort((a, b) => b[3] - a[3] || b[2] - a[2]);
    const rows = found
      .slice(0, limit)
      .map((edge) => [
        this.link(edge[1 - end]),
        run.uncounted ? "–" : count(edge[2]),
        gauged(duration(edge[3]), edge[3] / functions[this.chosen].total_ns),
      ]);
    const list = element("div", { class: `${noun}s` });
    const showAll = () => list.replaceWith(this.neighbours(noun, end, Infinity));
    if (found.length) list.append(table([counted(found.length, noun), "Calls", "Time"], rows));
    if (found.length > limit) list.append(button("Show all", showAll, { class: "more" }));
    return list;
  }
}
