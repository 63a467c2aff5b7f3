// The map's background: sea, land, graticule and scale.

import { project, unproject } from "./camera.js";
import { angle } from "./format.js";

/** @typedef {import("./camera.js").Camera} Camera */
/** @typedef {{ points: Float64Array, west: number, east: number, north: number, south: number }} Ring */

const UNITS_PER_DEGREE = 400;
const STEPS = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001];

/**
 * Each ring is a count and then steps in longitude and latitude, all as zigzag LEB128.
 * @param {Uint8Array} bytes
 */
export function decodeRings(bytes) {
  let at = 0;
  const number = () => {
    let zigzag = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      zigzag |= (bytes[at] & 0x7f) << shift;
      more = bytes[at++] >= 0x80;
    }
    return (zigzag >> 1) ^ -(zigzag & 1);
  };
  /** @type {Ring[]} */
  const rings = [];
  while (at < bytes.length) {
    const ring = { points: new Float64Array(2 * number()), west: 1, east: 0, north: 1, south: 0 };
    for (let index = 0, longitude = 0, latitude = 0; index < ring.points.length; index += 2) {
      longitude += number();
      latitude += number();
      const [x, y] = project(latitude / UNITS_PER_DEGREE, longitude / UNITS_PER_DEGREE);
      [ring.points[index], ring.points[index + 1]] = [x, y];
      [ring.west, ring.east] = [Math.min(ring.west, x), Math.max(ring.east, x)];
      [ring.north, ring.south] = [Math.min(ring.north, y), Math.max(ring.south, y)];
    }
    rings.push(ring);
  }
  return rings;
}

/**
 * Adds a ring to the land and to the coast, without the points that are off the screen or within a pixel of the last.
 * @param {Path2D} land @param {Path2D} coast @param {Ring} ring @param {Camera} camera @param {number} left of the map, in pixels
 */
function trace(land, coast, { points }, { width, height, scale, y: centre }, left) {
  const top = height / 2 - centre * scale;
  let [lastX, lastY, lastSide, lastIndex] = [NaN, NaN, -1, 0];
  const add = (/** @type {number} */ index) => {
    [lastX, lastY] = [left + points[index] * scale, top + points[index + 1] * scale];
    const isCut = points[index] % 1 === 0 && points[lastIndex] === points[index];
    if (lastSide < 0) land.moveTo(lastX, lastY);
    else land.lineTo(lastX, lastY);
    if (lastSide < 0 || isCut) coast.moveTo(lastX, lastY);
    else coast.lineTo(lastX, lastY);
    lastIndex = index;
  };
  for (let index = 0; index < points.length; index += 2) {
    const x = left + points[index] * scale;
    const y = top + points[index + 1] * scale;
    const side = (x < -9 ? 1 : x > width + 9 ? 2 : 0) | (y < -9 ? 4 : y > height + 9 ? 8 : 0);
    const isNear = Math.abs(x - lastX) + Math.abs(y - lastY) < 2 && points[index] % 1 !== 0;
    if (side === lastSide && (side !== 0 || isNear)) continue;
    if (side !== lastSide && lastIndex < index - 2) add(index - 2);
    add(index);
    lastSide = side;
  }
  add(points.length - 2);
  add(0);
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera @param {Ring[]} rings */
export function drawLand(pen, camera, rings) {
  const { width, height, scale } = camera;
  const [[west, north], [east, south]] = [camera.pointAt(0, 0), camera.pointAt(width, height)];
  const [land, coast] = [new Path2D(), new Path2D()];
  for (let copy = Math.floor(west); copy < east; copy++) {
    for (const ring of rings) {
      const isOff = ring.east + copy < west || ring.west + copy > east || ring.south < north || ring.north > south;
      const pixels = (ring.east - ring.west + ring.south - ring.north) * scale;
      if (!isOff && pixels > 3) trace(land, coast, ring, camera, (copy - west) * scale);
    }
  }
  pen.fillStyle = "#0b1a2b";
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = "#1c2833";
  pen.fill(land, "evenodd");
  [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = ["#4d7392", 1, "round"];
  pen.stroke(coast);
  pen.font = `10px ${getComputedStyle(document.body).fontFamily}`;
  drawGraticule(pen, camera);
  drawScale(pen, camera);
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera */
function drawGraticule(pen, camera) {
  const { width, height, scale } = camera;
  const step = STEPS.findLast((degrees) => (degrees / 360) * scale >= 110) ?? STEPS[0];
  const digits = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  const [[west, north], [east, south]] = [camera.pointAt(0, 0), camera.pointAt(width, height)];
  [pen.strokeStyle, pen.fillStyle] = ["rgb(140 175 210 / 9%)", "#66809a"];
  pen.beginPath();
  for (let line = Math.ceil(((west - 0.5) * 360) / step); line * step <= (east - 0.5) * 360; line++) {
    const x = (line * step) / 360 + 0.5;
    const left = Math.round((x - west) * scale) + 0.5;
    pen.moveTo(left, 0);
    pen.lineTo(left, height);
    pen.fillText(angle(unproject(x, 0)[1], "EW", digits), left + 4, 13);
  }
  const latitude = (/** @type {number} */ y) => unproject(0, Math.min(1, Math.max(0, y)))[0];
  for (let line = Math.ceil(latitude(south) / step); line * step <= latitude(north); line++) {
    const top = Math.round(camera.screenY(project(line * step, 0)[1])) + 0.5;
    pen.moveTo(0, top);
    pen.lineTo(width, top);
    if (top > 30 && top < height - 30) pen.fillText(angle(line * step, "NS", digits), 6, top - 4);
  }
  pen.stroke();
}

/** It is true at the centre of the screen. @param {CanvasRenderingContext2D} pen @param {Camera} camera */
function drawScale(pen, { y, scale, height }) {
  const metresPerPixel = (40_075_017 * Math.cos((unproject(0, y)[0] * Math.PI) / 180)) / scale;
  const power = 10 ** Math.floor(Math.log10(metresPerPixel * 120));
  const metres = power * ([5, 2].find((factor) => factor * power <= metresPerPixel * 120) ?? 1);
  const [left, right, bottom] = [12.5, Math.round(12 + metres / metresPerPixel) + 0.5, Math.round(height) - 10.5];
  pen.strokeStyle = pen.fillStyle = "#a9bccf";
  pen.stroke(new Path2D(`M${left} ${bottom - 5}V${bottom}H${right}V${bottom - 5}`));
  pen.fillText(metres >= 1000 ? `${metres / 1000} km` : `${metres} m`, right + 6, bottom + 1);
}
