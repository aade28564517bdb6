// A viewpoint is (down, right), each from -1 to 1 across the grid. A spot is (x, y) in 0 to 1.
const state = { down: 0, right: 0, touched: false, spot: { x: 0.5, y: 0.5 } };
const [aperture, showDisparity, showEpis] = ["aperture", "disparity", "epis"].map((id) =>
  document.getElementById(id),
);
const DRAG_PIXELS = 5;
const FOCUSING_APERTURE = 0.7;
const KEYS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function decoded(address) {
  return new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: address }))
    .then((event) => event.target);
}

class Panel {
  static async make(data) {
    const [levels, coloured, ...images] = await Promise.all(
      [data.levels, data.coloured, ...data.images].map(decoded),
    );
    return new Panel(data, levels, coloured, images);
  }

  constructor(data, levels, coloured, images) {
    Object.assign(this, data, { coloured, scratch: [] });
    [this.height, this.width] = data.size;
    this.views = data.positions.map(([row, col], index) => ({ row, col, image: images[index] }));
    this.focus = (data.range[0] + data.range[1]) / 2;

    this.figure = document.querySelector("template").content.firstElementChild.cloneNode(true);
    this.figure.style.setProperty("--aspect", this.width / this.height);
    this.figure.querySelector(".name").textContent = data.name;
    const [view, vertical, horizontal] = this.figure.querySelectorAll("canvas");
    this.picture = this.context(view);
    this.picture.canvas.ariaLabel = data.name;
    this.horizontal = this.context(horizontal, this.width, data.grid[1]);
    this.vertical = this.context(vertical, data.grid[0], this.height);
    this.picture.drawImage(levels, 0, 0);
    this.levels = this.picture.getImageData(0, 0, this.width, this.height).data;
  }

  context(canvas, width = this.width, height = this.height) {
    return Object.assign(canvas, { width, height }).getContext("2d");
  }

  get viewpoint() {
    return [state.down, state.right].map((share, axis) => ((share + 1) * (this.grid[axis] - 1)) / 2);
  }

  // The point of the reference view that shows at a spot: the nearest whose disparity leads there.
  surfaceAt(spot) {
    const [down, right] = showDisparity.checked
      ? [0, 0]
      : this.viewpoint.map((place, axis) => place - this.reference[axis]);
    const [low, high] = this.range;
    const disparityOf = (level) => low + (level / 255) * (high - low);
    for (let level = 255; ; level--) {
      const slide = disparityOf(level) - this.focus;
      const x = clamp(Math.floor(spot.x * this.width + slide * right), 0, this.width - 1);
      const y = clamp(Math.floor(spot.y * this.height + slide * down), 0, this.height - 1);
      const found = this.levels[4 * (y * this.width + x)];
      if (found >= level) return { x, y, disparity: disparityOf(found) };
    }
  }

  draw() {
    if (showDisparity.checked) {
      this.picture.globalAlpha = 1;
      this.picture.drawImage(this.coloured, 0, 0);
      return;
    }
    const [row, col] = this.viewpoint;
    const radius = (aperture.valueAsNumber * Math.max(...this.grid)) / 2;
    const layers = this.views
      .map((view) => {
        const [down, right] = [view.row - row, view.col - col];
        const between = Math.max(0, 1 - Math.abs(down)) * Math.max(0, 1 - Math.abs(right));
        const distance = Math.hypot(down, right);
        const within = radius && Math.min(1, radius + 0.5 - distance);
        return { image: view.image, down, right, distance, weight: Math.max(between, within) };
      })
      .sort((a, b) => b.weight - a.weight || a.distance - b.distance);
    layers[0].weight ||= 1; // the nearest stands in where views are missing
    this.blend(this.picture, layers.filter((layer) => layer.weight > 0.004), 0);
  }

