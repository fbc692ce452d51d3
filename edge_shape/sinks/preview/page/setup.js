// The set-up panel. It changes nothing on the device: it keeps a draft, and gives lines to copy.

import { configLines, optionWords, rotatedBox } from "./config.js";
import { byId, fillList, setText } from "./dom.js";
import { PAD_EXTENT, boxOfTarget, targetOfBox } from "./pad.js";
import { Surface } from "./surface.js";

const PROMPTS = { region: "Drag over the part to search", zone: "Drag over the part to count" };
const MOST_ZONES = 64;
/** The config takes a zone with such a name for a setting that has slipped under [zones]. */
const SETTINGS = ["region", "box"];
const COPIED_MS = 1500;

const picture = new Surface(byId("frame"), render);
const pad = new Surface(byId("pad"), render);
pad.extent = PAD_EXTENT;

/** The device's settings, the rotation that it advises, and its counts of people. */
let inForce, rotation, counts;
/** The draft. A shape is { kind, name, box }. */
let shapes = [];
const target = { kind: "target", name: "facing target", box: null };
/** The kind of shape that a drag draws, or null. */
let tool = null;

const ofKind = kind => shapes.filter(shape => shape.kind === kind);
const sameBox = (one, other) => String(one) === String(other);
const overlap = (a, b) =>
  [0, 1].every(axis => a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2]);

export function showSetup(state, scene) {
  const isNewRun = JSON.stringify(state.setup) !== JSON.stringify(inForce);
  [inForce, rotation, counts] = [state.setup, state.rotation, scene.counts];
  picture.extent = [0, 0, scene.width, scene.height];
  byId("draw-region").disabled = inForce.has_boxes;
  byId("draw-zone").disabled = inForce.has_boxes || ofKind("zone").length >= MOST_ZONES;
  byId("draw-target").disabled = state.model.kind !== "face";
  if (isNewRun) reset();
  else render();
}

function reset() {
  shapes = Object.entries(inForce.zones).map(([name, box]) => ({ kind: "zone", name, box }));
  if (inForce.region) shapes.unshift({ kind: "region", name: "region", box: inForce.region });
  target.box = boxOfTarget(inForce.facing_target);
  choose(null);
}

function choose(kind) {
  tool = kind;
  picture.arm(kind in PROMPTS ? beginShape : null);
  picture.select(null);
}

/** Called as a drag begins. The tool is put down, so that the next drag adjusts the shape. */
function beginShape() {
  const shape = { kind: tool, name: tool === "zone" ? freeName() : "region", box: null };
  shapes = tool === "zone" ? [...shapes, shape] : [shape, ...ofKind("zone")];
  tool = null;
  picture.arm(null);
  return shape;
}

function freeName() {
  let number = 1;
  while (shapes.some(({ name }) => name === `zone${number}`)) number++;
  return `zone${number}`;
}

/** The draft as settings. Boxes are in the pixels of the frame that the advised rotation gives. */
function wanted() {
  const { correction, rotate } = byId("upright").checked
    ? rotation
    : { correction: 0, rotate: inForce.rotate };
  const place = box => rotatedBox(box, picture.extent.slice(2), correction);
  // Compared as boxes, since fractions of a degree might not survive the way there and back.
  const isTargetKept = sameBox(target.box, boxOfTarget(inForce.facing_target));
  return {
    rotate,
    region: ofKind("region").map(({ box }) => place(box))[0] ?? null,
    zones: Object.fromEntries(ofKind("zone").map(({ name, box }) => [name, place(box)])),
    facing_target: isTargetKept ? inForce.facing_target : targetOfBox(target.box),
  };
}

function describe({ kind, name, box }) {
  const before = {
    region: inForce.region,
    zone: inForce.zones[name],
    target: boxOfTarget(inForce.facing_target),
  };
  const isChanged = !sameBox(box, before[kind]);
  const present = kind === "zone" && !isChanged ? counts?.zones?.[name]?.present : undefined;
  return { isChanged, label: present === undefined ? name : `${name} · ${present}` };
}

function render() {
  if (!inForce) return;
  pad.selected = target;
  picture.show(shapes, describe);
  pad.show([target], describe);
  for (const kind of ["region", "zone", "target"]) byId(`draw-${kind}`).ariaPressed = kind === tool;
  byId("target").hidden = tool !== "target";
  byId("prompt").hidden = !(tool in PROMPTS);
  setText(byId("prompt"), PROMPTS[tool] ?? "");
  byId("rotation").hidden = !rotation.correction;
  fillList(byId("shapes"), "shape", tool === "target" ? [] : shapes, fillRow);

  const lines = (byId("as-config").checked ? configLines : optionWords)(inForce, wanted());
  setText(byId("lines"), lines);
  byId("config").hidden = !lines;
  byId("setup-hint").hidden = Boolean(lines || shapes.length || tool === "target");
}

function fillRow(row, shape) {
  const [field, size, remove] = row.children;
  const [, , width, height] = shape.box;
  row.className = shape.kind;
  field.readOnly = shape.kind !== "zone";
  if (field !== document.activeElement) {
    field.value = shape.name;
    field.setCustomValidity("");
  }
  field.onfocus = () => picture.select(shape);
  field.oninput = () => rename(shape, field);
  const isBlind = ofKind("region").some(region => !overlap(region.box, shape.box));
  size.classList.toggle("warning", isBlind);
  setText(size, isBlind ? "outside the region" : `${width} × ${height} px`);
  remove.ariaLabel = `Remove ${shape.name}`;
  remove.onclick = () => {
    shapes = shapes.filter(other => other !== shape);
    picture.select(null);
  };
}

/** A name that the config would refuse is not taken, so the lines always work. */
function rename(zone, field) {
  const name = field.value.replace(/[\p{C}\p{Z}]+/gu, " ").trim();
  const isTaken = ofKind("zone").some(other => other !== zone && other.name === name);
  field.setCustomValidity(name && !isTaken ? "" : "Each zone needs a name of its own.");
  if (SETTINGS.includes(name)) field.setCustomValidity("That is the name of a setting.");
  if (field.reportValidity()) zone.name = name;
  render();
}

function copy() {
  // navigator.clipboard is missing on plain HTTP, which is how a phone reaches this page.
  getSelection().selectAllChildren(byId("lines"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  setText(byId("copy"), "Copied");
  setTimeout(() => setText(byId("copy"), "Copy"), COPIED_MS);
}

pad.arm(() => target);
for (const kind of ["region", "zone", "target"]) {
  byId(`draw-${kind}`).addEventListener("click", () => {
    choose(kind === tool ? null : kind);
    if (tool) byId(tool === "target" ? "target" : "stage").scrollIntoView({ block: "nearest" });
  });
}
addEventListener("keydown", event => event.key === "Escape" && choose(null));
for (const id of ["rotation", "config-bar"]) byId(id).addEventListener("change", render);
byId("reset").addEventListener("click", reset);
byId("copy").addEventListener("click", copy);
