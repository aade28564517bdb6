import { followHandle, followKeys, followPointer } from "input";
import { arrange, labels } from "layout";
import { LightField } from "lightfield";
import { Panel } from "panel";
import { controls, restart, showsViews, state } from "state";

const FOCUSING_APERTURE = 0.6;

const main = document.querySelector("main");
const lightfields = await Promise.all(JSON.parse(document.getElementById("data").text).map(LightField.load));
const names = lightfields.map((lightfield) => lightfield.name);
const panels = labels(names).map((label, index) => new Panel(lightfields[index], label));
const [first] = panels;
const isLikeFirst = ({ lightfield }) =>
  ["width", "height", "grid"].every((key) => `${lightfield[key]}` === `${first.lightfield[key]}`);
let described = null;

// Stylisations take the focus of their original, so that all stay in step.
function refocus(disparityOf) {
  const firsts = disparityOf(first);
  for (const panel of panels) panel.camera.refocus(panel.view, isLikeFirst(panel) ? firsts : disparityOf(panel));
  if (!controls.aperture.valueAsNumber) controls.aperture.value = FOCUSING_APERTURE;
  state.stale = true;
}

function focusOnSpot() {
  if (!showsViews()) return;
  refocus((panel) => panel.disparityAtSpot);
  const [far, near] = first.lightfield.shown;
  controls.focus.value = (first.camera.focus - far) / (near - far);
}

function draw() {
  const wipes = controls.wipe.checked;
  controls.edge.disabled = !wipes;
  controls.focus.disabled = controls.aperture.disabled = !showsViews();
  first.figure.hidden = wipes;
  arrange(main, panels.slice(wipes ? 1 : 0));
  for (const panel of panels) panel.draw(wipes && panel !== first && isLikeFirst(panel) ? first : null);
}

function frame(milliseconds) {
  if (!state.touched && !matchMedia("(prefers-reduced-motion)").matches) {
    const earlier = first.view;
    Object.assign(state, { down: 0.6 * Math.sin(milliseconds / 500), right: Math.cos(milliseconds / 500) });
    state.stale ||= first.view !== earlier;
  }
  if (state.stale) draw();
  if (state.stale || described !== state.spot) panels.forEach((panel) => panel.describeSpot());
  [state.stale, described] = [false, state.spot];
  requestAnimationFrame(frame);
}

main.append(...panels.map((panel) => panel.figure));
document.title = names.join(", ");
document.getElementById("wiping").hidden = !panels.slice(1).some(isLikeFirst);
controls.fullscreen.hidden = !document.fullscreenEnabled;
for (const panel of panels) {
  followPointer(panel.picture.canvas, focusOnSpot);
  followHandle(panel.part(".wipe"), panel.picture.canvas, (share) => {
    controls.edge.value = share;
    state.stale = state.touched = true;
  });
}
followKeys(focusOnSpot, () => panels.at(-1).picture.canvas.focus());
controls.focus.oninput = () =>
  refocus(({ lightfield: { shown: [far, near] } }) => far + controls.focus.valueAsNumber * (near - far));
controls.fullscreen.onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
addEventListener("input", () => (state.stale = state.touched = true));
addEventListener("submit", (event) => event.preventDefault());
addEventListener("reset", () => {
  restart();
  state.touched = true;
  document.body.classList.remove("aiming");
  panels.forEach((panel) => panel.camera.reset());
});
new ResizeObserver(() => (state.stale = true)).observe(main);
requestAnimationFrame(frame);
