// The head of the page: what ran, its main figures, and what was skipped, lost or estimated.
import { element, figures } from "./dom.js";
import { watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { count, counted, duration, formatOf, percent, relativeChange, signed } from "./words.js";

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

/** @param {Run} run @param {View} view */
function runTiles(run, { all, order, range, threads }) {
  /** @type {[string, number, (value: number) => string][]} */
  const tiles = [
    [
      "Wall time",
      range ? Math.max(Math.min(range[1], run.wall_ns) - range[0], 0) : run.wall_ns,
      duration,
    ],
    ["On a CPU", all.cpu, duration],
    ["Waiting", run.waiting_matters ? all.waiting : 0, duration],
    ["Calls", all.calls ?? 0, count],
    ["Functions reached", order.length, count],
    run.coverable_ns
      ? ["Time in probed code", run.coverable_ns, (whole) => percent(run.covered_ns, whole)]
      : ["Functions probed", run.probeable, (whole) => percent(run.probed, whole)],
    ["Probe cost, taken out", range || threads ? 0 : run.overhead_ns, duration],
  ];
  return tiles.flatMap(([label, value, format]) => (value ? [tile(label, format(value))] : []));
}

/** @param {string} label @param {string} value @returns {[string, string]} */
function tile(label, value) {
  return [label, value];
}

/** @param {Profile} profile */
function changeTiles({ run, old, metrics, figures: { all } }) {
  /** @param {string} label @param {string} key @param {(value: number) => string} format */
  const change = (label, key, format) => {
    const [before, after] = [all[`old_${key}`], all[key]];
    return [
      tile(label, `${format(before)} → ${format(after)}`),
      tile("Change", relativeChange(before, after)),
    ];
  };
  const others = metrics.filter(({ key }) => !["self", "cpu", "calls"].includes(key));
  return [
    ...change("On a CPU", "cpu", duration),
    ...(run.waiting_matters || old?.waiting_matters ? change("Waiting", "waiting", duration) : []),
    ...("calls" in all ? [tile("Calls", signed(all.calls - all.old_calls, count))] : []),
    ...others.map((one) =>
      tile(one.label, signed(all[one.key] - all[`old_${one.key}`], formatOf(one))),
    ),
  ];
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
  const tiles = element("div");
  watch(NARROWING, () =>
    tiles.replaceChildren(
      figures(old ? changeTiles(profile) : runTiles(run, currentView(profile)), "tiles"),
    ),
  );
  return element(
    "div",
    { id: "summary" },
    element("h1", { title: run.command }, run.command),
    element("p", {}, circumstances(run)),
    old &&
      element("p", {}, "Against ", element("code", {}, old.command), ` · ${circumstances(old)}`),
    run.filters &&
      element("p", { id: "filters" }, "Exported with ", element("code", {}, run.filters)),
    tiles,
    notesList([...(profile.diff_notes ?? []), ...run.notes, ...oldNotes]),
  );
}
