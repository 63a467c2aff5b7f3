// What part of the Mercator map is on the screen. In map units the whole map is 1 wide and 1 high, from the north-west.

const FARTHEST_LATITUDE = 85.0511;
/** As in other web maps, the whole is 256 pixels wide at zoom 0, and twice as wide at each step. */
const TILE = 256;
const [LEAST_ZOOM, MOST_ZOOM, CLOSEST_FIT] = [1, 21, 13];

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}

/** The shortest way east or west, since the map wraps round. @param {number} dx */
export function wrap(dx) {
  return dx - Math.round(dx);
}

/** @param {number} latitude @param {number} longitude @returns {[number, number]} */
export function project(latitude, longitude) {
  const radians = (clamp(latitude, -FARTHEST_LATITUDE, FARTHEST_LATITUDE) * Math.PI) / 180;
  return [longitude / 360 + 0.5, 0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI)];
}

/** @param {number} x @param {number} y @returns {[number, number]} latitude and longitude */
export function unproject(x, y) {
  return [(Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI, wrap(x - 0.5) * 360];
}

export class Camera {
  x = 0.5;
  y = 0.42;
  /** Pixels in a map unit. */
  scale = TILE * 4;
  width = 1;
  height = 1;
  /** Whether the land must be drawn again. */
  hasMoved = true;

  /** @param {number} x */
  screenX(x) {
    return this.width / 2 + wrap(x - this.x) * this.scale;
  }

  /** @param {number} y */
  screenY(y) {
    return this.height / 2 + (y - this.y) * this.scale;
  }

  /** @param {number} left @param {number} top @returns {[number, number]} */
  pointAt(left, top) {
    return [this.x + (left - this.width / 2) / this.scale, this.y + (top - this.height / 2) / this.scale];
  }

  /** @param {number} x @param {number} y @param {number} [scale] */
  look(x, y, scale = this.scale) {
    [this.x, this.y, this.hasMoved] = [x - Math.floor(x), clamp(y, 0, 1), true];
    this.scale = this.allowed(scale);
  }

  /** The map is never narrower than the screen, so each place is on it once. @param {number} scale */
  allowed(scale) {
    return clamp(scale, Math.max(this.width, TILE * 2 ** LEAST_ZOOM), TILE * 2 ** MOST_ZOOM);
  }

  /** @param {number} right @param {number} down in pixels */
  pan(right, down) {
    this.look(this.x + right / this.scale, this.y + down / this.scale);
  }

  /** Zooms about a pixel, which stays where it is. @param {number} factor */
  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const [[x, y], scale] = [this.pointAt(left, top), this.allowed(this.scale * factor)];
    this.look(x - (left - this.width / 2) / scale, y - (top - this.height / 2) / scale, scale);
  }

  /** Frames places. Of many, a few strays are left out. @param {{ x: number, y: number }[]} places */
  fit(places) {
    if (!places.length) return;
    const strays = Math.floor(places.length / 250);
    const range = (/** @type {number[]} */ values) => {
      const sorted = Float64Array.from(values).sort();
      return [sorted[strays], sorted[sorted.length - 1 - strays]];
    };
    const origin = places[places.length >> 1].x;
    const [[west, east], [north, south]] = [range(places.map(({ x }) => wrap(x - origin))), range(places.map(({ y }) => y))];
    const scale = 0.86 * Math.min(this.width / (east - west), this.height / (south - north));
    this.look(origin + (west + east) / 2, (north + south) / 2, Math.min(scale, TILE * 2 ** CLOSEST_FIT));
  }

  /** As `latitude,longitude,zoom`, for a link. */
  toString() {
    return [...unproject(this.x, this.y).map((degrees) => degrees.toFixed(5)), Math.log2(this.scale / TILE).toFixed(2)].join();
  }

  /** Reads that form, and says whether it could. @param {string} text */
  restore(text) {
    const numbers = text.split(",").map(Number);
    const isView = numbers.length === 3 && numbers.every(Number.isFinite);
    if (isView) this.look(...project(numbers[0], numbers[1]), TILE * 2 ** numbers[2]);
    return isView;
  }
}
