// Plays a recording as the model hears it, with the slider's noise mixed in as it moves. One thing plays at a time.

import { ask, withFiles } from "./api.js";

const WINDOW_S = 30; // the most that the server gives at once
let context, playing;
let noiseRatio = 0;

/** iOS mutes a page by its silent switch unless told that it plays, and offers no microphone while it does. */
export function useAudioFor(type) {
  if (navigator.audioSession) navigator.audioSession.type = type;
}

/** Call this within a tap: only then may a browser start sound, or resume it after an app switch. */
export function wake() {
  useAudioFor("playback");
  context ??= new AudioContext();
  if (context.state !== "running") context.resume();
}

/** `noisy` holds the spans, in seconds, that the noise covers. `onTime` hears the position, and null at the end. */
export async function play({ model, input, start = 0, end = WINDOW_S, noisy = [], onTime }) {
  stop();
  wake();
  const mine = (playing = { sound: new GainNode(context), noise: new GainNode(context), onTime, now: () => start });
  [mine.sound, mine.noise].forEach((gain) => gain.connect(context.destination));
  setNoise(noiseRatio);
  const tick = () => {
    if (playing !== mine) return;
    onTime(mine.now());
    requestAnimationFrame(tick);
  };
  tick();
  const load = (from) => {
    const query = { model, start: from, end: Math.min(from + WINDOW_S, end) };
    const loading = withFiles([input], (audio) => ask("sound", query, audio)).then((wav) => context.decodeAudioData(wav));
    loading.catch(() => {}); // thrown when its turn comes, if it does
    return loading;
  };
  try {
    for (let from = start, next = load(from); next; from += WINDOW_S) {
      const buffer = await next;
      if (playing !== mine) return;
      next = from + WINDOW_S < end - 0.05 && load(from + WINDOW_S);
      const sources = [buffer, noiseFor(buffer, from, noisy)].map((each) => new AudioBufferSourceNode(context, { buffer: each }));
      sources[0].connect(mine.sound);
      sources[1].connect(mine.noise);
      sources.forEach((source) => source.start());
      const began = context.currentTime;
      mine.now = () => from + Math.min(context.currentTime - began, buffer.duration);
      await new Promise((resolve) => (sources[0].onended = resolve));
    }
  } catch (error) {
    if (playing === mine) throw error;
  } finally {
    if (playing === mine) stop();
  }
}

/** The noise's deviation against the sound's. Together they never get louder than the sound alone. */
export function setNoise(ratio) {
  noiseRatio = ratio;
  if (!playing) return;
  playing.sound.gain.value = 1 / Math.hypot(1, ratio);
  playing.noise.gain.value = ratio / Math.hypot(1, ratio);
}

export function stop() {
  const stopped = playing;
  playing = null;
  stopped?.sound.disconnect();
  stopped?.noise.disconnect();
  stopped?.onTime(null);
}

/** White noise with the power of the sound in each span. */
function noiseFor(buffer, offset, spans) {
  const noise = new AudioBuffer({ length: buffer.length, sampleRate: buffer.sampleRate });
  for (const span of spans.filter(([start, end]) => end > offset && start < offset + buffer.duration)) {
    const [first, last] = span.map((time) => Math.max(Math.round((time - offset) * buffer.sampleRate), 0));
    const sound = buffer.getChannelData(0).subarray(first, last);
    const deviation = Math.sqrt(sound.reduce((total, sample) => total + sample * sample, 0) / sound.length);
    if (sound.length) noise.copyToChannel(sound.map(() => deviation * Math.sqrt(12) * (Math.random() - 0.5)), 0, first);
  }
  return noise;
}
