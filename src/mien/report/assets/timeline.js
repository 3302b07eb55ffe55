// Everyone's lanes under one axis, with zooming, panning and the playhead.

const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const TICK_PIXELS = 64;
const SHORTEST_VIEW = 2;

class Timeline {
  constructor(report, player) {
    Object.assign(this, { report, player, from: 0, length: report.duration, lanes: [] });
    this.axis = h("div.track");
    this.playhead = h("div.playhead");
    this.clock = h("span.faint");
    const ruler = h("div.lane.axis", this.sliderRole(), h("span"), this.axis, h("span"));
    const gaps = report.gaps.map((gap) => ({ ...gap, label: "gap" }));
    const body = h(
      "div.timeline",
      this.gestures(),
      ruler,
      gaps.length > 0 && this.add(new BlockLane("no reading", "mark.gap", gaps)),
      report.people.map((person) => this.personLanes(person)),
      h("div.overlay.screen", {}, this.playhead),
    );
    const key = report.main.labelled && report.people.length > 0 && colourKey(report.main);
    this.element = h("section.card", { onkeydown: (event) => this.press(event) }, this.toolbar(), key, body);
    player.follow((time) => {
      this.moveTo(time);
      fill(ruler, { "aria-valuenow": time.toFixed(1), "aria-valuetext": clock(time, 1) }, []);
    });
    new ResizeObserver(() => this.view(this.from, this.length)).observe(this.axis);
    addEventListener("beforeprint", () => this.view(0, report.duration));
  }

  sliderRole() {
    const range = { "aria-valuemin": 0, "aria-valuemax": this.report.duration };
    return { role: "slider", tabindex: 0, "aria-label": "Time in the recording", ...range };
  }

  toolbar() {
    const button = (text, name, onclick) => h("button", { "aria-label": name, title: name, onclick }, text);
    const oninput = () => this.view(Number(this.panner.value), this.length);
    this.panner = h("input", { type: "range", step: "any", "aria-label": "Scroll the timeline", oninput });
    const zoom = h(
      "div.row.push.screen",
      {},
      this.panner,
      button("−", "Zoom out", () => this.zoom(2)),
      button("+", "Zoom in", () => this.zoom(0.5)),
      button("All", "Show all", () => this.zoom(Infinity)),
    );
    return h("div.row", {}, h("h2", {}, "Timeline"), this.clock, zoom);
  }

  add(lane) {
    this.lanes.push(lane);
    return lane.element;
  }

  personLanes(person) {
    const { tasks, main, people } = this.report;
    const blocks = (name, kind, task, column) =>
      this.add(new BlockLane(name, kind, runsOf(person.windows, (row) => row[column]), task));
    const marks = (name, kind, runs) => runs.length > 0 && this.add(new BlockLane(name, kind, runs));
    const curves = (task) => task.values.map((value) => this.add(new CurveLane(person, task, value)));
    const speech = person.turns.map((turn) => ({ ...turn, label: "speaking" }));
    const signals = person.signals.length > 1 ? person.signals : [];
    const now = h("span.push.screen");
    this.player.follow((time) => replace(now, verdict(main, person.at(time))));
    return h(
      "div.person",
      {},
      h("div.row", {}, portrait(person), h("h3", {}, person.name), now),
      main.labelled && blocks(main.name, "main", main, main.name),
      signals.map((signal) => blocks(signal, "thin", main, `${signal}_${main.name}`)),
      marks("disagree", "mark.split", person.disagreements),
      marks("speaking", "mark", speech),
      tasks.filter((task) => task.labelled && task !== main).map((task) => blocks(task.name, "thin", task, task.name)),
      tasks.filter((task) => !task.labelled).map(curves),
      main.labelled && h("details", { open: people.length <= 2 }, h("summary.faint", {}, "Probabilities"), curves(main)),
    );
  }

  timeAt(event) {
    const { left, width } = this.axis.getBoundingClientRect();
    return this.from + clamp((event.clientX - left) / width, 0, 1) * this.length;
  }

  gestures() {
    const scrub = (event) => event.target.closest(".track") && this.player.seek(this.timeAt(event));
    const onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(1.01 ** clamp(event.deltaY, -40, 40), this.timeAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.view(this.from + (event.deltaX / this.axis.clientWidth) * this.length, this.length);
      } else return;
      event.preventDefault();
    };
    return { onclick: scrub, onpointermove: (event) => event.buttons === 1 && scrub(event), onwheel };
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = (share) => () => this.player.seek(this.player.time + share * this.length);
    const anywhere = { "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), 0: () => this.zoom(Infinity) };
    const onRuler = {
      ArrowLeft: step(-0.02),
      ArrowRight: step(0.02),
      PageUp: step(-0.5),
      PageDown: step(0.5),
      Home: () => this.player.seek(0),
      End: () => this.player.seek(Infinity),
      " ": () => this.player.toggle(),
    };
    const action = anywhere[event.key] ?? (event.target.matches(".axis") && onRuler[event.key]);
    if (!action) return;
    event.preventDefault();
    action();
  }

  zoom(factor, around = clamp(this.player.time, this.from, this.from + this.length)) {
    const length = clamp(this.length * factor, SHORTEST_VIEW, this.report.duration);
    this.view(around - ((around - this.from) * length) / this.length, length);
  }

  view(from, length) {
    const room = this.report.duration - length;
    Object.assign(this, { from: clamp(from, 0, room), length });
    Object.assign(this.panner, { hidden: room <= 0, max: room, value: this.from });
    const pixels = this.axis.clientWidth;
    for (const lane of this.lanes) lane.show(this.from, length, pixels);
    const step = TICKS.find((tick) => (tick / length) * pixels >= TICK_PIXELS) ?? length;
    const ticks = [];
    for (let count = Math.ceil(this.from / step); (count + 0.5) * step <= this.from + length; count++) {
      ticks.push(h("span", { style: { left: this.place(count * step) } }, clock(count * step, step < 1 ? 1 : 0)));
    }
    replace(this.axis, ticks);
    this.playhead.style.left = this.place(this.player.time);
  }

  place(time) {
    return `${((time - this.from) / this.length) * 100}%`;
  }

  moveTo(time) {
    if (time < this.from || time > this.from + this.length) this.view(time - this.length / 10, this.length);
    this.playhead.style.left = this.place(time);
    this.clock.textContent = `${clock(time, 1)} of ${clock(this.report.duration, 1)}`;
    for (const lane of this.lanes) lane.read(time);
  }
}
