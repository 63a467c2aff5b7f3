// Numbers as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null} value */
export function count(value) {
  return value === null ? "–" : WHOLE.format(Math.round(value) || 0);
}

/** @param {number} value */
export function short(value) {
  return value < 10_000 ? count(value) : SHORT.format(value);
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "–";
  if (Math.abs(seconds) < 1) return `${(seconds * 1000).toFixed(1)} ms`;
  return Math.abs(seconds) < 120 ? `${seconds.toFixed(0)} s` : `${count(seconds / 60)} min`;
}

/** @param {string | number} time */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/** A number that is not finite comes as null. @param {number | null} degrees @param {"NS" | "EW"} sides @param {number} [digits] */
export function angle(degrees, sides, digits = 4) {
  if (degrees === null) return "–";
  return `${Math.abs(degrees).toFixed(digits)}° ${sides[degrees < 0 ? 1 : 0]}`;
}

/** Reads JSON, and keeps the digits of a 64-bit integer that a number would round. @param {string} text @returns {any} */
export function parseExactly(text) {
  return JSON.parse(text, (_, value, /** @type {{ source?: string }} */ { source = "" } = {}) =>
    (!Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? /** @type {any} */ (JSON).rawJSON(source) : value));
}

/** @param {unknown} error */
export function cause(error) {
  return error instanceof Error ? error.message : String(error);
}
