// What the reader has chosen. It lives in the URL's fragment, so Back, reload and a link all keep it.

/** @type {{keys: string[], seen: string, react: () => void}[]} */
const WATCHERS = [];
let choices = new URLSearchParams(location.hash.slice(1));

/** @param {string} key */
export function choice(key) {
  return choices.get(key) ?? "";
}

/** @param {string} key */
export function choiceList(key) {
  return choices.getAll(key);
}

/** Equal for equal choices. @param {string[]} keys */
export function fingerprint(keys) {
  return JSON.stringify(keys.map(choiceList));
}

/**
 * Changes some choices; an empty value removes one.
 * @param {Record<string, string | string[]>} changes
 * @param {"push" | "replace"} entry whether Back undoes this step on its own
 */
export function choose(changes, entry = "push") {
  const before = String(choices);
  for (const [key, values] of Object.entries(changes)) {
    choices.delete(key);
    for (const value of [values].flat()) if (value) choices.append(key, value);
  }
  if (String(choices) === before) return;
  try {
    history[`${entry}State`](null, "", `#${choices}`);
  } catch {
    // Browsers ration history entries, and refuse them in a sandboxed frame. The view still changes.
  }
  notifyWatchers();
}

/** Calls `react` now, and whenever one of these choices changes. @param {string[]} keys @param {() => void} react */
export function watch(keys, react) {
  WATCHERS.push({ keys, seen: fingerprint(keys), react });
  react();
}

function notifyWatchers() {
  for (const watcher of WATCHERS) {
    const now = fingerprint(watcher.keys);
    if (now === watcher.seen) continue;
    watcher.seen = now;
    watcher.react();
  }
}

export function followHistory() {
  addEventListener("popstate", () => {
    choices = new URLSearchParams(location.hash.slice(1));
    notifyWatchers();
  });
}
