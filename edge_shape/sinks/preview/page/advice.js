// The state of the run, and the advice that stands while its picture is current.

import { byId, setProse, setText } from "./dom.js";

const STEADY_MS = 1200;
const REWRITE_MS = 400;

let recent = [];
let writtenAt = -Infinity;

function write({ level, title, detail }, note) {
  byId("advice").dataset.level = level;
  setText(byId("advice-title"), title);
  setProse(byId("advice-detail"), detail);
  byId("advice-note").dataset.level = note?.level ?? "";
  setText(byId("advice-note"), note ? `${note.title}.` : "");
}

/** A status that has a title says that the picture is not current, and displaces the advice. */
export function showStatus(status) {
  setText(byId("status"), status.label);
  document.body.classList.toggle("stale", Boolean(status.title));
  if (!status.title) return;
  write({ ...status, level: "idle" });
  recent = [];
  writtenAt = -Infinity;
}

/** Shows what most recent frames advised, so that it can be read while faces come and go. */
export function showAdvice(advice) {
  const now = performance.now();
  const topics = advice.map(item => item.topic).join();
  recent = [{ now, topics, advice }, ...recent.filter(item => now - item.now < STEADY_MS)];
  if (now - writtenAt < REWRITE_MS) return;
  writtenAt = now;
  const votes = item => recent.filter(other => other.topics === item.topics).length;
  write(...recent.reduce((best, item) => (votes(item) > votes(best) ? item : best)).advice);
}
