// One sound at a time. Times are seconds into the recording.

const context = new AudioContext();
let playing = null;

export const decode = (base64) => context.decodeAudioData(Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)).buffer);

/** A browser stays silent until the page has had a click or a key. */
export const isAllowed = () => context.state === "running" || navigator.userActivation?.hasBeenActive;

export function play(excerpt, from = excerpt.start, to = Infinity) {
  stop();
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  context.resume();
  const offset = Math.max(from - excerpt.start, 0);
  const source = new AudioBufferSourceNode(context, { buffer: excerpt.sound });
  const now = (playing = { source, zero: context.currentTime - excerpt.start - offset });
  source.onended = () => playing === now && (playing = null);
  source.connect(context.destination);
  source.start(0, offset, Math.max(Math.min(to - excerpt.start, excerpt.sound.duration) - offset, 0));
}

export function stop() {
  playing?.source.stop();
  playing = null;
}

export const position = () => playing && context.currentTime - playing.zero;
