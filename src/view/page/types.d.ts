// What html.c puts into the page. Times are nanoseconds.

type Column = "self_ns" | "cpu_ns" | "calls" | "old_self_ns" | "old_calls";

// One entry a node. Node 0 is the root, and a parent precedes its children. Only a diff has the
// old columns, and it lacks `cpu_ns`.
type Tree = Record<Column | "parent" | "callee", number[]>;

interface FunctionRow {
  name: string;
  label: string; // without arguments
  module: string;
  source: string;
  remark: string;
  calls: number;
  self_ns: number;
  cpu_ns: number; // a diff has the old figures in place of this and the next
  total_ns: number;
  old_calls: number;
  old_self_ns: number;
}

type Edge = [caller: number, callee: number, calls: number, ns: number];

interface Run {
  command: string;
  clock: string;
  uncounted: boolean;
  started_unix_ms: number;
  wall_ns: number;
  all_ns: number;
  waiting_ns: number; // 0 where it is too little to show
  calls: number;
  overhead_ns: number;
  samples: number;
  probed: number;
  probeable: number;
  notes: string[];
}

interface Thread {
  name: string;
  kernel: [state: string, ns: number][];
  declared: [state: string, ns: number][];
  spans: [name: string, isState: boolean, start_ns: number, ns: number][];
}

interface Scope {
  name: string;
  parent: number;
  phase: boolean;
  calls: number;
  total_ns: number;
  max_ns: number;
  user_ns: number;
  system_ns: number;
}

interface Distribution {
  name: string;
  kind: "value" | "pause" | "latency";
  count: number;
  marks: [label: string, value: string][];
  buckets: [low: number, high: number, count: number][];
}

interface Meters {
  threads: Thread[];
  dropped_spans: number;
  scopes: Scope[];
  counters: [name: string, value: string][];
  gauges: [name: string, last: string, max: string][];
  distributions: Distribution[];
  utilization: [window_ns: number, share: number][];
  boot: [phase: string, module: string, start_ns: number, ns: number][];
  slowest: [innermostFirst: number[], start_ns: number, ns: number][];
}

interface Profile {
  run: Run;
  old?: Run;
  by_calls: boolean;
  functions: FunctionRow[];
  tree: Tree;
  edges: Edge[];
  meters?: Meters;
}

// A rectangle one row high, in CSS pixels.
interface Box {
  x: number;
  y: number;
  width: number;
}
