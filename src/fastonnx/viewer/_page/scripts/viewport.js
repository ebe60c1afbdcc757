// Panning and zooming. The drawing is in a box that scrolls, so the wheel, touch and focus work as anywhere else.

import { clamp } from "./collections.js";
import { find } from "./dom.js";

const SMALLEST = 0.05;
const SMALLEST_READABLE = 0.72;
const SMALLEST_TO_START = 0.6;
const COMFORTABLE = 0.9;
const LARGEST_FIT = 1.25;
const LARGEST = 4;
const DRAG = 4; // Pixels. Less is a click.

export const stage = find("#stage");
let scale = 1;

const drawing = () => stage.firstElementChild;

function resize(wanted) {
  scale = clamp(wanted, SMALLEST, LARGEST);
  const { width, height } = drawing().viewBox.baseVal;
  Object.assign(drawing().style, { width: `${width * scale}px`, height: `${height * scale}px` });
}

// Keeps the point under the pointer, or else the middle, where it is.
export function zoom(factor, pointer) {
  const area = stage.getBoundingClientRect();
  const { clientX: x, clientY: y } = pointer ?? { clientX: area.x + area.width / 2, clientY: area.y + area.height / 2 };
  const before = drawing().getBoundingClientRect();
  resize(scale * factor);
  const after = drawing().getBoundingClientRect();
  const drift = (start, size, at) => after[start] + ((at - before[start]) * after[size]) / before[size] - at;
  stage.scrollBy(drift("x", "width", x), drift("y", "height", y));
}

function scalesThatFit() {
  const { width, height } = drawing().viewBox.baseVal;
  return [(stage.clientWidth - 2) / width, (stage.clientHeight - 2) / height];
}

export const fitWhole = () => resize(Math.min(LARGEST_FIT, ...scalesThatFit()));

// All of it if that can be read; otherwise its width; otherwise the part around the `main` box.
export function fitToRead(main) {
  const [across, down] = scalesThatFit();
  const whole = Math.min(LARGEST_FIT, across, down);
  resize(whole >= SMALLEST_READABLE ? whole : Math.min(across >= SMALLEST_TO_START ? across : 1, COMFORTABLE));
  const middle = main ? main.x + main.width / 2 - drawing().viewBox.baseVal.x : 0;
  stage.scrollTo(middle * scale - stage.clientWidth / 2, 0);
}

export const keepScale = () => resize(scale);

// Scrolls the stage alone. A frame comes to the top, so that what is in it shows.
export function bringIntoView(box) {
  const [area, sheet] = [stage, drawing()].map((each) => each.getBoundingClientRect());
  const { x, y } = drawing().viewBox.baseVal;
  const [left, top] = [sheet.x + (box.x - x) * scale - area.x, sheet.y + (box.y - y) * scale - area.y];
  const shift = (start, size, room, margin) => {
    if (start >= 0 && start + size <= room) return 0;
    return start - (margin ?? (room - size) / 2);
  };
  const [width, height] = [box.width * scale, box.height * scale];
  const covered = Math.max(0, area.bottom - coveredFrom(area));
  const room = Math.max(120, stage.clientHeight - covered);
  stage.scrollBy(shift(left, width, stage.clientWidth), shift(top, height, room, height > room - 80 ? 40 : undefined));
}

// In a narrow window the panel lies over the bottom of the page.
function coveredFrom(area) {
  const panel = find("#panel").getBoundingClientRect();
  return panel.height && panel.x < area.right ? panel.top : Infinity;
}

stage.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A touchpad's pinch comes with ctrlKey.
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), event);
  },
  { passive: false },
);

let grip = null;

stage.addEventListener("pointerdown", (event) => {
  const isOnScrollbar =
    event.target === stage && (event.offsetX >= stage.clientWidth || event.offsetY >= stage.clientHeight);
  grip = event.pointerType === "mouse" && !event.button && !isOnScrollbar ? event : null;
});
stage.addEventListener("pointermove", (event) => {
  if (!grip || !event.buttons) return;
  const [dx, dy] = [grip.clientX - event.clientX, grip.clientY - event.clientY];
  if (!stage.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG) return;
  stage.setPointerCapture(event.pointerId); // The click that ends a drag then goes to the stage, and to no box.
  stage.scrollBy(dx, dy);
  grip = event;
});

let spread = 0;

stage.addEventListener(
  "touchstart",
  () => {
    spread = 0;
  },
  { passive: true },
);
stage.addEventListener(
  "touchmove",
  (event) => {
    if (event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [a, b] = event.touches;
    const now = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (spread) zoom(now / spread, { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
    spread = now;
  },
  { passive: false },
);
