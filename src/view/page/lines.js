// The hot source lines, and the chosen function's source where the export was asked for it.
import { chosenFunction, functionLink } from "./chosen.js";
import { element, firstOf, gauged, refill, section, table } from "./dom.js";
import { withShare } from "./fields.js";
import { watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { count, duration, percent } from "./words.js";

const FIRST_LINES = 10;

/**
 * The lines in view, the hottest first, and what their shares are of. Null where the recording
 * cannot tell them for this view.
 * @param {Profile} profile @param {Lines} lines
 */
function linesInView(profile, { rows, whole_ns: whole, by_thread: byThread }) {
  const { threads, range, hidden, all } = currentView(profile);
  if (range || (threads && !byThread)) return null;
  if (threads && byThread) {
    rows = rows.map((row) => ({ ...row, ns: 0, samples: 0 }));
    for (const [row, thread, ns, samples] of byThread) {
      if (!threads.has(thread)) continue;
      rows[row].ns += ns;
      rows[row].samples += samples;
    }
    rows = rows.filter(({ ns }) => ns).sort((a, b) => b.ns - a.ns);
    whole = whole === profile.figures.all.cpu ? all.cpu : rows.reduce((sum, { ns }) => sum + ns, 0);
  }
  return { rows: rows.filter((row) => !hidden?.[row.function]), whole };
}

/** @param {Profile} profile @param {Lines} lines @param {Line[]} rows @param {number} whole */
function linesTable(profile, { least_sure_samples: enough }, rows, whole) {
  const cells = rows.map((row) => [
    element(
      "div",
      { class: "line" },
      element("code", { title: row.file }, row.place || "[no line]"),
      functionLink(profile, row.function),
      element("small", { title: row.inlined }, row.inlined),
    ),
    withShare(duration(row.ns), row.ns, whole, row.samples < enough ? "~" : ""),
    count(row.samples),
  ]);
  return table(["Line", "Time", "Samples"], cells);
}

/** @param {Listing} listing @param {Line[]} rows of its function @param {number} whole */
function listingOf({ file, warning, text }, rows, whole) {
  /** @type {Map<number, number>} */
  const times = new Map();
  for (const row of rows)
    if (row.file === file) times.set(row.line, (times.get(row.line) ?? 0) + row.ns);
  const hottest = Math.max(...times.values());
  const code = element("div", { class: "listing", tabindex: "0" });
  text.forEach(([line, words], at) => {
    const ns = times.get(line);
    const gap = at > 0 && text[at - 1][0] < line - 1;
    const share = ns ? gauged(percent(ns, whole), ns / hottest) : element("span");
    code.append(
      element(
        "div",
        gap ? { class: "gap" } : {},
        share,
        element("small", {}, String(line)),
        element("code", {}, words),
      ),
    );
  });
  return element(
    "div",
    {},
    element("p", {}, file),
    warning && element("p", { class: "up" }, warning),
    text.length > 0 && code,
  );
}

/** @param {Profile} profile */
export function linesSection(profile) {
  const { lines } = profile;
  if (!lines?.rows.length) return null;
  const [list, source] = [element("div"), element("div", { id: "source" })];
  watch(NARROWING, () => {
    const shown = linesInView(profile, lines);
    const unknown = `This recording does not keep lines by ${currentView(profile).range ? "time" : "thread"}.`;
    if (!shown?.rows.length)
      return refill(list, element("p", {}, shown ? "None is in this part." : unknown));
    refill(
      list,
      firstOf(shown.rows, FIRST_LINES, (rows) => linesTable(profile, lines, rows, shown.whole)),
    );
  });
  watch([...NARROWING, "function"], () => {
    const chosen = chosenFunction(profile);
    const listings = lines.listings.filter((listing) => listing.function === chosen);
    const shown = listings.length > 0 && linesInView(profile, lines);
    if (!shown || chosen === undefined) return source.replaceChildren();
    const rows = shown.rows.filter((row) => row.function === chosen);
    refill(
      source,
      element("h3", {}, `Source of ${profile.functions[chosen].label}`),
      ...listings.map((listing) => listingOf(listing, rows, shown.whole)),
    );
  });
  const remark = lines.listings.length
    ? "Choose a function to see its source."
    : "The source text is here only if the export is given --source.";
  return section("lines", "Lines", remark, list, source);
}
