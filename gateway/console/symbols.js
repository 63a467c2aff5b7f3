// Colours by force, and shapes by kind and domain.

import { h } from "./dom.js";

export const FORCES = [
  { name: "Other", colour: "#f2cf5b" },
  { name: "Friendly", colour: "#56b4ff" },
  { name: "Opposing", colour: "#ff7062" },
  { name: "Neutral", colour: "#62d992" },
];
/** For what is destroyed, or no longer heard from. */
export const GREY = "#7d8896";

/** Outlines that point north, within 10 pixels of their centre. @type {Record<string, string>} */
const OUTLINES = {
  aircraft: "M0-10L1.6-6 1.8-2.5 8.5 3V4.8L1.8 3.2 1.5 6.2 4 8.3V9.5L0 8.6-4 9.5V8.3L-1.5 6.2-1.8 3.2-8.5 4.8V3L-1.8-2.5-1.6-6Z",
  helicopter: "M0-7Q3-6.5 3-3.5L7.5-7.5 8.5-6.3 3-1.2 8.5 3.8 7.5 5 2.3.8 1 3V7.5H3V9.3H-3V7.5H-1V3L-2.3.8-7.5 5-8.5 3.8-3-1.2-8.5-6.3-7.5-7.5-3-3.5Q-3-6.5 0-7Z",
  land: "M-5.2-5.5H-2.8V-3.5H-.9V-10H.9V-3.5H2.8V-5.5H5.2V7.5H2.8V6H-2.8V7.5H-5.2Z",
  surface: "M0-10Q4-5.5 4-1V7L3 9H-3L-4 7V-1Q-4-5.5 0-10Z",
  subsurface: "M0-10Q2.4-9.5 2.4-6V-4.5H5V-2.5H2.4V4L1 7.5 3.8 8.5V10H-3.8V8.5L-1 7.5-2.4 4V-2.5H-5V-4.5H-2.4V-6Q-2.4-9.5 0-10Z",
  space: "M-2.5-4H2.5V-1H4V-3H9.5V3H4V1H2.5V4H-2.5V1H-4V3H-9.5V-3H-4V-1H-2.5Z",
  life: "M0-6L2.5-2.5A3.5 3.5 0 1 1-2.5-2.5Z",
  munition: "M0-7L1.5-4V3L3.2 6H-3.2L-1.5 3V-4Z",
  other: "M0-6L6 0 0 6-6 0Z",
  object: "M0-7L6-3.5V3.5L0 7-6 3.5V-3.5Z",
  codelet: "M-3-6L-1.3-4.3-5.6 0-1.3 4.3-3 6-9 0ZM3-6L9 0 3 6 1.3 4.3 5.6 0 1.3-4.3Z",
};
export const PATHS = Object.fromEntries(Object.entries(OUTLINES).map(([shape, outline]) => [shape, new Path2D(outline)]));

/** SISO numbers ten of each of the three sides in turn. @param {number} force */
export function forceOf(force) {
  return force >= 1 && force <= 30 ? ((force - 1) % 3) + 1 : 0;
}

/** @param {string} entityType */
export function shapeOf(entityType) {
  const [kind, domain, , category] = entityType.split(".").map(Number);
  if (kind !== 1) return { 2: "munition", 3: "life" }[kind] ?? "other";
  if (domain === 2 && category >= 20 && category <= 25) return "helicopter";
  return ["other", "land", "aircraft", "surface", "subsurface", "space"][domain] ?? "other";
}

/** @param {import("./world.js").Track} track */
export function colourOf({ object, force }) {
  return object.stale || object.entity?.damage === 3 ? GREY : FORCES[force].colour;
}

/** @param {string} shape @param {string} colour */
export function icon(shape, colour) {
  return h("svg.icon", { viewBox: "-11 -11 22 22", "aria-hidden": true }, h("path", { d: OUTLINES[shape], fill: colour }));
}

/** @param {import("./world.js").Track} track */
export function iconOf(track) {
  if (track.object.entity) return icon(track.shape, colourOf(track));
  return track.object.class === "Codelet" ? icon("codelet", "#c79bff") : icon("object", "#8fa3b8");
}
