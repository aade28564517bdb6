import { context } from "lightfield";
import { clamp } from "state";

const SHARES = [0.25, 0.5, 1]; // of the widest blur; a pixel blends the two nearest to its own
const CHANNELS = 4;

// Depth of field from one view and its disparity. Where cameras are far apart, or all in one row,
// adding their views would give ghosts and streaks.
export class DepthLens {
  constructor(lightfield) {
    Object.assign(this, { lightfield, output: context(lightfield.width, lightfield.height) });
  }

  // Returns a canvas, on which a point is blurred by `scale` pixels for each unit of disparity
  // between it and `focus`.
  blurred(view, focus, scale) {
    const { width, height, shown } = this.lightfield;
    const widest = scale * Math.max(focus - shown[0], shown[1] - focus);
    const ahead = this.lightfield.mapOf(view).map((disparity) => scale * (disparity - focus));
    this.output.drawImage(view.image, 0, 0);
    const result = this.output.getImageData(0, 0, width, height);
    const sharp = result.data.slice();
    const [sums, spare] = [0, 1].map(() => new Float32Array(sharp.length));
    const cover = new Float32Array(sharp.length);
    let narrower = 0;
    for (const radius of SHARES.map((share) => share * widest)) {
      // Only what is this blurred is spread, so that sharp things get no halo.
      for (let pixel = 0, at = 0; pixel < ahead.length; pixel++, at += CHANNELS) {
        const weight = clamp((Math.abs(ahead[pixel]) - narrower) / (radius - narrower), 0, 1);
        for (let channel = 0; channel < 3; channel++) sums[at + channel] = weight * sharp[at + channel];
        sums[at + 3] = cover[at] = weight;
        cover[at + 1] = ahead[pixel] > 0 ? weight : 0;
      }
      const own = cover.filter((_, at) => at % CHANNELS === 0);
      for (const values of [sums, cover]) soften(values, spare, width, height, radius);
      for (let pixel = 0, at = 0; pixel < ahead.length; pixel++, at += CHANNELS) {
        // What is blurred in front also spills over what is sharp behind it.
        const share = Math.max(own[pixel], cover[at + 1]);
        if (share < 0.01) continue;
        for (let channel = at; channel < at + 3; channel++) {
          result.data[channel] += share * (sums[channel] / sums[at + 3] - result.data[channel]);
        }
      }
      narrower = radius;
    }
    this.output.putImageData(result, 0, 0);
    return this.output.canvas;
  }
}

// Blurs in place, about as a disc of that radius does: two boxes along each axis.
function soften(values, spare, width, height, radius) {
  const reach = Math.max(1, Math.round(0.6 * radius));
  for (const [length, stride] of [[width, CHANNELS], [height, width * CHANNELS]]) {
    boxes(values, spare, length, stride, reach);
    boxes(spare, values, length, stride, reach);
  }
}

// Running means along an axis of `length` items that lie `stride` numbers apart.
function boxes(source, target, length, stride, reach) {
  const [totals, share] = [new Float64Array(stride), 1 / (2 * reach + 1)];
  for (let start = 0; start < source.length; start += length * stride) {
    totals.fill(0);
    for (let item = -2 * reach; item < length; item++) {
      const enters = start + clamp(item + reach, 0, length - 1) * stride;
      const leaves = start + Math.max(item - reach, 0) * stride;
      for (let lane = 0; lane < stride; lane++) {
        totals[lane] += source[enters + lane];
        if (item < 0) continue;
        target[start + item * stride + lane] = totals[lane] * share;
        totals[lane] -= source[leaves + lane];
      }
    }
  }
}
