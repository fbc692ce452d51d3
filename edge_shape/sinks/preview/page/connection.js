// Asks the device for one frame after another.

const LEAST_FRAME_MS = 66;
const RETRY_MS = 1000;
const PATIENCE_MS = 3000; // The device answers within a second, with a frame or without.
const TIMEOUT_MS = 15000;

const OFFLINE = {
  label: "Offline",
  title: "No answer",
  detail: "The run has stopped, or the device is out of reach. Trying again…",
};
const FILES_ENDED = {
  label: "Ended",
  title: "The run has ended",
  detail: "This is its last frame.",
};

const token = new URLSearchParams(location.search).get("token");
const sleep = ms => new Promise(wake => setTimeout(wake, ms));

/**
 * Calls `onReply(state, frame)` for each answer, where `frame` is null if there is no new one,
 * and `onTrouble(status)` for each failure to get one. It never returns.
 */
export async function follow(onReply, onTrouble) {
  let after = "";
  let silence = OFFLINE;
  for (;;) {
    // A hidden tab gets no animation frames, so it asks the device for nothing.
    await new Promise(requestAnimationFrame);
    const paced = sleep(LEAST_FRAME_MS);
    const { state, frame, trouble } = await ask(after, () => onTrouble(silence)).catch(() => ({}));
    if (state) {
      after = state.serial;
      silence = meaningOfSilence(state.status);
      onReply(state, frame);
    } else {
      onTrouble(trouble ?? silence);
      await sleep(RETRY_MS);
    }
    await paced;
  }
}

/** What it means if this status is the last that the device sends. */
function meaningOfSilence(status) {
  if (status.kind === "stopped") return status;
  return ["playing", "picture", "finished"].includes(status.kind) ? FILES_ENDED : OFFLINE;
}

async function ask(after, onLate) {
  const alarm = setTimeout(onLate, PATIENCE_MS);
  const reply = await fetch(`frame?${new URLSearchParams({ token, after })}`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).finally(() => clearTimeout(alarm));
  if (reply.status === 403) {
    const refusal = new DOMParser().parseFromString(await reply.text(), "text/html");
    const detail = refusal.querySelector("p").textContent;
    return { trouble: { label: "Old link", title: "This link is old", detail } };
  }
  const { state, record, jpeg } = await reply.json();
  if (!record) return { state, frame: null };
  const image = new Image();
  image.src = `data:image/jpeg;base64,${jpeg}`;
  await image.decode();
  return { state, frame: { ...record, image } };
}
