// Everything about the selected object.

import { modelOf } from "./browser.js";
import { action, h, pill } from "./dom.js";
import { angle, count } from "./format.js";
import { isFollowing } from "./map.js";
import { isFaulty, link, standing } from "./panels.js";
import { ownerName, status } from "./status.js";
import { FORCES, forceOf, iconOf } from "./symbols.js";
import { labelOf, world } from "./world.js";

/** @typedef {import("./dom.js").Child} Child */

const DAMAGE = ["", "slight damage", "moderate damage", "destroyed"];
const LONGEST_VALUE = 120;

/** @param {([string, Child | Child[]] | false | undefined | "")[]} pairs */
function facts(pairs) {
  return h("dl.facts", {}, pairs.map((pair) => pair && h("div", {}, h("dt", {}, pair[0]), h("dd", {}, pair[1]))));
}

/** @param {Entity} entity */
function motion({ latitude, longitude, height, heading, pitch, roll, velocity }) {
  const degrees = (/** @type {number} */ value) => `${count(value)}°`;
  return h("section.motion", {}, facts([
    ["Latitude", angle(latitude, "NS")], ["Longitude", angle(longitude, "EW")], ["Height", `${count(height)} m`],
    ["Heading", degrees(heading)], ["Pitch, roll", `${degrees(pitch)}, ${degrees(roll)}`], ["Speed", `${count(Math.hypot(...velocity))} m/s`],
  ]));
}

/** A value on one line: a record as its fields' values, since the editor shows it whole. @param {unknown} value @returns {string} */
function brief(value) {
  if (typeof value === "number") return String(Number(value.toPrecision(8)));
  if (typeof value !== "object" || value === null) return String(value) || "–";
  return Object.values(value).slice(0, LONGEST_VALUE).map(brief).join(", ") || "–";
}

/** @param {WorldObject} object */
function attributes({ attributes: values = {}, owners = {} }) {
  const line = (/** @type {[string, unknown]} */ [name, value]) =>
    h("button.attribute", { ...action("edit-attribute", name), title: name in owners ? `Edit. ${ownerName(owners[name])} owns it` : "Edit" },
      h("span", {}, name), h(value === false ? "span.dim" : "span", {}, brief(value).slice(0, LONGEST_VALUE)));
  const offLast = Object.entries(values).sort((a, b) => Number(a[1] === false) - Number(b[1] === false));
  return h("section", {}, h("h3", {}, "Attributes", h("button.end.quiet", action("add-attribute"), "+ Add")), offLast.map(line));
}

/** @param {WorldObject} object */
function ownership({ owner, owners = {} }) {
  const shares = [...Map.groupBy(Object.keys(owners), (name) => owners[name])];
  return facts([
    ["Owner", ownerName(owner)],
    ...shares.map(([other, names]) => /** @type {[string, Child]} */ ([ownerName(other), h("span.dim", {}, `owns ${names.join(", ")}`)])),
  ]);
}

/** The codelets that it is or hosts. @param {WorldObject} object */
function codelets({ id }) {
  const card = (/** @type {Codelet} */ codelet) =>
    h("div.codelet", {},
      h("h3", {}, link(codelet.id), standing(codelet.status), h("button.end.quiet", action("edit-codelet", codelet.id), "Edit script")),
      codelet.reason && h(isFaulty(codelet) ? "p.problem" : "p.dim", {}, codelet.reason),
      codelet.log.length > 0 && h("pre", {}, codelet.log.slice(-4).join("\n")));
  const own = status.codelets.filter((codelet) => codelet.id === id || codelet.host === id);
  return own.length > 0 && h("section", {}, own.slice(0, 20).map(card));
}

/** @param {WorldObject} object @param {boolean} isGone */
export function inspection(object, isGone) {
  const { id, entity, parent, name } = object;
  const track = world.tracks.get(id);
  return [
    h("section", {},
      h("h2", {}, track && iconOf(track), h("span", {}, labelOf(object)), h("button.end.quiet", { ...action("select", ""), "aria-label": "Close" }, "✕")),
      entity && h("p", { title: entity.type_name }, modelOf(entity)),
      h("p.pills", {},
        isGone && pill("gone from the world", "bad"), track?.object.stale && pill("site link lost", "warning"),
        entity && pill(FORCES[forceOf(entity.force)].name), pill(object.class), (object.sets ?? []).map((set) => pill(set)),
        entity && entity.damage > 0 && pill(DAMAGE[entity.damage], "bad")),
      !isGone && h("p.buttons", {},
        entity && h("button", { ...action("follow", id), "aria-pressed": String(isFollowing(id)) }, "Follow"),
        entity && h("button", { ...action("why", id), title: "What each bridge does with it" }, "Trace"),
        h("button", action("add-codelet", id), "Add codelet"), h("button", action("delete", id), "Delete"))),
    entity && motion(entity),
    h("section", {},
      facts([
        entity && ["DIS id", `${entity.dis_id} in exercise ${object.exercise}`], entity && ["Type", entity.type],
        name ? ["Name", name] : false, parent && ["Parent", link(parent)], ["Id", h("code", {}, id)],
      ]),
      ownership(object)),
    codelets(object),
    attributes(object),
  ];
}
