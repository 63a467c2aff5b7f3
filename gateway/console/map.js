// The map: its two canvases, and panning, zooming and picking.

import { Camera, unproject } from "./camera.js";
import { byId, onAction } from "./dom.js";
import { angle } from "./format.js";
import { decodeRings, drawLand } from "./land.js";
import { drawOverlay, extendTrails, marksOn } from "./overlay.js";
import { placeOf, world } from "./world.js";

/** While the map itself is still, drawing gets about a third of the time, within these bounds on the pause. */
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [45, 500];
const PICKING_PIXELS = 14;

const camera = new Camera();
const [land, symbols] = ["land", "symbols"].map((id) => /** @type {HTMLCanvasElement} */ (byId(id)));
const [landPen, symbolPen] = [land, symbols].map((canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")));

/** @type {import("./land.js").Ring[]} */
let rings = [];
/** Until the user moves the map, it frames the entities whenever their number has grown much. */
let framed = 0;
/** @type {string | null} */
let followed = null;
let [drawnAt, linkTimer] = [0, 0];
/** From the last drawing until the browser was ready for the next, once that is known. @type {number | null} */
let cost = null;

function fit() {
  const placed = [...world.tracks.values()].filter((track) => track.placed);
  camera.fit(placed);
  return placed.length;
}

export function frameNewcomers() {
  let placed = 0;
  for (const track of world.tracks.values()) placed += Number(track.placed);
  if (world.state === "live" && placed > 1.2 * framed) framed = fit();
}

/** The user has chosen the view, so it stays, and goes into the page's address. */
function keepView() {
  framed = Infinity;
  clearTimeout(linkTimer);
  linkTimer = setTimeout(() => history.replaceState(null, "", `#${camera}`), 300);
}

/** Brings an entity onto the screen, if it is not there. @param {string} id */
export function reveal(id) {
  const [track, now] = [world.tracks.get(id), performance.now()];
  followed = null;
  if (!track?.placed || marksOn(camera, now).some((mark) => mark.track === track)) return;
  camera.look(...placeOf(track, now));
  keepView();
}

/** @param {string} id */
export function isFollowing(id) {
  return followed === id;
}

/** @param {string} id */
export function toggleFollowing(id) {
  followed = followed === id ? null : id;
  keepView();
}

function resize() {
  [camera.width, camera.height] = [land.clientWidth || 1, land.clientHeight || 1];
  for (const pen of [landPen, symbolPen]) {
    [pen.canvas.width, pen.canvas.height] = [camera.width * devicePixelRatio, camera.height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
  }
  camera.look(camera.x, camera.y);
  draw();
}

function draw() {
  const now = performance.now();
  cost ??= now - drawnAt;
  if (!camera.hasMoved && now - drawnAt < Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, 2.8 * cost))) return;
  const track = world.tracks.get(followed ?? "");
  if (track?.placed) camera.look(...placeOf(track, now));
  if (camera.hasMoved) drawLand(landPen, camera, rings);
  drawOverlay(symbolPen, camera, now);
  [camera.hasMoved, drawnAt, cost] = [false, now, null];
}

/** @param {number} left @param {number} top */
function pick(left, top) {
  let [nearest, least] = [/** @type {string | null} */ (null), PICKING_PIXELS];
  for (const mark of marksOn(camera, performance.now())) {
    const distance = Math.hypot(mark.left - left, mark.top - top);
    if (distance < least) [nearest, least] = [mark.track.object.id, distance];
  }
  return nearest;
}

/** One pointer drags or picks, and two pinch. @param {(id: string | null) => void} select */
function watchPointers(select) {
  /** @type {Map<number, PointerEvent>} */
  const pressed = new Map();
  let travel = 0;
  symbols.addEventListener("pointerdown", (event) => {
    symbols.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event);
    travel = pressed.size > 1 ? Infinity : 0;
  });
  symbols.addEventListener("pointermove", (event) => {
    const [latitude, longitude] = unproject(...camera.pointAt(event.offsetX, event.offsetY));
    byId("pointer").textContent = `${angle(latitude, "NS")}  ${angle(longitude, "EW")}`;
    const last = pressed.get(event.pointerId);
    if (!last) return;
    const other = [...pressed.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
    pressed.set(event.pointerId, event);
    if ((travel += Math.hypot(right, down)) < 4) return;
    if (other) {
      const gap = (/** @type {PointerEvent} */ to) => Math.hypot(to.clientX - other.clientX, to.clientY - other.clientY) || 1;
      camera.zoom(gap(event) / gap(last), other.offsetX, other.offsetY);
    } else camera.pan(right, down);
    followed = null;
    keepView();
  });
  symbols.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && travel < 4) select(pick(event.offsetX, event.offsetY));
  });
  symbols.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
}

/** @param {number} factor @param {number} [left] @param {number} [top] */
function zoom(factor, left, top) {
  camera.zoom(factor, left, top);
  keepView();
}

/** @param {(id: string | null) => void} select */
export function startMap(select) {
  new ResizeObserver(resize).observe(land);
  const restore = () => camera.restore(location.hash.slice(1)) && (framed = Infinity);
  restore();
  addEventListener("hashchange", restore);
  watchPointers(select);
  symbols.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 300)), event.offsetX, event.offsetY);
  }, { passive: false });
  symbols.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] }[event.key];
    if (step) camera.pan(step[0], step[1]);
    const factor = step ? 1 : { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (factor && !event.ctrlKey && !event.metaKey) zoom(factor);
  });
  onAction("zoom-in", () => zoom(2));
  onAction("zoom-out", () => zoom(0.5));
  onAction("fit", () => {
    clearTimeout(linkTimer);
    history.replaceState(null, "", location.pathname);
    [followed, framed] = [null, fit()];
  });
  setInterval(() => extendTrails(performance.now()), 1000);
  fetch("console/land.bin").then((response) => response.arrayBuffer()).then((bytes) => {
    [rings, camera.hasMoved] = [decodeRings(new Uint8Array(bytes)), true];
  });
  requestAnimationFrame(function frame() {
    requestAnimationFrame(frame);
    draw();
  });
}