  // In halves: on an 8-bit canvas, many faint layers would each be rounded down.
  blend(target, layers, depth) {
    const weightOf = (some) => some.reduce((sum, layer) => sum + layer.weight, 0);
    const drawShifted = ({ image, down, right }) =>
      target.drawImage(image, this.focus * right, this.focus * down);
    if (layers.length === 1) {
      target.globalAlpha = 1;
      target.drawImage(layers[0].image, 0, 0); // for the margin that the shift leaves
      drawShifted(layers[0]);
      return;
    }
    const rest = layers.slice(Math.ceil(layers.length / 2));
    this.blend(target, layers.slice(0, -rest.length), depth);
    target.globalAlpha = weightOf(rest) / weightOf(layers);
    if (rest.length === 1) {
      drawShifted(rest[0]);
    } else {
      const scratch = (this.scratch[depth] ??= this.context(document.createElement("canvas")));
      this.blend(scratch, rest, depth + 1);
      target.drawImage(scratch.canvas, 0, 0);
    }
  }

  describeSpot() {
    const { x, y, disparity } = this.surfaceAt(state.spot);
    this.figure.querySelector("output").textContent = `disparity ${disparity.toFixed(2)}`;
    this.horizontal.canvas.hidden = !showEpis.checked || this.grid[1] < 2;
    this.vertical.canvas.hidden = !showEpis.checked || this.grid[0] < 2;
    for (const { row, col, image } of this.views) {
      if (row === this.reference[0]) {
        this.horizontal.drawImage(image, 0, y, this.width, 1, 0, col, this.width, 1);
      }
      if (col === this.reference[1]) {
        this.vertical.drawImage(image, x, 0, 1, this.height, row, 0, 1, this.height);
      }
    }
  }
}

const panels = await Promise.all(JSON.parse(document.getElementById("data").text).map(Panel.make));
document.querySelector("main").append(...panels.map((panel) => panel.figure));
document.title = panels.map((panel) => panel.name).join(", ");

let stale = true;
let described = false;

function move(down, right) {
  state.down = clamp(state.down + down, -1, 1);
  state.right = clamp(state.right + right, -1, 1);
  state.touched = stale = true;
}

function focusOnSpot() {
  for (const panel of panels) panel.focus = panel.surfaceAt(state.spot).disparity;
  if (!aperture.valueAsNumber) aperture.value = FOCUSING_APERTURE;
  stale = true;
}

function follow(canvas) {
  let last = null;
  let travelled = 0;
  const point = (event) => {
    const box = canvas.getBoundingClientRect();
    state.spot = { x: (event.clientX - box.x) / box.width, y: (event.clientY - box.y) / box.height };
    described = false;
    return box;
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    [last, travelled, state.touched] = [event, 0, true];
  };
  canvas.onpointermove = (event) => {
    const box = point(event);
    if (!last) return;
    const [down, right] = [event.clientY - last.clientY, event.clientX - last.clientX];
    [last, travelled] = [event, travelled + Math.hypot(down, right)];
    // What is near follows the pointer, so the camera goes the other way.
    move((-3 * down) / box.width, (-3 * right) / box.width);
  };
  canvas.onpointerup = (event) => {
    point(event);
    if (last && travelled < DRAG_PIXELS) focusOnSpot();
    last = null;
  };
  canvas.onpointercancel = () => (last = null);
}

function frame(milliseconds) {
  if (!state.touched && !matchMedia("(prefers-reduced-motion)").matches) {
    state.down = 0.5 * Math.sin(milliseconds / 800);
    state.right = 0.8 * Math.cos(milliseconds / 800);
    stale = true;
  }
  if (stale) panels.forEach((panel) => panel.draw());
  if (!described) panels.forEach((panel) => panel.describeSpot());
  [stale, described] = [false, true];
  requestAnimationFrame(frame);
}

panels.forEach((panel) => follow(panel.picture.canvas));
addEventListener("input", () => ([stale, described] = [true, false]));
addEventListener("keydown", (event) => {
  if (event.key in KEYS && event.target !== aperture) {
    event.preventDefault();
    move(...KEYS[event.key].map((step) => step / 8));
  }
});
requestAnimationFrame(frame);
