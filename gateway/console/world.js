// The console's copy of the world, which `/ws` keeps up to date.

import { get, openSocket } from "./api.js";
import { project } from "./camera.js";
import { forceOf, shapeOf } from "./symbols.js";

/**
 * An object, with what the map needs ready. Its place is in map units, and moves on at `dx` and `dy` a second.
 * @typedef {object} Track
 * @property {WorldObject} object
 * @property {string} label
 * @property {boolean} placed
 * @property {number} force
 * @property {string} shape
 * @property {number} x
 * @property {number} y
 * @property {number} dx
 * @property {number} dy
 * @property {number} at when it was there, by `performance.now`
 * @property {number} size of its symbol, which shrinks in a crowd
 * @property {number[]} trail earlier places, as x and y in turn
 */
/** @typedef {{ kind: "shot" | "burst", x: number, y: number, target?: Track, force: number, at: number }} Flash */

const EQUATOR_METRES = 40_075_017;
const RETRY_MS = [250, 500, 1000, 2000, 4000];
/** An entity that turns up farther from where it was expected starts a new trail. */
const LONGEST_STEP_METRES = 2000;
const MOST_FLASHES = 300;
const MOST_TRANSFERS = 100;

export const world = {
  /** @type {Map<string, Track>} */
  tracks: new Map(),
  /** @type {Flash[]} */
  flashes: [],
  /** Changes of owner seen since the page was opened, the latest first. @type {{ at: number, id: string, label: string, from: string, to: string }[]} */
  transfers: [],
  /** @type {"connecting" | "live" | "lost"} */
  state: "connecting",
  filter: "",
  filterError: "",
  /** @type {string | null} */
  selected: null,
  /** Called when the state or the filter has changed. */
  onChange: () => {},
};

/** @type {WebSocket | null} */
let socket = null;
/** The ids from before a reconnection that the new snapshot has yet to bring. */
let unconfirmed = new Set(/** @type {string[]} */ ([]));
/** Entities stand still from when the gateway was lost. Until then silence only means that they go on as they were. */
let lostAt = Infinity;

/** @param {WorldObject} object */
export function labelOf({ entity, name, id, class: className }) {
  return entity?.marking || name || entity?.dis_id || `${className} ${id.slice(-4)}`;
}

/** Where a track is now. @param {Track} track @param {number} now @returns {[number, number]} */
export function placeOf(track, now) {
  const seconds = Math.max(0, Math.min(now, lostAt) - track.at) / 1000;
  return [track.x + track.dx * seconds, track.y + track.dy * seconds];
}

/** @param {WorldObject} object @param {number} now */
function take(object, now) {
  const [known, entity] = [world.tracks.get(object.id), object.entity];
  const [x, y] = entity ? project(entity.latitude, entity.longitude) : [0, 0];
  const perMetre = entity ? 1 / (EQUATOR_METRES * Math.max(0.08, Math.cos((entity.latitude * Math.PI) / 180))) : 0;
  /** @type {Track} */
  const track = {
    object,
    label: labelOf(object),
    // A number that is not finite comes as null.
    placed: typeof entity?.latitude === "number" && typeof entity.longitude === "number",
    force: entity ? forceOf(entity.force) : 0,
    shape: entity ? shapeOf(entity.type) : "object",
    x,
    y,
    dx: (entity?.velocity[1] ?? 0) * perMetre,
    dy: -(entity?.velocity[0] ?? 0) * perMetre,
    at: now,
    size: known?.size ?? 0.7,
    trail: known?.trail ?? [],
  };
  if (known) {
    const [wasX, wasY] = placeOf(known, now);
    if (Math.hypot(x - wasX, y - wasY) > LONGEST_STEP_METRES * perMetre) track.trail = [];
  }
  if (known && known.object.owner !== object.owner) {
    world.transfers.unshift({ at: Date.now(), id: object.id, label: track.label, from: known.object.owner, to: object.owner });
    world.transfers.splice(MOST_TRANSFERS);
  }
  world.tracks.set(object.id, known ? Object.assign(known, track) : track);
  unconfirmed.delete(object.id);
}

/** @param {FeedMessage} message */
function hear(message) {
  const now = performance.now();
  if (message.event === "objects") message.objects.forEach((object) => take(object, now));
  else if (message.event === "removed") world.tracks.delete(message.id);
  else if (message.event === "interaction" && message.location) {
    const [x, y] = project(message.location[0], message.location[1]);
    const party = (/** @type {string} */ role) => world.tracks.get(String(message.parameters[`${role}ObjectIdentifier`]));
    const kind = message.class === "WeaponFire" ? "shot" : "burst";
    world.flashes.push({ kind, x, y, target: party("Target"), force: party("Firing")?.force ?? 0, at: now });
    if (world.flashes.length > MOST_FLASHES) world.flashes.shift();
  } else if (message.event === "synced") {
    unconfirmed.forEach((id) => world.tracks.delete(id));
    unconfirmed.clear();
    [world.state, lostAt] = ["live", Infinity];
    world.onChange();
  } else if (message.event === "reply" && message.error) {
    world.filterError = message.error;
    // The gateway keeps the subscription that it had, and a new connection has none.
    if (world.filter) subscribe("");
    world.onChange();
  }
}

/** @param {string} filter */
function subscribe(filter) {
  world.filter = filter;
  const classes = ["HLAobjectRoot", "WeaponFire", "MunitionDetonation"];
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ op: "subscribe", classes, filter, rate: 2, form: "brief" }));
}

/** @param {string} filter */
export function setFilter(filter) {
  world.filterError = "";
  subscribe(filter.trim());
}

/** Gives the connection up, for when the gateway has gone without closing it. */
export function reconnect() {
  socket?.dispatchEvent(new Event("close"));
}

/** Stays connected for as long as the page is open. */
export async function follow() {
  for (let failures = 0; ; failures++) {
    // A refused WebSocket does not say why, so a plain request finds out whether a token is needed.
    if (await get("api/federates").catch(() => null)) {
      const opened = (socket = openSocket());
      unconfirmed = new Set(world.tracks.keys());
      opened.onopen = () => subscribe(world.filter);
      opened.onmessage = ({ data }) => hear(JSON.parse(data));
      await new Promise((resolve) => (opened.onclose = resolve));
      opened.onmessage = null;
      opened.close();
      if (world.state === "live") failures = 0;
    }
    [world.state, lostAt] = ["lost", Math.min(lostAt, performance.now())];
    world.onChange();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]));
  }
}
