// Prints, as JSON, the slices of each track that DevTools' own parser finds in a trace.
import { readFileSync } from "node:fs";
import { analyzeEvents } from "@paulirish/trace_engine/analyze-trace.mjs";

const { traceEvents } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { parsedTrace } = await analyzeEvents(traceEvents);
const tracks = {};
for (const { threads } of parsedTrace.data.Renderer.processes.values())
  for (const { name, entries } of threads.values())
    tracks[name] = entries.map((entry) => [entry.name, entry.dur]);
console.log(JSON.stringify(tracks));
