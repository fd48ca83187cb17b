// What src/view/page_data puts into the page. Times are nanoseconds.

// A list of figures for each metric, under its name in model/metrics.h. A diff adds `old_NAME`, and
// its tree has `blamed`: the change in self time, where the diff blames the function.
type Columns = Record<string, ArrayLike<number>>;

interface Metric {
  key: string;
  label: string;
  title: string;
  unit: "nanoseconds" | "bytes" | "count";
}

// One entry a node. Node 0 is the root, and a parent precedes its children.
interface Tree {
  parent: number[];
  callee: number[];
  own: Columns;
  elsewhere?: Columns; // under --module: in functions of other modules that it calls
  remarks?: [node: number, text: string][];
  stand_ins: number[]; // nodes that only show who called their children
}

// The tree's own figures, by thread.
interface Parts {
  node: number[];
  thread: number[];
  own: Columns;
}

// The same by time. The two lists of times are by bucket.
interface Slices extends Parts {
  part: number[];
  bucket: number[];
  start_ns: number[];
  end_ns: number[];
}

interface FunctionRow {
  name: string;
  symbol?: string; // where it differs
  brief: string; // without arguments
  label: string; // made by the page
  module: string; // empty for [outside] and the like
  module_file?: string; // where the module goes by the name of a link
  aliases?: string[]; // of functions that the linker folded into the same code
  source: string;
  remark: string;
  listed?: true; // not for one that was not reached, or that a filter hides
  calls_mark: string;
  uncounted?: true; // no calls would only mean that nothing counted them
  frameless?: true;
  why?: string; // in a diff
  blamed?: boolean;
}

interface Sums {
  self: Columns;
  total: Columns;
}

interface Figures {
  all: Record<string, number>; // what shares are of
  order: number[]; // the functions to list, as the report ranks them
  functions: Sums;
  edges: Sums & { caller: number[]; callee: number[] };
}

// Made by view.js.
interface View extends Figures {
  metrics: Metric[];
  tree: Tree;
  within?: Parts; // the slices, cut to the range
  byThread: Columns; // of all threads, chosen or not
  threads: Set<number> | null;
  range: [from: number, to: number] | null;
  hidden: boolean[] | null;
}

interface Run {
  command: string;
  filters: string;
  clock: string;
  started_unix_ms: number;
  wall_ns: number;
  waiting_matters: boolean;
  least_sure_ns: number; // less time on a CPU than this rests on few samples
  overhead_ns: number;
  samples: number;
  leaves_only: boolean; // its samples have no stacks, so totals are not known
  covered_ns: number; // of `coverable_ns`, in functions with probes
  coverable_ns: number;
  probed: number;
  probeable: number;
  notes: string[];
}

type States = [state: string, ns: number][];

interface Thread {
  name: string;
  process: number;
  kernel: States;
  declared: States;
  spans: [name: string, isState: boolean, start_ns: number, ns: number][];
}

// A path inside a slow call. Parents come first.
interface CallRow {
  parent: number;
  function: number;
  ns: number;
  calls: number;
  typical?: { ns: number; calls: number };
}

interface CallDetail {
  unix_ms: number;
  states: States;
  arguments: [name: string, value: string][];
  inside?: CallRow[]; // only for the very slowest
}

interface SlowCall {
  detail?: CallDetail;
  unfinished?: boolean;
  path: number[]; // outermost first
  thread: number;
  start_ns: number;
  ns: number;
}

interface Line {
  function: number;
  file: string;
  line: number;
  place: string; // as in parse.c:12
  inlined: string;
  listed?: true; // it counts in the listing of its file
  ns: number;
  samples: number;
}

// The source text that was asked for, in one file.
interface Listing {
  file: string;
  warning: string;
  text: [line: number, text: string][];
}

// The samples of one line in one part: a node of one thread's own tree.
interface LineCells {
  row: number[];
  part: number[];
  thread: number[];
  ns: number[];
  samples: number[];
  part_ns: number[]; // in all the lines of that part
}

interface Lines {
  rows: Line[];
  whole_ns: number;
  least_sure_samples: number;
  cells?: LineCells; // older profiles have none
  listings: Listing[];
}

type WeighedPath = [path: number[], figure: number];

interface Heap {
  ended: boolean;
  sizes: [powerOfTwo: number, allocations: number, bytes: number][];
  points: [process: number, ns: number, bytes: number][];
  mappings: WeighedPath[];
}

interface LockGroup {
  name: string;
  kind: string;
  count: number;
  acquisitions?: number; // not known of a bare futex
  contended: number;
  wait_ns: number;
  waiters: WeighedPath[];
  holders: WeighedPath[];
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
  dropped_spans: number;
  scopes: Scope[];
  counters: [name: string, value: string][];
  gauges: [name: string, last: string, max: string][];
  distributions: Distribution[];
  utilization: [window_ns: number, share: number][];
  boot: [phase: string, module: string, start_ns: number, ns: number][];
}

// A diff has `old`, and nothing from `parts` on.
interface Profile {
  run: Run;
  old?: Run;
  diff_notes?: string[];
  metrics: Metric[]; // the first is a time; in a diff, the one that its causes are of
  first_metric: string;
  functions: FunctionRow[];
  figures: Figures;
  tree: Tree;
  parts?: Parts; // where there are several threads
  slices?: Slices;
  by_thread: Columns;
  threads: Thread[];
  processes: { name: string; command: string }[];
  lines?: Lines;
  heap?: Heap | null;
  locks?: { count: number; worst: LockGroup[] } | null;
  slowest: SlowCall[];
  meters?: Meters;
}

// A rectangle one row high, in CSS pixels.
interface Box {
  x: number;
  y: number;
  width: number;
}
