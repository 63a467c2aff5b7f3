// The lists beside the map: entities, and the tree of all objects.

import { action, h, hint } from "./dom.js";
import { count } from "./format.js";
import { isFaulty } from "./panels.js";
import { status } from "./status.js";
import { FORCES, icon, iconOf } from "./symbols.js";
import { world } from "./world.js";

/** @typedef {import("./world.js").Track} Track */

const MOST_ROWS = 200;
const DEEPEST_INDENT = 8;
const { compare } = new Intl.Collator("en", { numeric: true });

/** The objects of the tree whose children are hidden. @type {Set<string>} */
const folded = new Set();

/** @param {string} id */
export function toggleFold(id) {
  if (!folded.delete(id)) folded.add(id);
}

/** @param {string} search */
function matcher(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {Track} */ { label, object }) => {
    if (!words.length) return true;
    const { dis_id = "", type = "", type_name = "" } = object.entity ?? {};
    const text = `${label} ${object.name ?? ""} ${dis_id} ${type} ${type_name} ${object.class}`.toLowerCase();
    return words.every((word) => text.includes(word) || word === object.id || word === object.owner);
  };
}

/** The first by label, without sorting them all. @param {Track[]} tracks */
function firstRows(tracks) {
  /** @type {Track[]} */
  let rows = [];
  let last = null;
  const trim = () => rows.sort((a, b) => compare(a.label, b.label)).slice(0, MOST_ROWS);
  for (const track of tracks) {
    if (last === null || compare(track.label, last) < 0) rows.push(track);
    if (rows.length === 2 * MOST_ROWS) last = (rows = trim())[MOST_ROWS - 1].label;
  }
  return trim();
}

/** SISO's name without the levels above the last. @param {Entity} entity */
export function modelOf({ type_name }) {
  return type_name.split(" / ").at(-1) ?? type_name;
}

/** @param {Track} track @param {import("./dom.js").Child} note */
function row(track, note) {
  const { id } = track.object;
  return h("button.row", { ...action("select", id), "aria-current": id === world.selected }, iconOf(track), h("b", {}, track.label), note);
}

/** @param {number} total */
function remainder(total) {
  return total > MOST_ROWS && hint(`${count(total - MOST_ROWS)} more. Search to narrow the list.`);
}

/** @param {string} search */
export function entityList(search) {
  const matches = matcher(search);
  const found = [...world.tracks.values()].filter((track) => track.object.entity && matches(track));
  if (!found.length) return hint(search ? "No entity matches." : "No entities.");
  const note = (/** @type {Track} */ { object }) => object.entity && h("span.dim", {}, modelOf(object.entity));
  return [...firstRows(found).map((track) => row(track, note(track))), remainder(found.length)];
}

/** Plain entities with no children are left to the other list, unless they are searched for. @param {string} search */
export function objectTree(search) {
  const [all, matches] = [[...world.tracks.values()], matcher(search)];
  const children = Map.groupBy(all, ({ object }) => (world.tracks.has(object.parent ?? "") ? object.parent : undefined));
  const faulty = new Set(status.codelets.filter(isFaulty).map(({ id }) => id));
  const isNotable = (/** @type {Track} */ { object }) => !object.entity || object.name || object.sets || children.has(object.id);
  // Objects that name each other as parents hang from no root.
  const isCyclic = (/** @type {Track} */ track) => {
    let above = world.tracks.get(track.object.parent ?? "");
    for (let steps = 0; above && above.object.id > track.object.id && steps < 64; steps++) above = world.tracks.get(above.object.parent ?? "");
    return above === track;
  };
  const roots = search ? all.filter(matches) : [...(children.get(undefined) ?? []).filter(isNotable), ...all.filter(isCyclic)];
  /** @type {Element[]} */
  const rows = [];
  const seen = new Set();
  const add = (/** @type {Track} */ track, /** @type {number} */ depth) => {
    const { id, persistent, class: className } = track.object;
    if (seen.has(id) || seen.add(id).size > MOST_ROWS) return;
    const [below, isOpen] = [children.get(id), !folded.has(id)];
    const note = faulty.has(id) ? h("span.bad", {}, "fault") : h("span.dim", {}, persistent ? `${className}, persistent` : className);
    const fold = below ? h("button.fold", { ...action("fold", id), "aria-expanded": String(isOpen), "aria-label": "Children" }) : h("i");
    rows.push(h("div.branch", {}, Array.from({ length: Math.min(depth, DEEPEST_INDENT) }, () => h("i")), fold, row(track, note)));
    if (below && isOpen) firstRows(below).forEach((child) => add(child, depth + 1));
  };
  // Those with children come first, or a battle's radios would crowd them out.
  const [parents, leaves] = [true, false].map((isParent) => roots.filter(({ object }) => children.has(object.id) === isParent));
  [...firstRows(parents), ...firstRows(leaves)].forEach((root) => add(root, 0));
  if (!rows.length) return hint(search ? "No object matches." : "The world has only plain entities. Choose New to add an object.");
  return [...rows, seen.size > MOST_ROWS && hint("There are more. Search to narrow the tree.")];
}

/** How many entities each force has. */
export function legend() {
  const totals = FORCES.map(() => 0);
  for (const { object, force } of world.tracks.values()) if (object.entity) totals[force]++;
  const entry = (/** @type {number} */ force) =>
    totals[force] > 0 && h("span", {}, icon("other", FORCES[force].colour), FORCES[force].name, h("b", {}, count(totals[force])));
  return { entities: totals.reduce((sum, total) => sum + total), entries: [1, 2, 3, 0].map(entry) };
}
