const LEVELS = 255;

function decoded(src) {
  return new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src }))
    .then((event) => event.target);
}

export function context(width, height, canvas = document.createElement("canvas")) {
  return Object.assign(canvas, { width, height }).getContext("2d");
}

export class LightField {
  static async load(data) {
    const [levels, coloured, ...images] = await Promise.all(
      [data.levels, data.coloured, ...data.images].map(decoded),
    );
    return new LightField(data, levels, coloured, images);
  }

  constructor(data, levels, coloured, images) {
    const { name, grid, range, shown, reference, size: [height, width] } = data;
    Object.assign(this, { name, grid, range, shown, width, height, coloured });
    // A view's `down` and `right` are its camera's steps from the reference.
    this.views = data.positions.map(([row, col], index) => {
      const [down, right] = data.cameras[index].map((place, axis) => place - reference[axis]);
      return { row, col, down, right, image: images[index] };
    });
    this.centre = this.views.find((view) => !view.down && !view.right);
    const map = context(width, height);
    map.drawImage(levels, 0, 0);
    this.levels = map.getImageData(0, 0, width, height).data;
  }

  // The real view nearest to a viewpoint. A blend of its neighbours would double the outlines.
  nearest({ down, right }) {
    const [row, col] = [down, right].map((share, axis) => ((share + 1) * (this.grid[axis] - 1)) / 2);
    const distance = (view) => Math.hypot(view.row - row - 1e-3, view.col - col - 1e-3);
    return this.views.reduce((best, view) => (distance(view) < distance(best) ? view : best));
  }

  // A view's disparity, row by row: at each pixel, the nearest surface whose parallax leads there.
  mapOf(view) {
    if (this.mapped?.view === view) return this.mapped.map;
    const { width, height, levels, range: [low, high] } = this;
    const map = new Float32Array(width * height).fill(-Infinity);
    for (let y = 0, pixel = 0; y < height; y++) {
      for (let x = 0; x < width; x++, pixel++) {
        const disparity = low + (levels[4 * pixel] / LEVELS) * (high - low);
        const [row, column] = [Math.round(y - disparity * view.down), Math.round(x - disparity * view.right)];
        const isInside = row >= 0 && row < height && column >= 0 && column < width;
        if (isInside && disparity > map[row * width + column]) map[row * width + column] = disparity;
      }
    }
    fillFromBackground(map, width, height, Math.abs(view.down) > Math.abs(view.right), low);
    this.mapped = { view, map };
    return map;
  }

  disparityAt(view, x, y) {
    return this.mapOf(view)[Math.floor(y) * this.width + Math.floor(x)];
  }
}

// What the reference does not see is background: each gap takes the farther of its two ends.
function fillFromBackground(map, width, height, byColumn, farthest) {
  const [lines, length, lineStride, stride] = byColumn ? [width, height, 1, width] : [height, width, width, 1];
  for (let line = 0; line < lines; line++) {
    const at = (item) => line * lineStride + item * stride;
    for (let end = 0, start = 0; end <= length; end++) {
      if (end < length && map[at(end)] === -Infinity) continue;
      if (start < end) {
        const far = Math.min(start ? map[at(start - 1)] : Infinity, end < length ? map[at(end)] : Infinity);
        while (start < end) map[at(start++)] = far === Infinity ? farthest : far;
      }
      start = end + 1;
    }
  }
}
