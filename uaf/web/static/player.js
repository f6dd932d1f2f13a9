// Plays the recording as the model hears it, with the slider's noise mixed in as it moves.

export class Player {
  #context;
  #playing;
  #noise = 0;

  /** `fetchWav(start, end)` gives at most `window` seconds. `onChange` hears whether sound is playing. */
  constructor(fetchWav, window, onChange) {
    Object.assign(this, { fetchWav, window, onChange });
  }

  /** `noisy` holds the spans, in seconds, that the noise covers. */
  async play(start, end, noisy) {
    this.stop();
    const context = (this.#context ??= new AudioContext());
    const playing = (this.#playing = { sound: new GainNode(context), noise: new GainNode(context) });
    [playing.sound, playing.noise].forEach((gain) => gain.connect(context.destination));
    this.setNoise(this.#noise);
    this.onChange(true);
    const load = (from) => this.fetchWav(from, Math.min(from + this.window, end)).then((wav) => context.decodeAudioData(wav));
    try {
      for (let from = start, next = load(from); next; from += this.window) {
        const buffer = await next;
        if (this.#playing !== playing) return;
        next = from + this.window < end - 0.05 && load(from + this.window);
        const sources = [buffer, noiseFor(buffer, from, noisy)].map((each) => new AudioBufferSourceNode(context, { buffer: each }));
        sources[0].connect(playing.sound);
        sources[1].connect(playing.noise);
        sources.forEach((source) => source.start());
        await new Promise((resolve) => (sources[0].onended = resolve));
      }
    } finally {
      if (this.#playing === playing) this.stop();
    }
  }

  /** The noise's deviation against the sound's. Together they never get louder than the sound alone. */
  setNoise(ratio) {
    this.#noise = ratio;
    if (!this.#playing) return;
    this.#playing.sound.gain.value = 1 / Math.hypot(1, ratio);
    this.#playing.noise.gain.value = ratio / Math.hypot(1, ratio);
  }

  stop() {
    this.#playing?.sound.disconnect();
    this.#playing?.noise.disconnect();
    this.#playing = null;
    this.onChange(false);
  }
}

/** White noise with the power of the sound in each span. */
function noiseFor(buffer, offset, spans) {
  const noise = new AudioBuffer({ length: buffer.length, sampleRate: buffer.sampleRate });
  for (const span of spans) {
    const [first, last] = span.map((time) => Math.max(Math.round((time - offset) * buffer.sampleRate), 0));
    const sound = buffer.getChannelData(0).subarray(first, last);
    const deviation = Math.sqrt(sound.reduce((total, sample) => total + sample * sample, 0) / sound.length);
    if (sound.length) noise.copyToChannel(sound.map(() => deviation * Math.sqrt(12) * (Math.random() - 0.5)), 0, first);
  }
  return noise;
}
