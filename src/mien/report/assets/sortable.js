// A table that sorts by any column and filters by any text.

const ROWS_AT_ONCE = 200;

/** Each column is {title, value(row), cell(row)}, where `cell` is optional and no `value` means no sorting. */
function sortableTable(title, columns, rows, caption) {
  const collator = new Intl.Collator(undefined, { numeric: true });
  const [body, search] = [h("tbody"), h("input.push.screen", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}` })];
  let limit = ROWS_AT_ONCE;
  const more = h("button.more", { onclick: () => draw((limit *= 4)) });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const holds = (cell) => typeof cell === "string" && cell.toLowerCase().includes(wanted);
    const kept = rows.filter((row) => columns.some((column) => holds(column.value?.(row))));
    const line = (row) => h("tr", {}, columns.map((column) => h("td", {}, (column.cell ?? column.value)(row))));
    replace(body, kept.slice(0, limit).map(line));
    Object.assign(more, { hidden: kept.length <= limit, textContent: `Show more of the ${counted(kept.length, "row", "rows")}` });
  }

  function sort({ value }, header) {
    const numeric = rows.some((row) => typeof value(row) === "number");
    const before = header.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : numeric) ? -1 : 1;
    const compare = numeric ? (one, other) => one - other : collator.compare;
    const empty = (row) => (value(row) ?? "") === "";
    rows = rows.toSorted((one, other) => empty(one) - empty(other) || sign * compare(value(one), value(other)));
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    draw();
  }

  const headers = columns.map((column, index) =>
    h("th", { scope: "col" }, column.value && h("button.plain", { onclick: () => sort(column, headers[index]) }, column.title)),
  );
  search.oninput = draw;
  draw();
  return h(
    "section.card",
    { "aria-label": title },
    h("div.row", {}, h("div", {}, h("h2", {}, title), h("p.faint", {}, caption)), search),
    h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, headers)), body)),
    more,
  );
}
