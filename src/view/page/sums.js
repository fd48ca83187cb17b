// Sums over a call tree, for the views that C could not foresee. They follow profile/analysis.c.

/** @template Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
export function remembered(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

/** @template Value @param {string[]} keys @param {(key: string) => Value} compute */
export function byKey(keys, compute) {
  return Object.fromEntries(keys.map((key) => [key, compute(key)]));
}

/**
 * Adds each row to its group. A negative group leaves the row out.
 * @param {Columns} columns @param {number} groups @param {ArrayLike<number>} groupOf
 * @returns {Columns}
 */
export function grouped(columns, groups, groupOf) {
  return byKey(Object.keys(columns), (key) => {
    const [values, sums] = [columns[key], new Float64Array(groups)];
    for (let row = 0; row < groupOf.length; row++)
      if (groupOf[row] >= 0) sums[groupOf[row]] += values[row];
    return sums;
  });
}

/** Each node's figure with its callees'. @param {Tree} tree @param {string} key */
export function treeTotals({ parent, own, elsewhere }, key) {
  const sums = Float64Array.from(own[key]);
  const more = elsewhere?.[key];
  for (let node = sums.length - 1; node >= 0; node--) {
    if (more) sums[node] += more[node];
    if (node) sums[parent[node]] += sums[node];
  }
  return sums;
}

/**
 * The groups again, without the nodes that lie under another of their group, so that a total counts
 * recursion once.
 * @param {Tree} tree @param {number} groups @param {ArrayLike<number>} groupOf
 */
function outermost({ parent }, groups, groupOf) {
  const size = new Int32Array(parent.length).fill(1);
  for (let node = parent.length - 1; node > 0; node--) size[parent[node]] += size[node];
  const preorder = new Int32Array(parent.length);
  const nextFree = new Int32Array(parent.length).fill(1);
  for (let node = 1; node < parent.length; node++) {
    const at = nextFree[parent[node]];
    preorder[at] = node;
    nextFree[parent[node]] += size[node];
    nextFree[node] = at + 1;
  }
  const covered = new Int32Array(groups);
  const kept = new Int32Array(parent.length).fill(-1);
  preorder.forEach((node, at) => {
    if (groupOf[node] < 0 || at < covered[groupOf[node]]) return;
    kept[node] = groupOf[node];
    covered[groupOf[node]] = at + size[node];
  });
  return kept;
}

/**
 * @param {Tree} tree @param {Columns} totals @param {number} groups @param {ArrayLike<number>} groupOf
 * @returns {Sums}
 */
export function treeSums(tree, totals, groups, groupOf) {
  return {
    self: grouped(tree.own, groups, groupOf),
    total: grouped(totals, groups, outermost(tree, groups, groupOf)),
  };
}

/** Numbers pairs of indices, in the order of their first sight. */
export class Pairs {
  /** @type {number[]} */
  firsts = [];
  /** @type {number[]} */
  seconds = [];
  /** @type {Map<number, number>} */
  numbers = new Map();

  /** @param {number} seconds more than any second index */
  constructor(seconds) {
    this.stride = seconds;
  }

  /** @param {number} first @param {number} second */
  number(first, second) {
    const key = first * this.stride + second;
    let number = this.numbers.get(key);
    if (number === undefined) {
      this.numbers.set(key, (number = this.firsts.length));
      this.firsts.push(first);
      this.seconds.push(second);
    }
    return number;
  }
}

/** The sum over every node that is a match or lies under one. @param {Tree} tree @param {string} key @param {boolean[]} matches */
export function matchedTotal(tree, key, matches) {
  const totals = treeTotals(tree, key);
  const inside = new Uint8Array(totals.length);
  let sum = 0;
  for (let node = 1; node < inside.length; node++) {
    const covered = inside[tree.parent[node]];
    inside[node] = covered || Number(matches[tree.callee[node]]);
    if (inside[node] && !covered) sum += totals[node];
  }
  return sum;
}
