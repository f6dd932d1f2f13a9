// Hands the microphone's samples to the page in equal blocks.

registerProcessor(
  "tap",
  class extends AudioWorkletProcessor {
    block = new Float32Array(2048);
    filled = 0;

    process([[samples]]) {
      if (samples) this.block.set(samples, this.filled);
      this.filled = (this.filled + (samples?.length ?? 0)) % this.block.length;
      if (samples && !this.filled) this.port.postMessage(this.block);
      return true;
    }
  },
);
