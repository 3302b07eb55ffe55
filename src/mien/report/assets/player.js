// The recording with its face boxes. It owns the time, which moves on even where nothing can be played.

// Frames further apart than this, in seconds, do not show one unbroken sighting.
const SIGHTING = 0.5;

/** Where a face is at a time, gliding between the frames that were analysed. */
function faceAt(frames, time) {
  const index = lastUpTo(frames, "time", time);
  const [before, after] = [frames[index], frames[index + 1]];
  if (!before || !after || after.time - before.time > SIGHTING) {
    return [before, after].find((frame) => frame && Math.abs(frame.time - time) <= SIGHTING / 2);
  }
  const share = (time - before.time) / (after.time - before.time);
  const face = { ...before };
  for (const key of ["x", "y", "width", "height"]) face[key] += share * (after[key] - before[key]);
  return face;
}

class Player {
  constructor(report) {
    this.report = report;
    this.time = 0;
    this.playable = false;
    this.listeners = [];
    this.media = report.link && this.makeMedia();
    this.boxes = h("div.boxes");
    this.trouble = this.makeTrouble();
    this.element = this.media && h("div.stack.player", {}, this.makeStage(), this.trouble);
    if (this.media && report.size) this.follow((time) => this.drawBoxes(time));
  }

  makeMedia() {
    const { link, size, duration, title } = this.report;
    const onerror = () => this.setPlayable(false);
    const onload = () => {
      [this.media.hidden, this.trouble.hidden] = [false, true];
      this.tell(0);
    };
    if (!duration) return h("img", { src: link, alt: title, onerror, onload });
    const tick = () => {
      this.tell(this.media.currentTime);
      if (!this.media.paused) requestAnimationFrame(tick);
    };
    return h(size ? "video" : "audio", {
      src: link,
      controls: true,
      playsinline: true,
      preload: "metadata",
      onerror,
      onloadedmetadata: () => this.setPlayable(true),
      onplay: tick,
      onseeking: () => this.tell(this.media.currentTime),
      ontimeupdate: () => this.tell(this.media.currentTime),
    });
  }

  makeStage() {
    if (!this.report.size) return this.media;
    const stage = h("div.stage", {}, this.media, this.boxes);
    fitStage(stage, this.report.size, this.report.duration ? "56vh" : "76vh");
    return stage;
  }

  makeTrouble() {
    const onchange = () => (this.media.src = URL.createObjectURL(picker.files[0]));
    const picker = h("input", { type: "file", hidden: true, onchange });
    const cause = "The recording has moved, or this browser cannot show its format. The readings still work. ";
    const choose = h("button", { onclick: () => picker.click() }, "Choose a copy…");
    return h("p.notice.screen", { hidden: true }, cause, choose, picker);
  }

  setPlayable(playable) {
    this.playable = playable;
    this.media.hidden = !playable;
    // A browser that lacks only the video's codec plays the sound and reports no error.
    this.trouble.hidden = playable && !(this.report.size && !this.media.videoWidth);
    this.seek(this.time);
  }

  drawBoxes(time) {
    const { people, main } = this.report;
    const box = (person) => {
      const face = faceAt(person.frames, time);
      if (!face) return null;
      const box = faceBox(main, face, main.labelled && person.at(time)?.[main.name]);
      if (!this.trouble.hidden) box.prepend(portrait(person));
      return box;
    };
    replace(this.boxes, people.map(box));
  }

  follow(listener) {
    this.listeners.push(listener);
    listener(this.time);
  }

  tell(time) {
    this.time = clamp(time, 0, this.report.duration);
    for (const listener of this.listeners) listener(this.time);
  }

  seek(time) {
    this.tell(time);
    if (this.playable) this.media.currentTime = this.time;
  }

  toggle() {
    if (this.playable) this.media.paused ? this.media.play() : this.media.pause();
  }
}
