// The page over a folder of results: everyone in one table, and the summaries of events and groups.

const index = pageData();
const links = new Map(index.links);
const [main] = index.tasks;

const plainColumn = (name) => ({ title: name, value: (row) => row[name] });
const secondsColumn = { title: "present", value: (row) => row.seconds, cell: (row) => (row.seconds ? lasting(row.seconds) : "") };

function recordingLink(recording, time) {
  return h("a", { href: links.get(recording) + (time ? `#t=${time}` : ""), title: recording }, recording);
}

const recordingColumn = { ...plainColumn("recording"), cell: (row) => recordingLink(row.recording, row.start) };

function valueCell(task, label, value, spread) {
  if (value == null) return null;
  const fill = h("div", { style: { width: percent(value), ...paint(task, label) } });
  return [shown(task, value), spread, task.bounded && h("div.bar", {}, fill)];
}

function changeCell(task, label, change, spread) {
  if (change == null) return null;
  const size = task.bounded ? Math.round(change * 100) : Number(change.toFixed(2));
  const style = { left: percent(0.5 + Math.min(change, 0) / 2), width: percent(Math.abs(change) / 2), ...paint(task, label) };
  const sign = size > 0 ? "+" : size < 0 ? "−" : "";
  return [sign + Math.abs(size), spread, task.bounded && h("div.bar.change", {}, h("div", { style }))];
}

/** Each task's label and values; with the prefix "change_", the values' changes from the baseline. */
function taskColumns(rows, prefix = "") {
  const labelColumn = (task) => ({ ...plainColumn(task.name), cell: (row) => row[task.name] && chip(task, row[task.name]) });
  const valueColumn = (task, { label, column }) => ({
    title: label,
    value: (row) => row[prefix + column],
    cell(row) {
      const deviation = row[`sd_${prefix}${column}`];
      const spread = deviation != null && h("span.faint", {}, ` ±${shown(task, deviation).replace("%", "")}`);
      return (prefix ? changeCell : valueCell)(task, label, row[prefix + column], spread);
    },
  });
  return index.tasks.flatMap((task) => [
    ...(task.labelled && rows.some((row) => row[task.name]) ? [labelColumn(task)] : []),
    ...task.values.map((value) => valueColumn(task, value)),
  ]);
}

function peopleTable(rows) {
  const chosen = new Set();
  const compared = h("div.compared", { hidden: true, "aria-label": "Side by side" });
  const card = (row) =>
    h(
      "article.card",
      {},
      h("h3", {}, recordingLink(row.recording)),
      h("div.row", {}, h("span.faint", {}, row.person), h("span.push", {}, verdict(main, row))),
      index.tasks.map((task) => [h("p.caption", {}, task.name), valueBars(task, row)]),
    );
  const choose = (row) => {
    chosen.delete(row) || chosen.add(row);
    replace(compared, [...chosen].map(card));
    compared.hidden = !chosen.size;
  };
  const tick = (row) => {
    const name = `Compare ${row.person} of ${row.recording}`;
    return h("input.screen", { type: "checkbox", checked: chosen.has(row), "aria-label": name, onchange: () => choose(row) });
  };
  const columns = [{ cell: tick }, recordingColumn, plainColumn("person"), secondsColumn, plainColumn("signals"), ...taskColumns(rows)];
  const caption = "Each person's mean over their recording. Tick rows to see them side by side.";
  return h("div.stack", {}, sortableTable("People", columns, rows, caption), compared);
}

function eventTables() {
  if (!index.events) return {};
  const [events, groups] = [index.events, index.groups].map(records);
  const names = ["group", "event"].filter((name) => events.some((row) => row[name])).map(plainColumn);
  const prefix = index.baseline ? "change_" : "";
  const start = { title: "start", value: (row) => row.start, cell: (row) => clock(row.start) };
  const scale = index.baseline ? ` Values are changes from each person's own baseline (${index.baseline})${main.bounded ? ", in points" : ""}.` : "";
  const groupColumns = [...names, plainColumn("people"), ...taskColumns(groups, prefix)];
  const who = ["person", "participant"].filter((name) => events.some((row) => row[name])).map(plainColumn);
  const eventColumns = [recordingColumn, ...who, ...names, start, secondsColumn, ...taskColumns(events, prefix)];
  return {
    groups: sortableTable("Conditions", groupColumns, groups, `The mean over people, ± its standard deviation between them.${scale}`),
    events: sortableTable("Events", eventColumns, events, `Each person in each event.${scale}`),
  };
}

function unreadList(title, lines) {
  return lines.length > 0 && h("section.card.unread", {}, h("h2", {}, title), h("ul", {}, lines.map((line) => h("li", {}, line))));
}

function showIndex() {
  const people = records(index.summary);
  const read = new Set(people.map((row) => row.recording));
  const facts = [counted(links.size, "recording", "recordings"), counted(people.length, "person", "people")];
  if (index.failures.length) facts.push(`${index.failures.length} failed`);
  const { groups, events } = eventTables();
  document.body.append(
    h("header", {}, h("div", {}, h("p.brand", {}, "mien"), h("h1", {}, index.title)), h("p.faint", {}, facts.join(" · "))),
    h(
      "main.stack",
      {},
      index.notes.map((note) => h("p.notice", {}, note)),
      groups,
      people.length > 0 && peopleTable(people),
      events,
      unreadList("Nobody seen or heard", [...links.keys()].filter((recording) => !read.has(recording)).map((recording) => recordingLink(recording))),
      unreadList("Not read in full", index.failures.map((cause) => h("span.fault", {}, cause))),
    ),
    footer(index.model),
  );
}

showIndex();
