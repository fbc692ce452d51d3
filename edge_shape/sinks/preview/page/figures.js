// The run's figures and its latest events.

import { byId, fillList, setText } from "./dom.js";
import { colourOf } from "./drawing.js";

const LATENCY_FRAMES = 30;

let latencies = [];

export function showFigures(state, scene) {
  latencies = state.latency === null ? [] : [state.latency, ...latencies].slice(0, LATENCY_FRAMES);
  const latency = latencies.reduce((sum, value) => sum + value, 0) / latencies.length;
  const name = scene.utc ? scene.source : scene.source.split("/").at(-1);
  const figures = {
    source: `${name} · ${scene.width} × ${scene.height}`,
    count: scene.faces.length,
    facing: scene.counts?.facing ?? scene.faces.filter(face => face.signals?.facing >= 0.5).length,
    rate: state.rate?.toFixed(1),
    latency: latencies.length ? Math.round(1000 * latency) : null,
    dropped: scene.dropped?.toLocaleString("en", { notation: "compact" }),
  };
  for (const [id, value] of Object.entries(figures)) setText(byId(id), value ?? "–");
  byId("economy").hidden = !state.economy;
  setText(byId("economy"), state.economy ?? "");
}

/** `events` come newest first. */
export function showEvents(events) {
  byId("no-events").hidden = events.length > 0;
  fillList(byId("events"), "event", events, (row, event) => {
    row.style.setProperty("--colour", colourOf(event.id));
    setText(row.querySelector(".badge"), event.id);
    setText(row.querySelector("span"), inWords(event));
    setText(row.querySelector("time"), timeOf(event));
  });
}

function inWords({ type, zone, seconds, facing_seconds }) {
  const verb = { enter: "entered", leave: "left", nod: "nodded", shake: "shook their head" }[type];
  const stay =
    type === "leave" && `after ${seconds.toFixed(1)} s, ${facing_seconds.toFixed(1)} s facing`;
  return [verb, zone, stay].filter(Boolean).join(" ");
}

/** The time of day for a live source, and minutes and seconds into a file. */
function timeOf({ utc, time }) {
  if (utc !== null) return new Date(1000 * utc).toLocaleTimeString("en-GB");
  return `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;
}
