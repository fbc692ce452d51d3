// A few faces enlarged, each with its size, pose and signals.

import { byId, fillList, setText } from "./dom.js";
import { drawLandmarks, paint } from "./drawing.js";

const MOST_CARDS = 6;
const TILE_EXTENT = 1.45;
const SIGNALS = Object.entries({
  facing: "Facing",
  smile: "Smile",
  mouth_open: "Mouth open",
  brow_raise: "Brow raise",
  left_eye_open: "Left eye",
  right_eye_open: "Right eye",
});

export function showCards(scene, picked) {
  const isPicked = face => face.number === picked;
  const shown = [...scene.faces].sort((a, b) => isPicked(b) - isPicked(a)).slice(0, MOST_CARDS);
  fillList(byId("faces"), "card", shown, (card, face) => {
    card.classList.toggle("picked", isPicked(face));
    card.style.setProperty("--colour", face.colour);
    fillCaption(card, face, scene.model);
    drawTile(card.querySelector("canvas"), scene, face);
  });
  const more = byId("more-faces");
  more.hidden = shown.length === scene.faces.length;
  setText(
    more,
    `${shown.length} of ${scene.faces.length} are shown. Pick any other in the picture.`,
  );
}

function fillCaption(card, face, model) {
  const angles = Object.entries(face.pose ?? {}).map(
    ([axis, angle]) => `${axis} ${Math.round(angle)}°`,
  );
  setText(card.querySelector(".badge"), face.number);
  setText(card.querySelector(".size"), `${face.size.toFixed(1)} px`);
  setText(card.querySelector(".unit"), model.eyes ? "eye to eye" : "wide");
  setText(card.querySelector(".pose"), angles.join("  "));
  fillList(
    card.querySelector(".signals"),
    "signal",
    face.pose ? SIGNALS : [],
    (row, [name, label]) => {
      const value = face.signals?.[name] ?? null;
      row.classList.toggle("unknown", value === null);
      row.title = value === null ? `${name}: hidden, turned away or too small to judge` : name;
      row.querySelector("i").style.width = `${100 * value}%`;
      setText(row.querySelector("dt"), label);
      setText(row.querySelector(".value"), value?.toFixed(2) ?? "–");
    },
  );
}

function drawTile(canvas, scene, face) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min(width, height) / (Math.max(face.side, 4) * TILE_EXTENT);
  const [x, y] = face.centre;
  const view = paint(
    canvas,
    scene,
    x + 0.5 - width / scale / 2,
    y + 0.5 - height / scale / 2,
    scale,
  );
  if (byId("landmarks").checked) drawLandmarks(view, face, scene.model.contours);
}
