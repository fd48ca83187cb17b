// The locks, the longest wait first, each with who waited for it and who held it meanwhile.
import { element, firstOf, gauged, refill, section, unfolding } from "./dom.js";
import { pathList } from "./paths.js";
import { watch } from "./state.js";
import { count, counted, duration, percent } from "./words.js";

const FIRST_LOCKS = 10;

/** @param {LockGroup} lock */
function lockFacts({ kind, count: locks, acquisitions, contended }) {
  const use =
    acquisitions === undefined
      ? counted(contended, "wait")
      : `${count(contended)} of ${counted(acquisitions, "acquisition")} contended (${percent(contended, acquisitions)})`;
  return `${kind}${locks > 1 ? ` × ${count(locks)}` : ""} · ${use}`;
}

/** @param {Profile} profile @param {LockGroup} lock @param {number} rank @param {number} longest */
function lockItem(profile, lock, rank, longest) {
  const line = [
    gauged(duration(lock.wait_ns), lock.wait_ns / longest),
    element("span", { class: "path" }, element("b", {}, lock.name)),
    element("small", {}, lockFacts(lock)),
  ];
  if (!lock.wait_ns) return element("li", { class: "call" }, ...line);
  /** @param {string} heading @param {WeighedPath[]} paths */
  const list = (heading, paths) =>
    pathList(profile, heading, paths, ([path, ns]) => [path, duration(ns), ns / lock.wait_ns]);
  const inside = () => [list("Waited in", lock.waiters), list("Held meanwhile by", lock.holders)];
  return element("li", {}, unfolding(`lock${rank}`, line, inside));
}

/** @param {Profile} profile */
export function locksSection(profile) {
  if (!profile.locks) return null;
  const { worst, count: all } = profile.locks;
  /** @param {LockGroup[]} shown */
  const show = (shown) =>
    element(
      "ol",
      { class: "calls" },
      ...shown.map((lock, rank) => lockItem(profile, lock, rank, worst[0].wait_ns)),
    );
  const list = element("div");
  watch(["hide"], () => refill(list, firstOf(worst, FIRST_LOCKS, show)));
  const remarks = [
    all
      ? "By the time spent waiting for them. Open one to see who waited, and for whom."
      : "None was taken.",
  ];
  if (all > worst.length) remarks.push(`Of ${count(all)} the first are here; the report has all.`);
  return section("locks", "Locks", remarks.join(" "), list);
}
