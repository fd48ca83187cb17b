// The table of functions.
import { chosenFunction, chosenPanel, functionLink } from "./chosen.js";
import { button, element, refill, section, tableRow } from "./dom.js";
import { changeFields, costFields } from "./fields.js";
import { foundBy } from "./names.js";
import { choice, choose, watch } from "./state.js";
import { NARROWING, currentMetric, currentView } from "./view.js";
import { count } from "./words.js";

/** @import { Field } from "./fields.js" */

const FIRST_FUNCTIONS = 15;
const MARK_MEANINGS = [
  ["~", "rests on few samples"],
  ["≥", "some of its calls were inlined or not counted"],
  ["^", "counted only: its time is in its callers'"],
];

export class FunctionTable {
  head = element("tr");
  body = element("tbody");
  marks = element("p", { class: "key" });
  more = button(
    "",
    () => {
      this.limit *= 4;
      this.showRows();
    },
    { class: "more" },
  );
  limit = FIRST_FUNCTIONS;
  /** @type {Field[]} */
  fields = [];
  /** @type {number[]} */
  order = [];

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    watch([...NARROWING, "metric", "search", "sort"], () => this.refresh());
    watch(["function"], () => this.markChosen());
  }

  section() {
    const { profile } = this;
    const list = element("table", {}, element("thead", {}, this.head), this.body);
    const left = element("div", {}, list, element("footer", {}, this.more, this.marks));
    if (profile.old) {
      left.className = "diff";
      return section(
        "functions",
        "Functions",
        `Self is time in the function's own code, waiting ${profile.metrics[0].key === "cpu" ? "left out" : "included"}.`,
        left,
      );
    }
    const remark = "Self is time on a CPU in the function's own code; total adds what it calls.";
    const both = element("div", { class: "split" }, left, chosenPanel(profile));
    return section("functions", "Functions", remark, both);
  }

  refresh() {
    const { profile } = this;
    const [view, metric] = [currentView(profile), currentMetric(profile)];
    const fields = (this.fields = (profile.old ? changeFields : costFields)(profile, view, metric));
    const reversed = choice("sort").startsWith("-");
    const wanted = choice("sort").slice(Number(reversed)) || metric.key;
    const by = fields.find(({ key }) => key === wanted) ?? (wanted === "name" ? null : fields[0]);

    const matches = foundBy(profile.functions, choice("search"));
    const { compare } = new Intl.Collator("en");
    this.order = view.order.filter((row) => matches?.[row] ?? true);
    // Ties stay in the order of the report, or of the diff.
    if (!by)
      this.order.sort((a, b) => compare(profile.functions[a].name, profile.functions[b].name));
    else this.order.sort((a, b) => by.value(b) - by.value(a));
    if (reversed) this.order.reverse();
    this.showHead(by?.key ?? "name", reversed);
    this.limit = FIRST_FUNCTIONS;
    this.showRows();
  }

  /** @param {string} sortedBy @param {boolean} reversed */
  showHead(sortedBy, reversed) {
    const cells = [{ key: "name", heading: "Function" }, ...this.fields].map(({ key, heading }) => {
      const sort = key === sortedBy && !reversed ? `-${key}` : key;
      const cell = element(
        "th",
        {},
        button(heading, () => choose({ sort })),
      );
      if (key === sortedBy)
        cell.ariaSort = (key === "name") === reversed ? "descending" : "ascending";
      return cell;
    });
    refill(this.head, ...cells);
  }

  showRows() {
    const { order, profile } = this;
    const lines = order.slice(0, this.limit).map((row) => {
      const line = tableRow([
        functionLink(profile, row),
        ...this.fields.map(({ cell }) => cell(row)),
      ]);
      line.dataset.index = String(row);
      line.addEventListener("click", () => choose({ function: String(row) }));
      return line;
    });
    const figuresShown = lines
      .flatMap((line) => [...line.cells].slice(1).map((cell) => cell.textContent))
      .join();
    const used = MARK_MEANINGS.filter(([mark]) => figuresShown.includes(mark));
    this.marks.textContent = used.map((meaning) => meaning.join(" ")).join(" · ");
    refill(this.body, ...lines, !lines.length && tableRow(["No function matches."]));
    this.more.hidden = order.length <= this.limit;
    this.more.textContent = `Show more of ${count(order.length)}`;
    this.markChosen();
  }

  markChosen() {
    const chosen = this.profile.old ? "" : String(chosenFunction(this.profile));
    for (const line of this.body.rows)
      line.ariaCurrent = line.dataset.index === chosen ? "true" : null;
  }
}
