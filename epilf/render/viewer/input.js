import { aim, look, state } from "state";

const WOBBLE_PIXELS = { mouse: 5, pen: 10, touch: 14 }; // a press that moves less is a click
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const LOOK_STEP = 1 / 8;
const AIM_STEP = 0.03;

// Other buttons, and a second finger, keep the meaning that the browser gives them.
export function followPointer(canvas, onClick) {
  let press = null;
  const point = (event) => {
    const box = canvas.getBoundingClientRect();
    aim((event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height);
    document.body.classList.remove("aiming");
  };
  canvas.onpointerdown = (event) => {
    state.touched = true;
    press = event.isPrimary && !event.button && !event.ctrlKey ? { last: event, drags: false } : null;
    if (press) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!event.isPrimary) return;
    if (!press) return point(event);
    const [down, right] = [event.clientY - press.last.clientY, event.clientX - press.last.clientX];
    press.drags ||= Math.hypot(down, right) > (WOBBLE_PIXELS[event.pointerType] ?? WOBBLE_PIXELS.mouse);
    if (!press.drags) return;
    press.last = event;
    // What is near follows the pointer, so the camera goes the other way.
    look((-3 * down) / canvas.clientHeight, (-3 * right) / canvas.clientWidth);
  };
  canvas.onpointerup = () => {
    if (press && !press.drags) {
      point(press.last);
      onClick();
    }
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
}

// Calls `onMove` with how far across `canvas` the handle is dragged, from 0 to 1.
export function followHandle(handle, canvas, onMove) {
  handle.onpointerdown = (event) => event.button || handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (event) => {
    const box = canvas.getBoundingClientRect();
    if (handle.hasPointerCapture(event.pointerId)) onMove((event.clientX - box.x) / box.width);
  };
}

// A control that has the focus has all the keys, but for Escape.
export function followKeys(onEnter, onEscape) {
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("input, button")) return event.key === "Escape" && onEscape();
    const [down, right] = ARROWS[event.key] ?? [];
    if (event.key === "Enter" || event.key === " ") onEnter();
    else if (down === undefined) return;
    else if (!event.shiftKey) look(down * LOOK_STEP, right * LOOK_STEP);
    else {
      aim(state.spot.x + right * AIM_STEP, state.spot.y + down * AIM_STEP);
      document.body.classList.add("aiming");
    }
    state.touched = true;
    event.preventDefault();
  });
}
