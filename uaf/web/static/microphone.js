// The microphone, raw: the browser's filters for speech would take an animal's call for noise.

import { Failure } from "./api.js";
import { useAudioFor } from "./player.js";

const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

export class Microphone {
  /** Only the last `keepSeconds` are held. `onLost` is called if it is unplugged or taken away. */
  static async open(keepSeconds, onLost) {
    const microphone = new Microphone();
    useAudioFor("auto");
    try {
      microphone.stream = await navigator.mediaDevices.getUserMedia({ audio: RAW });
    } catch (error) {
      throw new Failure(error.name === "NotFoundError" ? "microphone.none" : "microphone.refused");
    }
    const context = (microphone.context = new AudioContext());
    await context.audioWorklet.addModule(new URL("tap.js", import.meta.url)).catch(() => {
      microphone.close();
      throw new Failure("error.unreachable");
    });
    const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
    tap.port.onmessage = ({ data }) => {
      microphone.blocks.push(data);
      microphone.seconds += data.length / context.sampleRate;
      microphone.level = Math.max(peakOf(data), 0.7 * microphone.level);
      if (microphone.blocks.length * data.length > keepSeconds * context.sampleRate) microphone.blocks.shift();
    };
    context.createMediaStreamSource(microphone.stream).connect(tap).connect(context.destination);
    microphone.stream.getAudioTracks()[0].onended = onLost;
    context.resume();
    return microphone;
  }

  blocks = [];
  seconds = 0;
  level = 0;

  close() {
    this.stream.getTracks().forEach((track) => track.stop());
    this.context.close();
  }

  /** What is held, as a 16-bit WAV at no more than `rate`. */
  async wav(rate = Infinity) {
    const { sampleRate } = this.context;
    const length = this.blocks.reduce((total, block) => total + block.length, 0);
    const held = new AudioBuffer({ length: Math.max(length, 1), sampleRate });
    this.blocks.forEach((block, index) => held.copyToChannel(block, 0, index * block.length));
    rate = Math.min(Math.max(rate, 8000), sampleRate);
    const offline = new OfflineAudioContext(1, Math.ceil(held.duration * rate), rate);
    const source = new AudioBufferSourceNode(offline, { buffer: held });
    let last = source;
    if (rate < sampleRate) {
      // Browsers resample by interpolation, which would fold high sounds down.
      for (let stage = 0; stage < 6; stage++) {
        last = last.connect(new BiquadFilterNode(offline, { frequency: 0.46 * rate, Q: stage % 2 ? 1 : -3 }));
      }
    }
    last.connect(offline.destination);
    source.start();
    return encode((await offline.startRendering()).getChannelData(0), rate);
  }
}

const peakOf = (samples) => samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-4);

function encode(samples, rate) {
  const peak = peakOf(samples);
  const pcm = Int16Array.from(samples, (sample) => Math.round((30000 * sample) / peak));
  const words = (...values) => Uint32Array.from(values);
  const format = [words(16), Uint16Array.of(1, 1), words(rate, 2 * rate), Uint16Array.of(2, 16)];
  return new Blob(["RIFF", words(36 + pcm.byteLength), "WAVEfmt ", ...format, "data", words(pcm.byteLength), pcm]);
}
