// What a report knows of each person, and the card that sums them up.

const MOMENTS = 3;

/** The report's tables, sorted into people. */
function readReport(data) {
  const [windows, frames, turns] = [data.timeline, data.frames, data.turns].map(records);
  windows.forEach((row, index) => ([row.from, row.to, row.present] = data.stretches[index]));
  turns.sort((one, other) => one.start - other.start);
  for (const task of data.tasks) {
    for (const value of task.values) {
      const seen = task.bounded ? [0, 1] : windows.map((row) => row[value.column]).filter((cell) => cell != null);
      [value.low, value.high] = [Math.min, Math.max].map((pick) => seen.reduce((a, b) => pick(a, b), seen[0]));
    }
  }
  const [main] = data.tasks;
  const owned = [windows, frames, turns].map((rows) => Map.groupBy(rows, (row) => row.person));
  const people = records(data.summary).map((summary) => {
    const [windows, frames, turns] = owned.map((rows) => rows.get(summary.person) ?? []);
    const split = (row) => new Set(signalReadings(main, row).map(([, label]) => label)).size > 1;
    return {
      name: summary.person,
      thumbnail: new Map(data.thumbnails).get(summary.person),
      summary,
      windows: windows.sort((one, other) => one.from - other.from),
      frames: frames.sort((one, other) => one.time - other.time),
      turns,
      signals: SIGNALS.filter((signal) => main.labelled && windows.some((row) => row[`${signal}_${main.name}`])),
      disagreements: runsOf(windows, (row) => split(row) && "disagree"),
      at(time) {
        const row = windows[lastUpTo(windows, "from", time)];
        return row && time <= row.to ? row : null;
      },
    };
  });
  return { ...data, main, people, turns, gaps: records(data.gaps) };
}

function portrait({ name, thumbnail }) {
  if (thumbnail) return h("img.portrait", { src: `data:image/jpeg;base64,${thumbnail}`, alt: "" });
  return h("span.portrait", { "aria-hidden": "true" }, [...name][0].toUpperCase() + (name.match(/\d+$/)?.[0] ?? ""));
}

function timeSpent(task, person) {
  const weigh = (rows) => sum(rows.map((row) => row.present));
  const total = weigh(person.windows) || 1;
  const entries = [...Map.groupBy(person.windows.filter((row) => row[task.name]), (row) => row[task.name])]
    .map(([label, rows]) => [label, weigh(rows) / total])
    .sort((one, other) => other[1] - one[1])
    .map(([label, share]) => [label, share, `${lasting(share * total)} · ${percent(share)}`]);
  return bars(task, entries);
}

/** The peaks of the strongest runs of a label; where a task names no label, the peak of each value. */
function strongestMoments(task, person) {
  const peak = (label, rows) => {
    const { column } = task.values.find((value) => value.label === label);
    const row = rows.reduce((best, row) => ((row[column] ?? -Infinity) > (best[column] ?? -Infinity) ? row : best));
    return { label, time: (row.from + row.to) / 2, value: row[column] };
  };
  const peaks = task.labelled
    ? runsOf(person.windows, (row) => row[task.name] !== "neutral" && row[task.name]).map((run) => peak(run.label, run.windows))
    : task.values.map(({ label }) => peak(label, person.windows));
  return peaks.sort((one, other) => other.value - one.value).slice(0, MOMENTS);
}

function moment(player, time, ...children) {
  const onclick = () => {
    player.seek(time);
    document.querySelector(".axis").scrollIntoView({ block: "nearest" });
  };
  return h("li", {}, h("button.plain", { onclick }, h("span.time", {}, clock(time)), children));
}

function momentLists({ main }, person, player) {
  const strong = strongestMoments(main, person).map(({ label, time, value }) =>
    moment(player, time, chip(main, label), h("span.faint.push", {}, shown(main, value))),
  );
  const span = (run) => run.end - run.start;
  const longest = person.disagreements.toSorted((one, other) => span(other) - span(one)).slice(0, MOMENTS);
  const split = longest.map(({ windows }) => {
    const row = windows[windows.length >> 1];
    const readings = signalReadings(main, row).map(([signal, label]) => chip(main, label, `${signal}: ${label}`));
    return moment(player, (row.from + row.to) / 2, h("span.row", {}, readings));
  });
  const apart = lasting(sum(person.disagreements.map(span)));
  return [
    h("div", {}, h("p.caption", {}, "Strongest moments"), strong.length ? h("ol", {}, strong) : h("p.faint", {}, "Neutral throughout")),
    split.length > 0 && h("div", {}, h("p.caption", {}, `Signals disagree for ${apart}`), h("ol", {}, split)),
  ];
}

function personCard(report, person, player) {
  const { summary, turns } = person;
  const timed = report.duration > 0;
  const facts = [
    summary.signals.replaceAll("+", ", "),
    timed && `present ${lasting(summary.seconds)}`,
    timed && turns.length > 0 && `speaks ${lasting(sum(turns.map((turn) => turn.end - turn.start)))}`,
  ];
  const name = h("div", {}, h("h3", {}, person.name), h("p.faint", {}, facts.filter(Boolean).join(" · ")));
  const breakdown = (task) =>
    timed && task.labelled && person.windows.length > 1
      ? h("div", {}, h("p.caption", {}, `Time in each ${task.name}`), timeSpent(task, person))
      : h("div", {}, h("p.caption", {}, task.name), valueBars(task, summary));
  const overall = h("span.push", { title: "Over the whole recording" }, verdict(report.main, summary));
  return h(
    "article.card",
    {},
    h("div.row", {}, portrait(person), name, overall),
    h("div.facets", {}, report.tasks.map(breakdown), timed && momentLists(report, person, player)),
  );
}
