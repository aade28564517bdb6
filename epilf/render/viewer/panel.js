import { Camera } from "camera";
import { context } from "lightfield";
import { clamp, controls, showsViews, state } from "state";

const EPI_PIXELS = 40;

// One light field on the page, with its caption, key and EPIs.
export class Panel {
  constructor(lightfield, label) {
    const { name, width, height, grid, shown } = lightfield;
    Object.assign(this, { lightfield, label, camera: new Camera(lightfield) });
    this.figure = document.querySelector("template").content.firstElementChild.cloneNode(true);
    this.figure.style.setProperty("--aspect", width / height);
    this.picture = context(width, height, this.part(".view"));
    this.horizontal = context(width, grid[1], this.part(".horizontal canvas"));
    this.vertical = context(grid[0], height, this.part(".vertical canvas"));
    this.part(".name").title = this.picture.canvas.ariaLabel = name;
    this.part(".save").onclick = () => this.save();
    this.part(".key :first-child").textContent = `far ${shown[0].toFixed(2)}`;
    this.part(".key :last-child").textContent = `near ${shown[1].toFixed(2)}`;
  }

  part(selector) {
    return this.figure.querySelector(selector);
  }

  get view() {
    return showsViews() ? this.lightfield.nearest(state) : this.lightfield.centre;
  }

  // The pixel of the view that lies under the spot.
  get pixel() {
    const { width, height } = this.lightfield;
    const [x, y] = showsViews() ? this.camera.shift(this.view) : [0, 0];
    return [clamp(state.spot.x * width - x, 0, width - 1), clamp(state.spot.y * height - y, 0, height - 1)];
  }

  get disparityAtSpot() {
    return this.lightfield.disparityAt(this.view, ...this.pixel);
  }

  // `before` is a panel, already drawn, that shows to the left of the wipe.
  draw(before) {
    const { coloured, width, height } = this.lightfield;
    if (showsViews()) this.camera.draw(this.picture, this.view, controls.aperture.valueAsNumber);
    else this.picture.drawImage(coloured, 0, 0);
    this.part(".name").textContent = before ? `${before.label} | ${this.label}` : this.label;
    this.part(".key").hidden = showsViews();
    this.part(".wipe").hidden = !before;
    this.fileName = `${before ? `${before.lightfield.name} and ` : ""}${this.lightfield.name}.png`;
    this.part(".save").title = this.part(".save").ariaLabel = `Save as ${this.fileName}`;
    if (!before) return;
    this.figure.style.setProperty("--edge", `${100 * controls.edge.valueAsNumber}%`);
    const edge = Math.round(controls.edge.valueAsNumber * width);
    if (edge) this.picture.drawImage(before.picture.canvas, 0, 0, edge, height, 0, 0, edge, height);
    this.picture.fillStyle = "white";
    if (edge % width) this.picture.fillRect(edge - 1, 0, 2, height);
  }

  describeSpot() {
    const { views, grid, width, height } = this.lightfield;
    const [[x, y], shown] = [this.pixel.map(Math.floor), this.view];
    const [hasDown, hasAcross] = grid.map((count) => controls.epis.checked && count > 1);
    this.part("output").textContent = `disparity ${this.disparityAtSpot.toFixed(2)}`;
    this.part(".horizontal").hidden = this.part(".across").hidden = !hasAcross;
    this.part(".vertical").hidden = this.part(".down").hidden = !hasDown;
    const lengths = {
      "--x": `${100 * state.spot.x}%`,
      "--y": `${100 * state.spot.y}%`,
      "--below": `${hasAcross * EPI_PIXELS}px`,
      "--beside": `${hasDown * EPI_PIXELS}px`,
    };
    for (const entry of Object.entries(lengths)) this.figure.style.setProperty(...entry);
    for (const { row, col, image } of controls.epis.checked ? views : []) {
      if (row === shown.row) this.horizontal.drawImage(image, 0, y, width, 1, 0, col, width, 1);
      if (col === shown.col) this.vertical.drawImage(image, x, 0, 1, height, row, 0, 1, height);
    }
  }

  save() {
    const link = document.createElement("a");
    link.download = this.fileName;
    link.href = this.picture.canvas.toDataURL();
    link.click();
  }
}
