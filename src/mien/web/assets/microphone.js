// Runs on the audio thread, and hands the page the microphone's samples in blocks of 64 ms.
const BLOCK = 1024;

class Microphone extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK);
  filled = 0;

  process([[samples = new Float32Array(128)]]) {
    this.block.set(samples, this.filled);
    this.filled = (this.filled + samples.length) % BLOCK;
    if (!this.filled) this.port.postMessage(this.block);
    return true;
  }
}

registerProcessor("microphone", Microphone);
