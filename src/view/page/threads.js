// Processes and threads: their costs, their states, and the choice among them.
import { button, element, firstOf, legend, refill, section, table, withTooltip } from "./dom.js";
import { withShare } from "./fields.js";
import { barRow } from "./meters.js";
import { namedColour } from "./paint.js";
import { choose, watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { count, duration, percent } from "./words.js";

/** @type {Record<string, string>} */
const KERNEL_COLOURS = {
  running: "oklch(0.72 0.14 155)",
  runnable: "oklch(0.82 0.14 90)",
  lock: "oklch(0.68 0.16 25)",
  io: "oklch(0.68 0.13 255)",
  sleep: "oklch(0.8 0.03 260)",
  other: "oklch(0.7 0.04 320)",
  unseen: "oklch(0.85 0 0)",
};
const FIRST_THREADS = 12;

/** @typedef {{name: string, detail: string, rows: number[]}} ThreadGroup */

/** @param {string} state */
function stateColour(state) {
  return Object.hasOwn(KERNEL_COLOURS, state) ? KERNEL_COLOURS[state] : namedColour(state);
}

/** One bar, divided among states. @param {string} name @param {States} states */
export function statesBar(name, states) {
  const whole = states.reduce((sum, [, ns]) => sum + ns, 0);
  const parts = states.map(([state, ns]) => {
    const style = `width: ${(100 * ns) / whole}%; background: ${stateColour(state)}`;
    const label = ns / whole > 0.15 && `${state} ${percent(ns, whole)}`;
    return withTooltip(element("span", { style }, label), `${name}: ${state}`, [
      ["Time", duration(ns)],
      ["Share", percent(ns, whole)],
    ]);
  });
  return element("div", { class: "track" }, ...parts);
}

/** @param {Thread[]} threads @param {"kernel" | "declared"} kind @returns {States} */
function statesOf(threads, kind) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const [state, ns] of threads.flatMap((thread) => thread[kind]))
    sums.set(state, (sums.get(state) ?? 0) + ns);
  return [...sums].filter(([, ns]) => ns);
}

/** @param {States} states */
export function statesLegend(states) {
  return legend(states.map(([state]) => [state, stateColour(state)]));
}

/** Adds these threads to the choice, or takes them out. @param {Profile} profile @param {number[]} rows */
function toggleThreads(profile, rows) {
  const chosen = new Set(currentView(profile).threads);
  const leave = rows.every((row) => chosen.has(row));
  for (const row of rows) chosen[leave ? "delete" : "add"](row);
  choose({ thread: [...chosen].map(String) });
}

/** @param {Profile} profile @param {string} noun @param {ThreadGroup[]} groups */
function groupTable(profile, noun, groups) {
  /** @param {Columns} columns @param {string} key @param {number[]} rows */
  const sum = (columns, key, rows) => rows.reduce((all, row) => all + columns[key][row], 0);
  const whole = profile.by_thread;
  const ranked = groups
    .filter(({ rows }) => rows.length)
    .sort((a, b) => sum(whole, "cpu", b.rows) - sum(whole, "cpu", a.rows));
  const place = element("div");
  let shown = ranked;
  const show = () => {
    const { byThread, threads: chosen } = currentView(profile);
    const allCpu = sum(byThread, "cpu", [...profile.threads.keys()]);
    const rows = shown.map(({ name, detail, rows: members }) => {
      const picker = button("", () => toggleThreads(profile, members), {
        class: "pick",
        title: `${name}\n${detail}`,
      });
      picker.append(name, " ", element("small", {}, detail));
      picker.disabled = !profile.parts;
      picker.ariaPressed = String(members.every((row) => chosen?.has(row)));
      const [cpu, waiting] = ["cpu", "waiting"].map((key) => sum(byThread, key, members));
      const calls = byThread.calls && sum(byThread, "calls", members);
      const states = statesOf(
        members.map((row) => profile.threads[row]),
        "kernel",
      );
      return [
        picker,
        withShare(duration(cpu), cpu, allCpu),
        waiting > 0 && duration(waiting),
        calls > 0 && count(calls),
        statesBar(name, states),
      ];
    });
    refill(place, table([noun, "On CPU", "Waiting", "Calls", "States, over its whole life"], rows));
    return place;
  };
  const list = firstOf(ranked, FIRST_THREADS, (first) => {
    shown = first;
    return show();
  });
  watch(NARROWING, show);
  list.className = `groups by-${noun.toLowerCase()}`;
  return list;
}

/** @param {Thread[]} threads */
function declaredStates(threads) {
  const bars = threads.flatMap((thread) => {
    const states = statesOf([thread], "declared");
    const whole = states.reduce((sum, [, ns]) => sum + ns, 0);
    return whole ? [barRow(thread.name, statesBar(thread.name, states), duration(whole))] : [];
  });
  if (!bars.length) return null;
  const list = element("div", { class: "bar-rows declared" }, ...bars);
  const heading = element("h3", {}, "As the program declared");
  return element("div", {}, heading, list, statesLegend(statesOf(threads, "declared")));
}

/** @param {Profile} profile */
export function threadsSection(profile) {
  const { threads, processes } = profile;
  const [kernel, declared] = [statesOf(threads, "kernel"), declaredStates(threads)];
  if (threads.length < 2 && !kernel.length && !declared) return null;
  /** @type {ThreadGroup[]} */
  const byProcess = processes.map(({ name, command }) => ({ name, detail: command, rows: [] }));
  threads.forEach(({ process }, row) => byProcess[process].rows.push(row));
  const byThread = threads.map(({ name }, row) => ({ name, detail: "", rows: [row] }));
  return section(
    "threads",
    "Threads",
    profile.parts ? "Choose some to narrow the page to them." : "",
    processes.length > 1 && groupTable(profile, "Process", byProcess),
    groupTable(profile, "Thread", byThread),
    statesLegend(kernel),
    declared,
  );
}
