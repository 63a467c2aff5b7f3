// What moves on the map: entities with their trails and labels, shots and detonations.

import { FORCES, GREY, PATHS, colourOf } from "./symbols.js";
import { placeOf, world } from "./world.js";

/** @typedef {import("./camera.js").Camera} Camera */
/** @typedef {import("./world.js").Track} Track */
/** @typedef {{ track: Track, left: number, top: number }} Mark */

/** With more than this on the screen, entities are dots. */
const MOST_SYMBOLS = 1200;
/** Symbols shrink with the number that share a square of this size. */
const CROWD_PIXELS = 40;
const MOST_LABELS = 70;
const TRAIL_POINTS = 30;
const FLASH_MS = 2500;
const INK = "#08111c";
/** Labels keep clear of each other, and of symbols, on a grid of this many pixels. */
const CELL = 8;

/** Adds a point to the trails of what moves. Call it each second. @param {number} now */
export function extendTrails(now) {
  const isCrowded = world.tracks.size > 4 * MOST_SYMBOLS;
  for (const track of world.tracks.values()) {
    const isWanted = (track.dx || track.dy) && (!isCrowded || track.object.id === world.selected);
    if (isWanted) track.trail.push(...placeOf(track, now));
    if (track.trail.length > (isWanted ? 2 * TRAIL_POINTS : 0)) track.trail.splice(0, 2);
  }
}

/** The entities that are on the screen. @param {Camera} camera @param {number} now */
export function marksOn(camera, now) {
  /** @type {Mark[]} */
  const marks = [];
  for (const track of world.tracks.values()) {
    if (!track.placed) continue;
    const [x, y] = placeOf(track, now);
    const left = camera.screenX(x);
    const top = camera.screenY(y);
    if (left > -20 && left < camera.width + 20 && top > -20 && top < camera.height + 20) marks.push({ track, left, top });
  }
  return marks;
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera @param {number} now */
export function drawOverlay(pen, camera, now) {
  const marks = marksOn(camera, now);
  const selected = marks.find(({ track }) => track.object.id === world.selected);
  const detailed = marks.length <= MOST_SYMBOLS ? marks : selected ? [selected] : [];
  pen.clearRect(0, 0, camera.width, camera.height);
  if (detailed !== marks) drawDots(pen, marks);
  drawTrails(pen, camera, detailed);
  drawFlashes(pen, camera, now);
  drawSymbols(pen, detailed);
  if (selected) {
    [pen.strokeStyle, pen.lineWidth] = ["#ffffff", 1.5];
    pen.beginPath();
    pen.arc(selected.left, selected.top, 16, 0, 2 * Math.PI);
    pen.stroke();
  }
  drawLabels(pen, camera, detailed, selected);
}

/** @type {ImageData | undefined} */
let dots;
/** Each colour as the four bytes of a pixel. */
const PIXELS = new Map([GREY, ...FORCES.map(({ colour }) => colour)].map((colour) => {
  const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return [colour, new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0]];
}));

