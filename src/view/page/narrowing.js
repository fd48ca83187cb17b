// The bar that says what the figures are narrowed to, and undoes it.
import { button, byId, element, refill } from "./dom.js";
import { choiceList, choose, watch } from "./state.js";
import { NARROWING, currentView } from "./view.js";
import { counted, duration, percent } from "./words.js";

/** @param {string} pattern @param {Record<string, string>} also */
export function hidePattern(pattern, also = {}) {
  choose({ ...also, hide: [...new Set(choiceList("hide")).add(pattern)] });
}

/** @param {string} text @param {string} pattern @param {Record<string, string>} also */
export function hideButton(text, pattern, also = {}) {
  const title = "Its time goes to its callers, as with --hide";
  return button(text, () => hidePattern(pattern, also), { class: "action", title });
}

/** @param {string} text @param {Record<string, string | string[]>} undo */
function chip(text, undo) {
  return button(text, () => choose(undo), { class: "chip", title: `${text}\nClick to undo` });
}

/** @param {Profile} profile */
function chipsOf(profile) {
  const { threads, range, hidden } = currentView(profile);
  const chips = [];
  if (range) {
    const [from, to] = range;
    const text = `From ${from / 1e9} s to ${to / 1e9} s (${duration(to - from)})`;
    chips.push(chip(text, { from: "", to: "" }));
  }
  if (threads) {
    const [first] = threads;
    const text = threads.size > 1 ? counted(threads.size, "thread") : profile.threads[first].name;
    chips.push(chip(`Only ${text}`, { thread: "" }));
  }
  const patterns = hidden ? choiceList("hide") : [];
  for (const pattern of patterns)
    chips.push(chip(`Hiding ${pattern}`, { hide: patterns.filter((other) => other !== pattern) }));
  return chips;
}

/** How much is left, and how much of that comes from slices that the range cuts. @param {Profile} profile */
function amountLeft(profile) {
  const { all, range, threads, within } = currentView(profile);
  const { slices } = profile;
  let estimated = 0;
  if (range && within)
    slices?.bucket.forEach((bucket, at) => {
      const isCut = slices.start_ns[bucket] < range[0] || slices.end_ns[bucket] > range[1];
      if (isCut && threads?.has(slices.thread[at]) !== false) estimated += within.own.cpu[at];
    });
  const doubt =
    estimated > all.cpu / 10
      ? `, ${percent(estimated, all.cpu)} of it estimated from slices that reach beyond the range`
      : "";
  return `${duration(all.cpu)} on a CPU${doubt}`;
}

/** @param {Profile} profile */
export function showNarrowing(profile) {
  const bar = byId("narrowing");
  watch(NARROWING, () => {
    const chips = chipsOf(profile);
    const left = element("span", {}, amountLeft(profile));
    refill(bar, ...chips, left);
    bar.hidden = !chips.length;
    if (bar.hidden) bar.replaceChildren();
  });
}
