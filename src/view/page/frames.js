// The call tree as frames, top-down or bottom-up. A frame finds its children when first asked, so
// the work follows what is drawn and not the size of the profile.

/**
 * @typedef {object} Frame
 * @property {number} callee an index into the functions; the root has none
 * @property {Frame | null} parent
 * @property {(column: Column) => number} total what its width stands for
 * @property {(column: Column) => number} own the same without callees
 * @property {() => Frame[]} children
 */

/** @template Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
export function remembered(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

/** @param {Tree} tree @returns {Frame} */
export function topDown(tree) {
  const size = tree.parent.length;
  const first = new Int32Array(size);
  const next = new Int32Array(size);
  for (let node = size - 1; node > 0; node--) {
    next[node] = first[tree.parent[node]];
    first[tree.parent[node]] = node;
  }
  const totals = remembered((/** @type {Column} */ column) => {
    const sums = Float64Array.from(tree[column]);
    for (let node = size - 1; node > 0; node--) sums[tree.parent[node]] += sums[node];
    return sums;
  });

  /** @param {number} node @param {Frame | null} parent */
  function frameOf(node, parent) {
    /** @type {Frame[] | undefined} */
    let children;
    /** @type {Frame} */
    const frame = {
      callee: tree.callee[node],
      parent,
      total: (column) => totals(column)[node],
      own: (column) => tree[column][node],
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
    const total = remembered((/** @type {Column} */ summed) => {
      const values = tree[summed];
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

/** The sum over every node that is a match or lies under one. @param {Tree} tree @param {Column} column @param {boolean[]} matches */
export function matchedTotal(tree, column, matches) {
  const inside = new Uint8Array(tree.parent.length);
  let sum = 0;
  for (let node = 1; node < inside.length; node++) {
    inside[node] = inside[tree.parent[node]] || Number(matches[tree.callee[node]]);
    if (inside[node]) sum += tree[column][node];
  }
  return sum;
}
