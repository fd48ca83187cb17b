// The slowest calls of the functions chosen with --time, each with its whole path.
import { element, firstOf, gauged, refill, section } from "./dom.js";
import { watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { duration } from "./words.js";

const FIRST_CALLS = 10;

/** A call path that wraps, outermost first, with its last function stressed. @param {Profile} profile @param {number[]} path */
export function pathText(profile, path) {
  const { hidden } = currentView(profile);
  const labels = path.filter((row) => !hidden?.[row]).map((row) => profile.functions[row].label);
  const last = element("b", {}, labels.pop() ?? "[outside]");
  return element("span", { class: "path" }, labels.map((label) => `${label} › `).join(""), last);
}

/** @param {Profile} profile @param {SlowCall} call @param {number} longest */
function slowCall(profile, call, longest) {
  const thread = profile.threads.length > 1 && profile.threads[call.thread]?.name;
  const when = [`at ${duration(call.start_ns)}`, thread].filter(Boolean).join(" · ");
  const head = [
    gauged(duration(call.ns), call.ns / longest),
    pathText(profile, call.path),
    element("small", {}, when),
  ];
  return element("li", {}, element("div", { class: "call" }, ...head));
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
  return section("slowest", "Slowest calls", "", list);
}
