// One recording's report: puts the player, the timeline and the summaries on the page.

function transcript(report, player) {
  const turns = report.turns.filter((turn) => turn.text);
  if (!turns.length) return null;
  const lines = turns.map(({ person, start, text }) => {
    const said = h("span", { dir: "auto" }, h("b", {}, person), " ", text);
    const onclick = () => player.seek(start);
    return h("li", {}, h("button.plain", { onclick, tabindex: -1 }, h("span.time", {}, clock(start)), said));
  });
  // The list is one stop for the Tab key, however long it is, and the arrows step through it.
  const onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = step > 0 ? turns[current + 1] : turns.findLast((turn) => turn.start < turns[current]?.start);
    if (next) player.seek(next.start);
  };
  const list = h("ol", { tabindex: 0, "aria-label": "Transcript", onkeydown }, lines);
  let current = -1;
  player.follow((time) => {
    const now = lastUpTo(turns, "start", time + 0.001);
    if (now === current) return;
    lines[current]?.removeAttribute("aria-current");
    lines[now]?.setAttribute("aria-current", "true");
    list.scrollTop = (lines[now]?.offsetTop ?? 0) - list.clientHeight / 3;
    current = now;
  });
  return h("section.card.transcript", {}, h("h2", {}, "Transcript"), list);
}

function gapList({ gaps, duration }, player) {
  if (!gaps.length || !duration) return null;
  const line = ({ start, end, reason }) =>
    moment(player, start, capital(reason), h("span.faint.push", {}, lasting(end - start)));
  return h("section.card.gaps", {}, h("h2", {}, "Gaps"), h("ol", {}, gaps.map(line)));
}

function showReport(report) {
  const player = new Player(report);
  const { people, duration } = report;
  const facts = [duration > 0 && lasting(duration), counted(people.length, "person", "people"), report.size?.join(" × ")];
  const cards = h("div.cards", {}, people.map((person) => personCard(report, person, player)));
  const words = transcript(report, player);
  const side = [player.element, words].filter(Boolean);
  const title = h("div", {}, h("p.brand", {}, "mien"), h("h1", {}, report.title));
  document.body.append(
    h("header", {}, title, h("p.faint", {}, facts.filter(Boolean).join(" · "))),
    h(
      "main.stack",
      {},
      report.notes.map((note) => h("p.notice", {}, note)),
      h(
        (player.element && report.size) || words ? "div.beside" : "div.stack",
        {},
        side.length > 0 && h("div.stack.side", {}, side),
        duration ? new Timeline(report, player).element : cards,
      ),
      duration > 0 && people.length > 0 && [h("h2", {}, "People"), cards],
      gapList(report, player),
    ),
    footer(report.model),
  );
  player.seek(Number(new URLSearchParams(location.hash.slice(1)).get("t")) || 0);
}

showReport(readReport(pageData()));
