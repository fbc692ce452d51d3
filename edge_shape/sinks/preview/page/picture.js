// The whole picture, with a mark on each face.

import { byId } from "./dom.js";
import { DOTTED_SIDE, MINT, RED, drawGrid, drawLandmarks, paint, stroke } from "./drawing.js";

const CROWD = 12;
const TAP_REACH = 24;
const CORNERS = [
  [1, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
];
const BRACKET = [
  [0.45, 1],
  [1, 1],
  [1, 0.45],
];

const canvas = byId("picture");
const numbers = byId("numbers");

// Numbers would bury a crowd, so they go by its size until the viewer chooses.
let hasChosen = false;
numbers.addEventListener("input", () => (hasChosen = true));

export function drawPicture(scene, picked) {
  byId("frame").style.setProperty("--aspect", scene.width / scene.height);
  const isCrowd = scene.faces.length > CROWD;
  // The gap keeps them from blinking while the count wavers.
  if (!hasChosen && (isCrowd || scene.faces.length < CROWD * 0.75)) numbers.checked = !isCrowd;

  const view = paint(canvas, scene, 0, 0, canvas.clientWidth / scene.width);
  if (byId("grid").checked) drawGrid(view.pen, 3, 3, "#fff8");
  for (const face of byId("landmarks").checked ? scene.faces : []) {
    drawLandmarks(view, face, scene.model.contours);
    if (face.is_cut) drawBrackets(view, face, RED, 2);
    else if (face.side * view.scale < DOTTED_SIDE) {
      drawBrackets(view, face, numbers.checked ? face.colour : MINT, isCrowd ? 1 : 1.5);
    }
  }
  for (const face of scene.faces) {
    if (numbers.checked || face.number === picked) drawNumber(view, face);
  }
}

/** The face at or near a point of the canvas, if any. */
export function faceAt(scene, x, y) {
  const scale = canvas.clientWidth / scene.width;
  const distance = ({ centre }) => Math.hypot(centre[0] * scale - x, centre[1] * scale - y);
  return scene.faces
    .filter(face => distance(face) < Math.max(face.side * scale, TAP_REACH))
    .sort((a, b) => distance(a) - distance(b))[0];
}

const reachOf = (view, face) => face.side * view.scale * 0.65 + 2;

function drawBrackets(view, face, colour, width) {
  const [x, y] = view.place(face.centre);
  const reach = reachOf(view, face);
  const bracket = ([across, down]) =>
    BRACKET.map(([u, v]) => [x + u * across * reach, y + v * down * reach]);
  stroke(view.pen, CORNERS.map(bracket), colour, width);
}

function drawNumber(view, face) {
  const { pen } = view;
  const [x, y] = view.place(face.centre);
  const reach = reachOf(view, face);
  const [left, top] = [Math.max(x - reach, 0), Math.max(y - reach - 20, 0)];
  pen.fillStyle = face.colour;
  pen.beginPath();
  pen.roundRect(left, top, pen.measureText(face.number).width + 10, 16, 4);
  pen.fill();
  pen.fillStyle = "#12161c";
  pen.fillText(face.number, left + 5, top + 12);
}
