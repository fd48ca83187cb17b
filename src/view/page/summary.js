// The head of the page: what ran, its main figures, and what was skipped, lost or estimated.
import { element, figures } from "./dom.js";
import { isListed } from "./explorer.js";
import { count, counted, duration, percent, relativeChange, signed } from "./words.js";

/** @type {Record<string, string>} */
const CLOCKS = {
  sample: "elapsed time, sampled",
  ticks: "elapsed time, by the cycle counter",
  cpu: "user and kernel time, sampled",
  user: "user time, sampled",
};

/** @param {Run} run */
function circumstances(run) {
  const started = new Date(run.started_unix_ms);
  const parts = [
    run.started_unix_ms && started.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    CLOCKS[run.clock],
    run.samples && counted(run.samples, "sample"),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Profile} profile */
function runTiles({ run, functions }) {
  /** @type {[string, number, (value: number) => string][]} */
  const tiles = [
    ["Wall time", run.wall_ns, duration],
    ["On a CPU", run.all_ns - run.waiting_ns, duration],
    ["Waiting", run.waiting_ns, duration],
    ["Calls", run.calls, count],
    ["Functions reached", functions.filter(isListed).length, count],
    ["Functions probed", run.probeable, (all) => percent(run.probed, all)],
    ["Probe cost, taken out", run.overhead_ns, duration],
  ];
  return tiles.flatMap(([label, value, format]) => (value ? [tile(label, format(value))] : []));
}

/** @param {string} label @param {string} value @returns {[string, string]} */
function tile(label, value) {
  return [label, value];
}

/** @param {Run} run @param {Run} old */
function changeTiles(run, old) {
  const [before, after] = [old.all_ns, run.all_ns];
  const tiles = [
    tile("Old time", duration(before)),
    tile("New time", duration(after)),
    tile("Change", relativeChange(before, after)),
  ];
  if (!run.uncounted && !old.uncounted)
    tiles.push(tile("Calls", signed(run.calls - old.calls, count)));
  return tiles;
}

/** @param {string[]} notes */
function notesList(notes) {
  const list = element("ul", {}, ...notes.map((note) => element("li", {}, note)));
  const heading = element("summary", {}, `${counted(notes.length, "note")} on these figures`);
  return (
    notes.length > 0 && element("details", notes.length < 3 ? { open: "" } : {}, heading, list)
  );
}

/** @param {Profile} profile */
export function summary(profile) {
  const { run, old } = profile;
  const oldNotes = old?.notes.map((note) => `In the old run: ${note}`) ?? [];
  return element(
    "div",
    { id: "summary" },
    element("h1", { title: run.command }, run.command),
    element("p", {}, circumstances(run)),
    old &&
      element("p", {}, "Against ", element("code", {}, old.command), ` · ${circumstances(old)}`),
    figures(old ? changeTiles(run, old) : runTiles(profile), "tiles"),
    notesList([...run.notes, ...oldNotes]),
  );
}
