// The call tree as frames, top-down or bottom-up. A frame finds its children when first asked, so
// the work follows what is drawn and not the size of the profile.
import { remembered, treeTotals } from "./sums.js";

/**
 * @typedef {object} Frame
 * @property {number} callee an index into the functions; the root has none
 * @property {Frame | null} parent
 * @property {string} [remark] on this path
 * @property {(key: string) => number} total what its width stands for
 * @property {(key: string) => number} own the same without callees
 * @property {() => Frame[]} children
 */

/** @param {Tree} tree @returns {Frame} */
export function topDown(tree) {
  const size = tree.parent.length;
  const first = new Int32Array(size);
  const next = new Int32Array(size);
  for (let node = size - 1; node > 0; node--) {
    next[node] = first[tree.parent[node]];
    first[tree.parent[node]] = node;
  }
  const remarks = new Map(tree.remarks);
  const totals = remembered((/** @type {string} */ key) => treeTotals(tree, key));

  /** @param {number} node @param {Frame | null} parent */
  function frameOf(node, parent) {
    /** @type {Frame[] | undefined} */
    let children;
    /** @type {Frame} */
    const frame = {
      callee: tree.callee[node],
      parent,
      remark: remarks.get(node),
      total: (key) => totals(key)[node],
      own: (key) => tree.own[key][node],
      children() {
        if (children) return children;
        children = [];
        for (let child = first[node]; child; child = next[child])
          children.push(frameOf(child, frame));
        return children;
      },
    };
    return frame;
  }
  return frameOf(0, null);
}

/**
 * Each function, and under it the chains of callers that its own cost came through.
 * @param {Tree} tree
 * @returns {Frame}
 */
export function bottomUp(tree) {
  /**
   * @param {number} callee @param {Frame | null} parent
   * @param {number[]} origins the nodes whose cost this frame holds
   * @param {number[]} callers for each origin, the next ancestor to show
   */
  function frameOf(callee, parent, origins, callers) {
    /** @type {Frame[] | undefined} */
    let children;
    const total = remembered((/** @type {string} */ key) => {
      const values = tree.own[key];
      return origins.reduce((sum, node) => sum + values[node], 0);
    });
    /** @type {Frame} */
    const frame = {
      callee,
      parent,
      total,
      own: total,
      children: () => (children ??= split(frame, origins, callers)),
    };
    return frame;
  }

  /** @param {Frame} frame @param {number[]} origins @param {number[]} callers */
  function split(frame, origins, callers) {
    /** @type {Map<number, [number[], number[]]>} */
    const groups = new Map();
    for (let at = 0; at < callers.length; at++) {
      const node = callers[at];
      if (node === 0) continue;
      let group = groups.get(tree.callee[node]);
      if (!group) groups.set(tree.callee[node], (group = [[], []]));
      group[0].push(origins[at]);
      group[1].push(tree.parent[node]);
    }
    return [...groups].map(([callee, group]) => frameOf(callee, frame, ...group));
  }

  const nodes = [...tree.parent.keys()];
  return frameOf(-1, null, nodes, nodes);
}

/** The frames from below the root down to this one. @param {Frame} frame */
export function pathTo(frame) {
  const path = [];
  for (let at = frame; at.parent; at = at.parent) path.push(at);
  return path.reverse();
}

/** The frame that these functions lead to, or the last on the way that is there. @param {Frame} root @param {number[]} callees @param {(frame: Frame) => unknown} isThere */
export function frameAt(root, callees, isThere) {
  let frame = root;
  for (const callee of callees) {
    const child = frame.children().find((one) => one.callee === callee);
    if (!child || !isThere(child)) break;
    frame = child;
  }
  return frame;
}
