// Reads the profile that the page carries, and builds the sections that it has data for.
import { byId, element, hideTooltip } from "./dom.js";
import { Explorer, isListed } from "./explorer.js";
import { FunctionTable } from "./functions.js";
import {
  bootSection,
  countersSection,
  histogramsSection,
  scopesSection,
  slowestSection,
  threadsSection,
  utilizationSection,
} from "./meters.js";
import { followTheme } from "./paint.js";
import { summary } from "./summary.js";
import { timelineSection } from "./timeline.js";

/** @param {Profile} profile */
function treeSections(profile) {
  if (!profile.functions.some(isListed)) return [];
  const functions = new FunctionTable(profile);
  return [new Explorer(profile, functions).section(), functions.section()];
}

/** @param {Profile} profile */
function sectionsOf(profile) {
  const { meters } = profile;
  if (!meters) return treeSections(profile);
  const later = [
    slowestSection,
    threadsSection,
    timelineSection,
    scopesSection,
    countersSection,
    histogramsSection,
    utilizationSection,
  ];
  return [
    bootSection(meters),
    ...treeSections(profile),
    ...later.map((make) => make(meters, profile)),
  ];
}

/** @param {Profile} profile */
function showProfile(profile) {
  document.title = `${profile.run.command} · tare`;
  byId("sections").append(summary(profile));
  for (const part of sectionsOf(profile)) {
    if (!part) continue;
    byId("sections").append(part);
    byId("contents").append(
      element("a", { href: `#${part.id}` }, part.querySelector("h2")?.textContent),
    );
  }
}

followTheme();
addEventListener("wheel", hideTooltip);
showProfile(JSON.parse(byId("profile").textContent ?? ""));
