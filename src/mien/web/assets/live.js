// Sends the camera and the microphone to the server, and shows what comes back.
"use strict";

const SAMPLE_RATE = 16000;
const TICK_MS = 200;
const LONGEST_SIDE = 640;
// Sound that piled up during a stall goes in messages of at most this many blocks.
const MOST_BLOCKS = 100;
const HISTORY_SECONDS = 30;

class Devices {
  blocks = [];
  samples = 0;
  canvas = h("canvas");

  async open(video, audio) {
    if (!navigator.mediaDevices) throw new Error("browsers offer them only on localhost or over HTTPS");
    // Noise suppression and gain control would change the very qualities of a voice that are read.
    const plain = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    this.stream = await navigator.mediaDevices.getUserMedia({ video, audio: audio && plain });
    if (video) {
      this.camera = Object.assign(byId("camera"), { srcObject: this.stream });
      await this.camera.play();
      const size = [this.camera.videoWidth, this.camera.videoHeight];
      const scale = Math.min(1, LONGEST_SIDE / Math.max(...size));
      [this.canvas.width, this.canvas.height] = size.map((side) => side * scale);
      fitStage(byId("stage"), size, "70vh");
    }
    if (audio) {
      this.context = new AudioContext({ sampleRate: SAMPLE_RATE });
      await this.context.audioWorklet.addModule("/assets/microphone.js");
      const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
      const node = new AudioWorkletNode(this.context, "microphone", mono);
      node.port.onmessage = ({ data }) => this.blocks.push(data);
      this.context.createMediaStreamSource(this.stream).connect(node);
    }
    this.began = performance.now();
  }

  /** The sound since the last call and the picture now. With a microphone, its samples are the clock. */
  take() {
    const blocks = this.blocks.splice(0, MOST_BLOCKS);
    this.samples += sum(blocks.map((block) => block.length));
    const bytes = blocks.map((block) => String.fromCharCode(...new Uint8Array(block.buffer))).join("");
    const time = this.context ? this.samples / SAMPLE_RATE : (performance.now() - this.began) / 1000;
    if (!this.camera || this.blocks.length) return { time, sound: btoa(bytes) };
    this.canvas.getContext("2d").drawImage(this.camera, 0, 0, this.canvas.width, this.canvas.height);
    return { time, sound: btoa(bytes), picture: this.canvas.toDataURL("image/jpeg", 0.85).split(",")[1] };
  }

  close() {
    for (const track of this.stream?.getTracks() ?? []) track.stop();
    this.context?.close();
    byId("camera").srcObject = this.stream = this.context = null;
  }
}

class Session {
  devices = new Devices();
  history = [];

  async start() {
    this.socket = new WebSocket(new URL("/api/live", location.href.replace("http", "ws")));
    this.socket.onclose = () => this.fail("The connection to mien was lost. Is it still running?");
    ({ tasks: this.tasks } = await this.answer());
    try {
      await this.devices.open(byId("use-camera").checked, byId("use-microphone").checked);
    } catch (error) {
      return this.fail(`The camera or microphone could not be opened: ${error.message}`);
    }
    enable("stop", "save");
    // Nothing more is sent until the answer is here, so a slow machine drops pictures and never falls behind.
    for (let due = performance.now(); this.devices.stream; ) {
      const sent = performance.now();
      this.socket.send(JSON.stringify(this.devices.take()));
      this.reading = this.answer();
      const reading = await this.reading;
      if (this.devices.stream) this.show(reading, performance.now() - sent);
      due = Math.max(due + TICK_MS, performance.now());
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
    }
  }

  answer() {
    return new Promise((resolve) => {
      this.socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (!message.error) return resolve(message);
        if (!this.tasks) return this.fail(message.error);
        this.stop();
        warn(message.error);
        this.reading = null;
      };
    });
  }

  show({ time, people, faces }, lag) {
    const [main] = this.tasks;
    const labels = new Map(people.map((row) => [row.person, main.labelled && row[main.name]]));
    this.history = [...this.history.filter((past) => past.time > time - HISTORY_SECONDS), { time, labels }];
    replace(byId("boxes"), faces.map((face) => faceBox(main, face, labels.get(face.person))));
    const nobody = h("p.card.faint", {}, "Nobody is seen or heard.");
    replace(byId("people"), people.length ? people.map((row) => this.card(row)) : nobody);
    byId("status").textContent = `${clock(time)} · answered in ${Math.round(lag)} ms`;
  }

  card(row) {
    const [main] = this.tasks;
    const mark = ({ time, labels }, index) => {
      const width = `${((time - (this.history[index - 1]?.time ?? time)) / HISTORY_SECONDS) * 100}%`;
      return h("i", { style: { width, ...(labels.get(row.person) && paint(main, labels.get(row.person))) } });
    };
    const signals = signalReadings(main, row).map(([signal, label]) => chip(main, label, `${signal}: ${label}`));
    return h(
      "article.card",
      {},
      h("div.row", {}, h("h2", {}, row.person), h("span.push", {}, verdict(main, row))),
      main.labelled && [h("p.caption", {}, "Each signal"), h("div.row", {}, signals)],
      this.tasks.map((task) => [h("p.caption", {}, task.name), valueBars(task, row)]),
      main.labelled && [h("p.caption", {}, `The last ${HISTORY_SECONDS} seconds`), h("div.history", {}, this.history.map(mark))],
    );
  }

  stop() {
    this.devices.close();
    replace(byId("boxes"));
    enable("start", "save");
  }

  async save() {
    this.stop();
    enable();
    await this.reading;
    const now = new Date().toLocaleString("sv").replaceAll(":", ".");
    this.socket.send(JSON.stringify({ save: `Live ${now}` }));
    const { job } = await this.answer();
    this.end();
    replace(byId("status"), "Saved. ", h("a", { href: `/api/jobs/${job.id}/files/report.html` }, "Open the report"));
  }

  fail(message) {
    this.end();
    warn(message);
  }

  end() {
    this.socket.onclose = null;
    this.socket.close();
    this.stop();
    session = null;
    enable("start");
  }
}

function enable(...ids) {
  for (const id of ["start", "stop", "save"]) byId(id).disabled = !ids.includes(id);
}

let session = null;
byId("start").onclick = () => {
  if (session && !confirm("Start again, and lose the readings that are not saved?")) return;
  session?.end();
  warn(null);
  enable();
  session = new Session();
  session.start();
};
byId("stop").onclick = () => session.stop();
byId("save").onclick = () => session.save();
document.body.append(footer());
