// The hot source lines, and their text where the export was asked for it.
import { functionLink } from "./chosen.js";
import { button, element, firstOf, gauged, refill, section, switcher, table } from "./dom.js";
import { withShare } from "./fields.js";
import { choice, choose, watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { count, duration, percent } from "./words.js";

const FIRST_LINES = 10;

/**
 * Slices do not say on which line a path was, so within a range its lines keep their proportions.
 * @param {Profile} profile @param {Line[]} all @param {LineCells} cells
 */
function narrowedLines(profile, all, cells) {
  const { threads, within } = currentView(profile);
  /** @type {Map<number, number>} */
  const inRange = new Map();
  if (within)
    profile.slices?.part.forEach((part, at) =>
      inRange.set(part, (inRange.get(part) ?? 0) + within.own.cpu[at]),
    );
  const rows = all.map((row) => ({ ...row, ns: 0, samples: 0 }));
  cells.row.forEach((row, at) => {
    if (threads?.has(cells.thread[at]) === false) return;
    const share = within ? (inRange.get(cells.part[at]) ?? 0) / cells.part_ns[at] : 1;
    rows[row].ns += Math.round(share * cells.ns[at]);
    rows[row].samples += Math.round(share * cells.samples[at]);
  });
  return rows.filter(({ ns }) => ns).sort((a, b) => b.ns - a.ns);
}

/**
 * The lines in view, the hottest first, and what their shares are of. Null where the profile cannot
 * tell them for this view.
 * @param {Profile} profile @param {Lines} lines
 */
function linesInView(profile, { rows, whole_ns: whole, cells }) {
  const { threads, range, hidden, all } = currentView(profile);
  if (threads || range) {
    if (!cells) return null;
    rows = narrowedLines(profile, rows, cells);
    const isOfAll = range || whole === profile.figures.all.cpu;
    whole = isOfAll ? all.cpu : rows.reduce((sum, { ns }) => sum + ns, 0);
  }
  return { rows: rows.filter((row) => !hidden?.[row.function]), whole };
}

/** A line's place, which leads to its text where the page has that. @param {Lines} lines @param {Line} row */
function placeOf({ listings }, row) {
  const listing = row.listed && row.line ? listings.findIndex(({ file }) => file === row.file) : -1;
  const text = element("code", { title: row.file }, row.place || "[no line]");
  if (listing < 0) return text;
  const show = () => {
    choose({ file: listing ? String(listing) : "" });
    document
      .querySelector(`.listing [data-line="${row.line}"]`)
      ?.scrollIntoView({ block: "center" });
  };
  text.replaceChildren(button(row.place, show, { class: "link" }));
  return text;
}

/** @param {Profile} profile @param {Lines} lines @param {Line[]} rows @param {number} whole */
function linesTable(profile, lines, rows, whole) {
  const cells = rows.map((row) => [
    element(
      "div",
      { class: "line" },
      placeOf(lines, row),
      functionLink(profile, row.function),
      element("small", { title: row.inlined }, row.inlined),
    ),
    withShare(duration(row.ns), row.ns, whole, row.samples < lines.least_sure_samples ? "~" : ""),
    count(row.samples),
  ]);
  return table(["Line", "Time", "Samples"], cells);
}

/** @param {Listing} listing @param {Line[]} rows @param {number} whole */
function sourceText({ file, warning, text }, rows, whole) {
  /** @type {Map<number, number>} */
  const times = new Map();
  for (const row of rows)
    if (row.listed && row.file === file) times.set(row.line, (times.get(row.line) ?? 0) + row.ns);
  const hottest = [...times.values()].reduce((a, b) => Math.max(a, b), 0);
  const code = element("div", { class: "listing", tabindex: "0" });
  text.forEach(([line, words], at) => {
    const ns = times.get(line);
    const gap = at > 0 && text[at - 1][0] < line - 1;
    const share = ns ? gauged(percent(ns, whole), ns / hottest) : element("span");
    const attributes = { "data-line": String(line), class: gap ? "gap" : "" };
    code.append(
      element(
        "div",
        attributes,
        share,
        element("small", {}, String(line)),
        element("code", {}, words),
      ),
    );
  });
  return [
    element("p", {}, file),
    warning && element("p", { class: "up" }, warning),
    text.length > 0 && code,
  ];
}

/** @param {Profile} profile */
export function linesSection(profile) {
  const { lines } = profile;
  if (!lines?.rows.length) return null;
  const listings = lines.listings.sort((a, b) => Number(!a.file) - Number(!b.file));
  const [list, source] = [element("div"), element("div", { id: "source" })];
  /** @type {ReturnType<typeof linesInView>} */
  let shown = null;
  watch(NARROWING, () => {
    shown = linesInView(profile, lines);
    const { rows = [], whole = 0 } = shown ?? {};
    const note = !shown
      ? "This profile keeps lines only for the whole recording."
      : !rows.length
        ? "None is in this part."
        : currentView(profile).range &&
          "A path's time in the range is divided among its lines as in the whole recording.";
    refill(
      list,
      note && element("p", {}, note),
      rows.length > 0 &&
        firstOf(rows, FIRST_LINES, (first) => linesTable(profile, lines, first, whole)),
    );
  });
  watch([...NARROWING, "file"], () => {
    const listing = listings[Number(choice("file"))] ?? listings[0];
    refill(source, ...(listing && shown ? sourceText(listing, shown.rows, shown.whole) : []));
  });
  const files = switcher(
    "Source file",
    "file",
    listings.map(({ file }, at) => [
      file.split("/").at(-1) || "[no line]",
      at ? String(at) : "",
      file,
    ]),
  );
  const remark = listings.length ? "" : "For their text, export with --source GLOB.";
  return section("lines", "Lines", remark, list, files, source);
}
