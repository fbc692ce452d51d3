// Canvas work that the picture, the cards and the pad share. Lengths are in CSS pixels.

import { byId } from "./dom.js";

const PALETTE = ["#3df5b0", "#ffc440", "#5ccdff", "#ff8cc4", "#cdf55a"];
export const [MINT] = PALETTE;
export const RED = "#ff5c5c";
const FONT = "600 11px Inter, system-ui, sans-serif";
/** On a smaller face, dots would hide the lines that join them. */
export const DOTTED_SIDE = 72;

export const colourOf = number => PALETTE[(number - 1) % PALETTE.length];

/** Clears a canvas, gives it the screen's own resolution, and returns its context. */
export function blank(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  pen.font = FONT;
  return pen;
}

/**
 * Paints the scene's picture at `scale`, with its point (left, top) in the canvas's corner.
 * Returns the view: its context, its scale, and `place`, which maps a landmark to the canvas.
 */
export function paint(canvas, scene, left, top, scale) {
  const pen = blank(canvas);
  pen.imageSmoothingEnabled = scale < 3 || !byId("pixels").checked;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(
    scene.image,
    -left * scale,
    -top * scale,
    scene.width * scale,
    scene.height * scale,
  );
  // A landmark at (0, 0) is at the centre of the first pixel, half a pixel from the corner.
  return { pen, scale, place: ([x, y]) => [(x + 0.5 - left) * scale, (y + 0.5 - top) * scale] };
}

/** Strokes runs of points, over a shadow that keeps them legible on pale skin. */
export function stroke(pen, runs, colour, width) {
  pen.beginPath();
  for (const [start, ...rest] of runs) {
    pen.moveTo(...start);
    for (const point of rest) pen.lineTo(...point);
  }
  Object.assign(pen, {
    strokeStyle: "#0005",
    lineWidth: width + Math.min(1.5, width * width),
  }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

/** Divides the whole canvas into equal cells. */
export function drawGrid(pen, columns, rows, colour) {
  const { clientWidth: width, clientHeight: height } = pen.canvas;
  pen.fillStyle = colour;
  for (let at = 1; at < columns; at++) pen.fillRect((at * width) / columns - 0.5, 0, 1, height);
  for (let at = 1; at < rows; at++) pen.fillRect(0, (at * height) / rows - 0.5, width, 1);
}

export function drawDots(pen, points, colour, diameter) {
  const dot = point => [point, [point[0] + 0.01, point[1]]];
  stroke(pen, points.map(dot), colour, diameter);
}

export function drawLandmarks({ pen, place, scale }, face, contours) {
  const points = face.points.map(place);
  const side = face.side * scale;
  const weight = Math.max(Math.min(side / 50, 1), side / 200);
  stroke(
    pen,
    contours.map(run => run.map(index => points[index])),
    MINT,
    weight,
  );
  if (side >= DOTTED_SIDE || !contours.length) drawDots(pen, points, MINT, 2.8 * weight);
}
