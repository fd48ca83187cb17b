// The chosen function: its figures, its callers and its callees.
import { button, element, figures, firstOf, gauged, refill, swatch, table } from "./dom.js";
import { particulars, scopesOf } from "./names.js";
import { hideButton } from "./narrowing.js";
import { moduleColour, rankModules } from "./paint.js";
import { choice, choose, watch } from "./state.js";
import { remembered } from "./sums.js";
import { NARROWING, currentMetric, currentView } from "./view.js";
import { callsText, counted, formatOf } from "./words.js";

const FIRST_EDGES = 6;

/** @type {((profile: Profile) => Map<string, number>) | undefined} */
let moduleRanks;

/** The reader's choice where the view has it, or else the costliest. @param {Profile} profile @returns {number | undefined} */
export function chosenFunction(profile) {
  const { order } = currentView(profile);
  const wanted = parseFloat(choice("function"));
  return order.includes(wanted) ? wanted : order[0];
}

/** A function's name, which chooses it. @param {Profile} profile @param {number} row */
export function functionLink(profile, row) {
  const { name, label, module } = profile.functions[row];
  const act = () => {
    // The panel is beside the table in a wide window, and the source is beside the lines.
    const isBeside = made.closest("#functions") && innerWidth >= 1000;
    const stays = isBeside || made.closest("#lines, .diff");
    choose({ function: String(row) });
    if (!stays) document.getElementById("chosen")?.scrollIntoView({ block: "nearest" });
  };
  const made = button("", act, { class: "name", title: `${name}\n${module}` });
  const scopes = scopesOf(label);
  const outer = scopes.slice(0, -2).join("");
  made.append(
    swatch(moduleColour((moduleRanks ??= remembered(rankModules))(profile).get(module) ?? 0)),
    element("span", { class: "scope" }, element("bdi", {}, outer)),
    element("span", {}, scopes.at(-2), scopes.length > 1 && element("wbr"), scopes.at(-1)),
  );
  return made;
}

/** The metric for totals: calls have none. @param {Profile} profile */
function costMetric(profile) {
  const metric = currentMetric(profile);
  return metric.key === "calls" ? profile.metrics[0] : metric;
}

/** @param {Profile} profile @param {number} row @param {"caller" | "callee"} end the far one */
function neighbours(profile, row, end) {
  const { edges, functions } = currentView(profile);
  const metric = costMetric(profile);
  const [costs, { calls }] = [edges.total[metric.key], edges.self];
  const near = end === "caller" ? edges.callee : edges.caller;
  const found = [...near.keys()].filter(
    (edge) =>
      near[edge] === row &&
      profile.functions[edges[end][edge]].module &&
      (calls?.[edge] || costs[edge] || edges.total.self[edge]),
  );
  found.sort((a, b) => costs[b] - costs[a] || (calls ? calls[b] - calls[a] : 0));
  /** @param {number} edge */
  const cells = (edge) => [
    functionLink(profile, edges[end][edge]),
    calls?.[edge] ? callsText(profile.functions[edges.callee[edge]], calls[edge]) : "",
    gauged(formatOf(metric)(costs[edge]), costs[edge] / functions.total[metric.key][row]),
  ];
  const headings = [counted(found.length, end), calls ? "Calls" : "", metric.label];
  const list = firstOf(found, FIRST_EDGES, (shown) => table(headings, shown.map(cells)));
  list.className = `${end}s`;
  return found.length > 0 && list;
}

/** @param {Profile} profile @param {number} row */
function chosenFigures(profile, row) {
  const { self, total } = currentView(profile).functions;
  const metric = costMetric(profile);
  const where = metric.key === "cpu" ? "" : `, ${metric.label.toLowerCase()}`;
  /** @type {[string, string][]} */
  const tiles = [
    [`Self${where}`, formatOf(metric)(self[metric.key][row])],
    [`Total${where}`, profile.run.leaves_only ? "" : formatOf(metric)(total[metric.key][row])],
    ["Calls", self.calls ? callsText(profile.functions[row], self.calls[row]) : ""],
  ];
  return figures(
    tiles.filter(([, value]) => value),
    "tiles small",
  );
}

/** @param {Profile} profile */
export function chosenPanel(profile) {
  const panel = element("aside", { id: "chosen", "aria-live": "polite" });
  watch([...NARROWING, "metric", "function"], () => {
    const index = chosenFunction(profile);
    if (index === undefined) return panel.replaceChildren();
    const row = profile.functions[index];
    const heading = element("h3", { tabindex: "-1" }, row.label);
    const focused = panel.contains(document.activeElement);
    refill(
      panel,
      heading,
      element("p", { title: row.name }, particulars(row)),
      chosenFigures(profile, index),
      neighbours(profile, index, "caller"),
      neighbours(profile, index, "callee"),
      element(
        "footer",
        {},
        hideButton("Hide function", row.name),
        hideButton("Hide module", row.module),
      ),
    );
    if (focused) heading.focus({ preventScroll: true });
  });
  return panel;
}
