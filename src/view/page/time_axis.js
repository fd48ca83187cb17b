// Time on a CPU and waiting along the recording. A dragged range narrows the page to it.
import { element, hideTooltip, legend, section, showTooltip } from "./dom.js";
import { ROW, blank, drawAxis, redrawOnChange, themed } from "./paint.js";
import { choose, watch } from "./state.js";
import { chosenRange, chosenThreads } from "./view.js";

const CHART_HEIGHT = 64;
const BAR_PIXELS = 4;
const LEAST_DRAG = 3;

class TimeAxis {
  canvas = element("canvas", {
    tabindex: "0",
    role: "application",
    "aria-label":
      "Time axis. Plus and minus narrow and widen the range, the arrow keys move it, and Escape shows all.",
  });
  band = element("div", { class: "band", hidden: "" });
  view = element("div", { class: "time-axis" }, this.canvas, this.band);
  /** For each bar, how many threads were in that state on average. @type {Record<string, Float64Array>} */
  loads = {};
  /** Where a drag began, in pixels. @type {number | undefined} */
  anchor;

  /** @param {Profile} profile @param {Slices} slices */
  constructor(profile, slices) {
    this.profile = profile;
    this.slices = slices;
    this.first = slices.start_ns.reduce((a, b) => Math.min(a, b));
    this.length = slices.end_ns.reduce((a, b) => Math.max(a, b), this.first + 1) - this.first;
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.anchor = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.showChosen());
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("keydown", (event) => this.press(event));
    redrawOnChange(this.view, () => this.draw());
    watch(["thread"], () => this.draw());
    watch(["from", "to"], () => this.showChosen());
  }

  /** @param {number} x */
  timeAt(x) {
    return this.first + this.length * Math.min(Math.max(x / this.canvas.clientWidth, 0), 1);
  }

  /** @param {number} anchor @param {number} x @returns {[number, number]} */
  dragged(anchor, x) {
    return [this.timeAt(Math.min(anchor, x)), this.timeAt(Math.max(anchor, x))];
  }

  /** @param {PointerEvent} event */
  move(event) {
    if (this.anchor !== undefined) this.showBand(this.dragged(this.anchor, event.offsetX));
    const { cpu, waiting } = this.loads;
    const bar = Math.floor((event.offsetX / this.canvas.clientWidth) * (cpu?.length ?? 0));
    if (cpu?.[bar] === undefined) return hideTooltip();
    showTooltip(event, `At ${this.seconds(this.timeAt(event.offsetX))} s`, [
      ["Threads on a CPU", cpu[bar].toFixed(2)],
      ["Threads waiting", waiting[bar].toFixed(2)],
    ]);
  }

  /** @param {PointerEvent} event */
  release({ offsetX }) {
    if (this.anchor === undefined) return;
    const isClick = Math.abs(offsetX - this.anchor) < LEAST_DRAG;
    this.narrow(isClick ? null : this.dragged(this.anchor, offsetX));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const last = this.first + this.length;
    const [from, to] = chosenRange(this.profile) ?? [this.first, last];
    const step = (to - from) / 4;
    const [back, on] = [Math.min(step, from - this.first), Math.min(step, last - to)];
    /** @type {Record<string, [number, number] | null>} */
    const ranges = {
      "+": [from + step, to - step],
      "=": [from + step, to - step],
      "-": [Math.max(from - 2 * step, this.first), Math.min(to + 2 * step, last)],
      ArrowLeft: [from - back, to - back],
      ArrowRight: [from + on, to + on],
      Escape: null,
    };
    if (!Object.hasOwn(ranges, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.narrow(ranges[event.key]);
  }

  /** With about as many digits as a pointer can choose. @param {number} ns */
  seconds(ns) {
    const digits = Math.min(Math.max(Math.ceil(12 - Math.log10(this.length)), 0), 9);
    return String(Number((ns / 1e9).toFixed(digits)));
  }

  /** @param {[number, number] | null} range */
  narrow(range) {
    const isPart = range && range[1] - range[0] < this.length * 0.999;
    const [from, to] = isPart ? range.map((ns) => this.seconds(ns)) : ["", ""];
    if (!from || from !== to) choose({ from, to });
    this.showChosen();
  }

  showChosen() {
    this.anchor = undefined;
    this.showBand(chosenRange(this.profile));
  }

  /** @param {[number, number] | null} range */
  showBand(range) {
    this.band.hidden = !range;
    const [left, right] = (range ?? []).map((ns) => (100 * (ns - this.first)) / this.length);
    this.band.style.cssText = range ? `left: ${left}%; width: ${right - left}%` : "";
  }

  /** @param {string} key @param {number} bars */
  loadsOf(key, bars) {
    const { slices } = this;
    const chosen = chosenThreads(this.profile);
    const sums = new Float64Array(slices.start_ns.length);
    slices.bucket.forEach((bucket, row) => {
      if (chosen?.has(slices.thread[row]) !== false) sums[bucket] += slices.own[key][row];
    });
    const loads = new Float64Array(bars);
    const place = (/** @type {number} */ ns) => ((ns - this.first) / this.length) * bars;
    sums.forEach((ns, bucket) => {
      const [start, end] = [slices.start_ns[bucket], slices.end_ns[bucket]];
      const [left, right] = [place(start), place(end)];
      for (let bar = Math.floor(left); bar < right && start < end; bar++)
        loads[bar] += (ns / (end - start)) * (Math.min(right, bar + 1) - Math.max(left, bar));
    });
    return loads;
  }

  draw() {
    const width = this.canvas.clientWidth;
    if (!width) return;
    const bars = Math.ceil(width / BAR_PIXELS);
    const bottom = ROW + CHART_HEIGHT;
    const pen = blank(this.canvas, bottom);
    drawAxis(pen, this.first, this.length);
    // Each has a scale of its own, or a pool of idle threads would flatten the one that works.
    for (const [key, colour] of [
      ["waiting", "--idle"],
      ["cpu", "--bar"],
    ]) {
      const loads = (this.loads[key] = this.loadsOf(key, bars));
      const scale = CHART_HEIGHT / Math.max(1, ...loads);
      pen.fillStyle = themed(colour);
      loads.forEach((load, bar) =>
        pen.fillRect((bar * width) / bars, bottom, width / bars - 0.5, -load * scale),
      );
    }
  }
}

/** @param {Profile} profile */
export function timeSection(profile) {
  if (!profile.slices) return null;
  const key = legend([
    ["on a CPU", "var(--bar)"],
    ["waiting", "var(--idle)"],
  ]);
  const remark =
    "Drag over a range to narrow the page to it; calls are not kept by time. A click shows all.";
  const made = section("time", "Time", remark, new TimeAxis(profile, profile.slices).view);
  made.querySelector("header")?.append(key);
  return made;
}
