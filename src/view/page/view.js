// The figures on show. They are C's, until the reader narrows them to some threads or a range of
// time, or hides functions; then they are sums of C's figures for the smallest parts.
import { hiddenBy } from "./names.js";
import { choice, choiceList, fingerprint } from "./state.js";
import { Pairs, byKey, grouped, treeSums, treeTotals } from "./sums.js";

export const NARROWING = ["thread", "hide", "from", "to"];

/** @type {{key: string, view: View} | undefined} */
let latestView;

/** @param {Profile} profile */
export function currentView(profile) {
  const key = fingerprint(NARROWING);
  if (latestView?.key !== key) latestView = { key, view: viewOf(profile) };
  return latestView.view;
}

/** The chosen metric, or else the first that has something to show. @param {Profile} profile */
export function currentMetric(profile) {
  const { metrics, all } = currentView(profile);
  const wanted = choice("metric") || profile.first_metric;
  return (
    metrics.find(({ key }) => key === wanted) ?? metrics.find(({ key }) => all[key]) ?? metrics[0]
  );
}

/** @param {Profile} profile */
export function chosenThreads({ parts, threads }) {
  const rows = choiceList("thread").map(Number);
  const known = rows.filter((row) => parts && threads[row]);
  return known.length ? new Set(known) : null;
}

/** In nanoseconds. @param {Profile} profile @returns {[from: number, to: number] | null} */
export function chosenRange({ slices }) {
  const [from, to] = ["from", "to"].map((key) => Math.round(parseFloat(choice(key)) * 1e9));
  return slices && from < to ? [from, to] : null;
}

/** @param {Profile} profile @returns {View} */
function viewOf(profile) {
  const [threads, range] = [chosenThreads(profile), chosenRange(profile)];
  const patterns = profile.old ? [] : choiceList("hide");
  const hidden = patterns.length ? hiddenBy(profile.functions, patterns) : null;
  const { metrics, tree, figures } = profile;
  if (!threads && !range && !hidden)
    return { ...figures, metrics, tree, threads, range, hidden, byThread: profile.by_thread };

  const parts = range ? partsWithin(profile, range) : profile.parts;
  let narrowed = tree;
  if (parts && (threads || range)) {
    const nodeOf = parts.node.map((node, at) =>
      threads?.has(parts.thread[at]) === false ? -1 : node,
    );
    narrowed = { ...tree, own: grouped(parts.own, tree.parent.length, nodeOf) };
  }
  if (hidden) narrowed = withoutHidden(narrowed, hidden, profile.functions.length);
  const byThread =
    parts && (range || hidden) ? threadSums(profile, parts, hidden) : profile.by_thread;
  return {
    ...figuresOf(narrowed, profile.functions),
    metrics: metrics.filter(({ key }) => key in narrowed.own),
    tree: narrowed,
    threads,
    range,
    hidden,
    byThread,
    within: range ? parts : undefined,
  };
}

/** @param {Profile} profile @param {Parts} parts @param {boolean[] | null} hidden */
function threadSums({ threads, tree }, parts, hidden) {
  const sums = grouped(parts.own, threads.length, parts.thread);
  if (!hidden || !sums.calls) return sums;
  const shown = parts.thread.map((row, at) => (hidden[tree.callee[parts.node[at]]] ? -1 : row));
  return { ...sums, ...grouped({ calls: parts.own.calls }, threads.length, shown) };
}

/** @param {Profile} profile @param {[number, number]} range @returns {Parts | undefined} */
function partsWithin({ slices }, [from, to]) {
  if (!slices) return undefined;
  const share = slices.bucket.map((bucket) => {
    const [start, end] = [slices.start_ns[bucket], slices.end_ns[bucket]];
    return Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start || 1);
  });
  const own = byKey(Object.keys(slices.own), (key) =>
    share.map((part, at) => Math.round(part * slices.own[key][at])),
  );
  return { node: slices.node, thread: slices.thread, own };
}

/**
 * A hidden function's callees and costs go to its caller, and its calls go nowhere.
 * @param {Tree} tree @param {boolean[]} hidden @param {number} functions
 * @returns {Tree}
 */
function withoutHidden(tree, hidden, functions) {
  const paths = new Pairs(functions);
  paths.number(-1, tree.callee[0]);
  const place = new Int32Array(tree.parent.length);
  for (let node = 1; node < place.length; node++) {
    const above = place[tree.parent[node]];
    place[node] = hidden[tree.callee[node]] ? above : paths.number(above, tree.callee[node]);
  }
  const size = paths.firsts.length;
  const own = grouped(tree.own, size, place);
  const shown = place.map((to, node) => (hidden[tree.callee[node]] ? -1 : to));
  if (own.calls) own.calls = grouped({ calls: tree.own.calls }, size, shown).calls;
  const recorded = new Uint8Array(size);
  const standIns = new Set(tree.stand_ins);
  shown.forEach((to, node) => to >= 0 && !standIns.has(node) && (recorded[to] = 1));
  return {
    parent: paths.firsts,
    callee: paths.seconds,
    own,
    elsewhere: tree.elsewhere && grouped(tree.elsewhere, size, place),
    remarks: tree.remarks?.map(([node, text]) => [shown[node], text]),
    stand_ins: [...recorded.keys()].filter((node) => !recorded[node]),
  };
}

/** @param {Tree} tree @param {FunctionRow[]} rows @returns {Figures} */
function figuresOf(tree, rows) {
  const keys = Object.keys(tree.own);
  const totals = byKey(keys, (key) => treeTotals(tree, key));
  const functions = treeSums(tree, totals, rows.length, tree.callee);
  const { self, total } = functions;
  const order = [...rows.keys()].filter(
    (row) =>
      rows[row].listed &&
      (self.calls?.[row] || keys.some((key) => key !== "calls" && total[key][row])),
  );
  const ranks = [self.cpu, self.waiting, self.calls, total.cpu].filter(Boolean);
  order.sort((a, b) => ranks.reduce((sign, rank) => sign || rank[b] - rank[a], 0));

  const pairs = new Pairs(rows.length);
  const standIns = new Set(tree.stand_ins);
  const edgeOf = tree.callee.map((callee, node) =>
    node && !standIns.has(node) && rows[callee].listed
      ? pairs.number(tree.callee[tree.parent[node]], callee)
      : -1,
  );
  const edges = treeSums(tree, totals, pairs.firsts.length, edgeOf);
  return {
    all: byKey(keys, (key) => totals[key][0]),
    order,
    functions,
    edges: { caller: pairs.firsts, callee: pairs.seconds, ...edges },
  };
}
