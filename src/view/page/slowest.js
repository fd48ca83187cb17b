// The slowest calls of the functions chosen with --time, each with its whole path and what
// happened inside it.
import { functionLink } from "./chosen.js";
import { element, figures, firstOf, gauged, refill, section, table, unfolding } from "./dom.js";
import { withShare } from "./fields.js";
import { pathText } from "./paths.js";
import { watch } from "./state.js";
import { statesBar, statesLegend } from "./threads.js";
import { NARROWING, currentView } from "./view.js";
import { count, duration } from "./words.js";

const DEEPEST_INDENT = 12;
const FIRST_CALLS = 10;

/** Depth first, the costliest child first, without hidden functions. @param {CallRow[]} rows @param {boolean[] | null} hidden */
function inTreeOrder(rows, hidden) {
  /** @type {number[][]} */
  const children = rows.map(() => []);
  rows.forEach(({ parent }, at) => children[parent]?.push(at));
  const shown = [];
  const pending = [{ at: 0, depth: 0 }];
  for (let next; (next = pending.pop());) {
    const isShown = !hidden?.[rows[next.at].function];
    if (isShown) shown.push({ row: rows[next.at], depth: next.depth });
    for (const at of children[next.at].sort((a, b) => rows[a].ns - rows[b].ns))
      pending.push({ at, depth: next.depth + Number(isShown) });
  }
  return shown;
}

/** @param {Profile} profile @param {SlowCall} call @param {CallRow[]} rows */
function insideTable(profile, call, rows) {
  const cells = inTreeOrder(rows, currentView(profile).hidden).map(({ row, depth }) => {
    const { ns, calls, typical } = row;
    const name = functionLink(profile, row.function);
    name.style.paddingLeft = `${12 * Math.min(depth, DEEPEST_INDENT)}px`;
    return [
      name,
      ns > 0 && withShare(duration(ns), Math.min(ns, call.ns), call.ns),
      typical && typical.ns >= 1 && duration(typical.ns),
      calls > 0 && count(calls),
      typical && calls > 0 && count(Number(typical.calls.toFixed(typical.calls < 100 ? 2 : 0))),
    ];
  });
  return table(["Function", "Took", "Typically", "Calls", "Typical calls"], cells);
}

/** @param {Profile} profile @param {SlowCall} call @param {CallDetail} detail */
function callDetail(profile, call, { unix_ms: began, states, arguments: given, inside }) {
  const unseen = call.ns - states.reduce((sum, [, ns]) => sum + ns, 0);
  /** @type {States} */
  const spent = unseen > call.ns / 10 ? [...states, ["unseen", unseen]] : states;
  return [
    figures([["Began", new Date(began).toISOString()], ...given], "arguments"),
    states.length > 0 && statesBar("This call", spent),
    states.length > 0 && statesLegend(spent),
    inside?.[0]
      ? insideTable(profile, call, inside)
      : element("p", {}, "The page has no tree for this call."),
  ];
}

/** @param {Profile} profile @param {SlowCall} call @param {number} longest */
function slowCall(profile, call, longest) {
  const thread = profile.threads.length > 1 && profile.threads[call.thread]?.name;
  const when = [call.unfinished && "had not returned", `at ${duration(call.start_ns)}`, thread]
    .filter(Boolean)
    .join(" · ");
  const head = [
    gauged(duration(call.ns), call.ns / longest),
    pathText(profile, call.path),
    element("small", {}, when),
  ];
  const { detail } = call;
  if (!detail) return element("li", {}, element("div", { class: "call" }, ...head));
  const id = `call${profile.slowest.indexOf(call)}`;
  return element(
    "li",
    {},
    unfolding(id, head, () => callDetail(profile, call, detail)),
  );
}

/** @param {Profile} profile */
export function slowestSection(profile) {
  if (!profile.slowest.length) return null;
  const list = element("div");
  watch(NARROWING, () => {
    const { threads, range, hidden } = currentView(profile);
    const calls = profile.slowest.filter(
      ({ thread, start_ns: start, ns, path }) =>
        threads?.has(thread) !== false &&
        !hidden?.[path[path.length - 1]] &&
        (!range || (start < range[1] && start + ns > range[0])),
    );
    /** @param {SlowCall[]} shown */
    const show = (shown) =>
      element(
        "ol",
        { class: "calls" },
        ...shown.map((call) => slowCall(profile, call, calls[0].ns)),
      );
    refill(
      list,
      calls.length ? firstOf(calls, FIRST_CALLS, show) : element("p", {}, "None is in this part."),
    );
  });
  const remark = profile.slowest[0].detail
    ? "Open one to see inside it, beside the mean of the other calls by the same path."
    : "";
  return section("slowest", "Slowest calls", remark, list);
}
