import { DepthLens } from "lens";
import { context } from "lightfield";
import { clamp } from "state";

// Shares of the longer side: how far a picture may slide in its frame, and the widest blur's radius.
const MOST_SHIFT = 0.06;
const MOST_BLUR = 0.025;
const LEAST_SIDE = 400; // a smaller picture is allowed as many pixels as one of this size
const DENSE_PARALLAX = 8; // pixels from view to view; with more, added views show as ghosts

// Draws a light field by shifting and adding its views, so that the plane in focus stands still.
export class Camera {
  constructor(lightfield) {
    const { grid, shown, width, height } = lightfield;
    const isDense = Math.min(...grid) > 2 && shown[1] - shown[0] < DENSE_PARALLAX;
    const lens = isDense ? null : new DepthLens(lightfield);
    Object.assign(this, { lightfield, lens, side: Math.max(width, height, LEAST_SIDE), scratch: [] });
    this.reset();
  }

  reset() {
    const { shown, centre } = this.lightfield;
    Object.assign(this, { focus: (shown[0] + shown[1]) / 2, anchor: centre, offset: [0, 0] });
  }

  // Where the corner of the view that shows is drawn, as (x, y).
  shift(view) {
    const most = MOST_SHIFT * this.side;
    return this.shiftFrom(this.anchor, this.offset, view).map((pixels) => clamp(pixels, -most, most));
  }

  shiftFrom(anchor, offset, view) {
    const steps = [view.right - anchor.right, view.down - anchor.down];
    return steps.map((step, axis) => offset[axis] + this.focus * step);
  }

  // The view that shows stays where it is.
  refocus(view, focus) {
    Object.assign(this, { offset: this.shift(view), anchor: view, focus });
  }

  draw(target, view, aperture) {
    const { views, grid, shown, width, height } = this.lightfield;
    const shift = this.shift(view);
    const widest = (MOST_BLUR * this.side) / (shown[1] - shown[0]); // in view steps
    const image = aperture && this.lens ? this.lens.blurred(view, this.focus, aperture * widest) : view.image;
    const radius = this.lens ? 0 : aperture * Math.min(Math.max(...grid) / 2, Math.max(2, widest));
    const within = (other) => radius + 1 - Math.hypot(other.down - view.down, other.right - view.right);
    const layers = views
      .filter((other) => other === view || (radius && within(other) > 0.004))
      .sort((a, b) => within(b) - within(a))
      .map((other) => ({
        image: other === view ? image : other.image,
        shift: this.shiftFrom(view, shift, other),
        weight: Math.min(1, within(other)),
      }));
    target.clearRect(0, 0, width, height);
    this.blend(target, layers, 0);
    this.fillFrame(target, image, shift);
  }

  // Mirrors the picture into the strips that its shift leaves bare.
  fillFrame(target, image, [x, y]) {
    const { width, height } = this.lightfield;
    const ways = (shift, side) => [[1, Math.round(shift)], [-1, Math.round(shift) + (shift < 0 ? 2 * side : 0)]];
    target.save();
    target.globalCompositeOperation = "destination-over";
    for (const [across, left] of ways(x, width)) {
      for (const [down, top] of ways(y, height)) {
        target.setTransform(across, 0, 0, down, left, top);
        target.drawImage(image, 0, 0);
      }
    }
    target.restore();
  }

  // In halves: on an 8-bit canvas, many faint layers would each be rounded down.
  blend(target, layers, depth) {
    const weightOf = (some) => some.reduce((sum, layer) => sum + layer.weight, 0);
    const drawShifted = ({ image, shift }) => target.drawImage(image, ...shift);
    if (layers.length === 1) {
      target.globalAlpha = 1;
      if (depth) target.clearRect(0, 0, target.canvas.width, target.canvas.height);
      drawShifted(layers[0]);
      return;
    }
    const rest = layers.slice(Math.ceil(layers.length / 2));
    this.blend(target, layers.slice(0, -rest.length), depth);
    target.globalAlpha = weightOf(rest) / weightOf(layers);
    if (rest.length === 1) {
      drawShifted(rest[0]);
    } else {
      const scratch = (this.scratch[depth] ??= context(this.lightfield.width, this.lightfield.height));
      this.blend(scratch, rest, depth + 1);
      target.drawImage(scratch.canvas, 0, 0);
    }
    target.globalAlpha = 1;
  }
}
