// A plot of where heads point. The facing target is a range of head angles, so it is drawn here:
// a screen below the camera is not in the picture.

import { byId } from "./dom.js";
import { blank, drawDots, drawGrid } from "./drawing.js";

/** x, y, width and height in degrees, where x is yaw and y is pitch downwards. */
export const PAD_EXTENT = [-80, -60, 160, 120];
const GRID_DEGREES = 20;
const TRAIL_MS = 15000;
const MOST_DOTS = 1500;

const canvas = byId("pad").querySelector("canvas");
let heads = [];
let trail = [];

export const boxOfTarget = ({ yaw, pitch }) => [
  yaw[0],
  -pitch[1],
  yaw[1] - yaw[0],
  pitch[1] - pitch[0],
];

export const targetOfBox = ([x, y, width, height]) => ({
  yaw: [x, x + width],
  pitch: [-y - height, -y],
});

export function noteHeads(faces) {
  const now = performance.now();
  heads = faces
    .filter(face => face.pose)
    .map(({ pose, colour }) => ({ now, colour, at: [pose.yaw, -pose.pitch] }));
  trail = [...heads, ...trail.filter(dot => now - dot.now < TRAIL_MS)].slice(0, MOST_DOTS);
}

export function drawPad() {
  if (!canvas.clientWidth) return;
  const pen = blank(canvas);
  const [left, top, width] = PAD_EXTENT;
  const place = ([x, y]) =>
    [x - left, y - top].map(degrees => (degrees * canvas.clientWidth) / width);
  drawAxes(pen, place);
  pen.globalAlpha = 0.3;
  for (const { at, colour } of trail) {
    const [x, y] = place(at);
    pen.fillStyle = colour;
    pen.fillRect(x - 1.5, y - 1.5, 3, 3);
  }
  pen.globalAlpha = 1;
  for (const { at, colour } of heads) drawDots(pen, [place(at)], colour, 9);
}

function drawAxes(pen, place) {
  const [, , width, height] = PAD_EXTENT;
  drawGrid(pen, width / GRID_DEGREES, height / GRID_DEGREES, "#1b212a");
  drawGrid(pen, 2, 2, "#3c4859");
  Object.assign(pen, { fillStyle: "#9aa6b5", textAlign: "center", textBaseline: "middle" });
  const labels = { up: [0, -54], down: [0, 54], "−60°": [-60, 5], "60°": [60, 5] };
  for (const [label, at] of Object.entries(labels)) pen.fillText(label, ...place(at));
}
