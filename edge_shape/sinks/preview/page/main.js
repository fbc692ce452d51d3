// Hands what the device sends to each part of the page.

import { showAdvice, showStatus } from "./advice.js";
import { showCards } from "./cards.js";
import { follow } from "./connection.js";
import { byId } from "./dom.js";
import { colourOf } from "./drawing.js";
import { showEvents, showFigures } from "./figures.js";
import { drawPad, noteHeads } from "./pad.js";
import { drawPicture, faceAt } from "./picture.js";
import { showSetup } from "./setup.js";

/** The newest frame, with its faces as `describe` gives them, and the model that found them. */
let scene = null;
/** The number of the face that was tapped. */
let picked = null;

function describe(face, index, measure) {
  const [x, y, width, height] = face.box;
  const number = face.id ?? index + 1;
  return {
    ...face,
    ...measure,
    number,
    colour: colourOf(number),
    side: Math.max(width, height),
    centre: [x + width / 2, y + height / 2],
  };
}

function draw() {
  if (!scene) return;
  drawPicture(scene, picked);
  showCards(scene, picked);
  drawPad();
}

function onReply(state, frame) {
  showStatus(state.status);
  if (frame) {
    const faces = frame.faces.map((face, index) => describe(face, index, state.measures[index]));
    scene = { ...frame, model: state.model, faces: faces.sort((a, b) => a.number - b.number) };
    noteHeads(scene.faces);
    showFigures(state, scene);
    draw();
  }
  byId("history").hidden = state.status.kind === "picture";
  showEvents(state.events);
  if (!state.advice) return;
  if (!state.status.title) showAdvice(state.advice);
  showSetup(state, scene);
}

byId("picture").addEventListener("click", event => {
  if (scene) picked = faceAt(scene, event.offsetX, event.offsetY)?.number;
  draw();
});
byId("options").addEventListener("change", draw);
const resizing = new ResizeObserver(draw);
for (const id of ["stage", "pad"]) resizing.observe(byId(id));

follow(onReply, showStatus);