/** Sets the pixels itself, since a call of the canvas for each dot is slow. @param {CanvasRenderingContext2D} pen @param {Mark[]} marks */
function drawDots(pen, marks) {
  const [{ width, height }, ratio] = [pen.canvas, pen.getTransform().a];
  if (dots?.width !== width || dots.height !== height) dots = new ImageData(width, height);
  const pixels = new Uint32Array(dots.data.buffer).fill(0);
  const size = Math.round((marks.length > 8000 ? 2 : 3) * ratio);
  for (const { track, left, top } of marks) {
    const x = Math.round(left * ratio) - (size >> 1);
    const y = Math.round(top * ratio) - (size >> 1);
    if (x < 0 || y < 0 || x + size > width || y + size > height) continue;
    const pixel = PIXELS.get(colourOf(track)) ?? 0;
    for (let row = y; row < y + size; row++) for (let column = x; column < x + size; column++) pixels[row * width + column] = pixel;
  }
  pen.putImageData(dots, 0, 0);
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera @param {Mark[]} marks */
function drawTrails(pen, camera, marks) {
  pen.lineWidth = 1;
  for (const [colour, alike] of Map.groupBy(marks, ({ track }) => colourOf(track))) {
    pen.strokeStyle = `${colour}70`;
    pen.beginPath();
    for (const { track: { trail }, left, top } of alike) {
      pen.moveTo(left, top);
      for (let index = trail.length - 2; index >= 0; index -= 2) {
        const x = camera.screenX(trail[index]);
        // The map wraps round here.
        if (Math.abs(x - left) > camera.scale / 2) break;
        pen.lineTo(x, camera.screenY(trail[index + 1]));
      }
    }
    pen.stroke();
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Mark[]} marks */
function drawSymbols(pen, marks) {
  const base = pen.getTransform();
  const square = (/** @type {Mark} */ { left, top }) => Math.floor(left / CROWD_PIXELS) * 4096 + Math.floor(top / CROWD_PIXELS);
  const crowds = Map.groupBy(marks, square);
  [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = [INK, 2, "round"];
  for (const mark of marks) {
    const { track, left, top } = mark;
    const fitting = track.object.id === world.selected ? 1.1 : Math.max(0.5, (crowds.get(square(mark))?.length ?? 1) ** -0.25);
    const size = (track.size += 0.15 * (fitting - track.size));
    const heading = ((track.object.entity?.heading ?? 0) * Math.PI) / 180;
    const [cos, sin] = [Math.cos(heading) * size * base.a, Math.sin(heading) * size * base.a];
    pen.setTransform(cos, sin, -sin, cos, left * base.a, top * base.a);
    pen.fillStyle = colourOf(track);
    pen.stroke(PATHS[track.shape]);
    pen.fill(PATHS[track.shape]);
  }
  pen.setTransform(base);
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera @param {number} now */
function drawFlashes(pen, camera, now) {
  world.flashes = world.flashes.filter(({ at }) => now - at < FLASH_MS);
  pen.save();
  pen.lineWidth = 1.5;
  for (const { kind, x, y, target, force, at } of world.flashes) {
    const [left, top, age] = [camera.screenX(x), camera.screenY(y), Math.max(0, now - at) / FLASH_MS];
    [pen.globalAlpha, pen.strokeStyle] = [1 - age, kind === "burst" ? "#ffc266" : FORCES[force].colour];
    pen.setLineDash(kind === "shot" ? [5, 3] : []);
    pen.beginPath();
    if (kind === "shot" && target?.placed) {
      const [targetX, targetY] = placeOf(target, now);
      pen.moveTo(left, top);
      pen.lineTo(camera.screenX(targetX), camera.screenY(targetY));
    } else pen.arc(left, top, 6 + 14 * Math.sqrt(age), 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.restore();
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera @param {Mark[]} marks @param {Mark} [selected] */
function drawLabels(pen, { width, height }, marks, selected) {
  const columns = Math.ceil(width / CELL) + 1;
  const taken = new Uint8Array(columns * (Math.ceil(height / CELL) + 1));
  const cells = (/** @type {number[]} */ [left, top, right, bottom]) => {
    const found = [];
    for (let row = Math.floor(top / CELL); row <= bottom / CELL; row++) {
      for (let column = Math.floor(left / CELL); column <= right / CELL; column++) found.push(row * columns + column);
    }
    return found;
  };
  for (const { left, top } of marks) for (const cell of cells([left - 3, top - 3, left + 3, top + 3])) taken[cell] = 1;
  pen.font = `500 11px ${getComputedStyle(document.body).fontFamily}`;
  [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = [INK, 3, "round"];
  let count = 0;
  for (const mark of selected ? [selected, ...marks.filter((other) => other !== selected)] : marks) {
    const text = mark.track.label.slice(0, 24);
    const left = mark.left + (mark === selected ? 21 : 12);
    const right = left + 6.8 * text.length;
    const covered = cells([left, mark.top - 5, right, mark.top + 5]);
    if (mark !== selected && (right > width || mark.left < 0 || covered.some((cell) => taken[cell]))) continue;
    for (const cell of covered) taken[cell] = 1;
    pen.fillStyle = INK;
    if (mark === selected) pen.fillRect(left - 4, mark.top - 9, pen.measureText(text).width + 8, 18);
    pen.fillStyle = mark === selected ? "#ffffff" : "#b9c8d8";
    pen.strokeText(text, left, mark.top + 4);
    pen.fillText(text, left, mark.top + 4);
    if (++count === MOST_LABELS) break;
  }
}
