// Uploads files, and keeps the list of jobs up to date.
"use strict";

// Browsers open six connections to a server, and the page needs some for itself.
const UPLOADS_AT_ONCE = 3;
const POLL_MS = 600;
const DOWNLOADS = {
  "results.zip": "All of these (ZIP)",
  "report.html": "Report (HTML)",
  "summary.csv": "Summary (CSV)",
  "timeline.csv": "Timeline (CSV)",
  "timeline.parquet": "Timeline (Parquet)",
  "frames.csv": "Faces frame by frame (CSV)",
  "annotations.eaf": "ELAN",
  "annotations.TextGrid": "Praat",
  "subtitles.vtt": "Subtitles",
  "overlay.mp4": "Video with readings",
};

const rows = new Map();
let [about, jobs, uploads, limit] = [null, [], [], 100];

function progress(text, share) {
  return h("div.row", {}, h("span.faint", {}, text), h("progress", { value: share || null, "aria-label": text }));
}

function standing(job) {
  if (job.error) return h("p.fault", {}, job.error);
  if (job.state === "running") return progress("Analysing", job.progress);
  if (job.state === "uploading") return progress("Uploading", job.progress);
  if (job.state !== "done") return h("p.faint", {}, capital(job.state));
  const [main] = about.tasks;
  const reading = (row) => chip(main, row[main.name], main.labelled ? `${row.person}: ${row[main.name]}` : row.person);
  return job.summary.length ? h("div.row", {}, job.summary.map(reading)) : h("p.faint", {}, "Nobody was seen or heard");
}

function actions(job) {
  const address = `/api/jobs/${job.id}`;
  const button = (text, onclick) => h("button", { onclick, "aria-label": `${text} ${job.name}` }, text);
  const call = (url, method) => fetch(url, { method }).then(refresh);
  if (job.file) return button(job.error ? "Dismiss" : "Cancel", () => forget(job));
  if (["queued", "running"].includes(job.state)) return button("Cancel", () => call(`${address}/cancel`, "POST"));
  const remove = button("Delete", () => confirm(`Delete ${job.name} and its results?`) && call(address, "DELETE"));
  if (job.state !== "done") return remove;
  const link = (file) => h("li", {}, h("a", { href: `${address}/files/${file}`, download: file }, DOWNLOADS[file]));
  const links = Object.keys(DOWNLOADS).filter((file) => job.files.includes(file)).map(link);
  return [
    h("a.button.primary", { href: `${address}/files/report.html` }, "Open"),
    h("details.menu", { name: "menu" }, h("summary.button", {}, "Download"), h("ul.card", {}, links)),
    remove,
  ];
}

/** Change only what has changed, so that focus and open menus stay as they are. */
function draw() {
  const all = [...uploads, ...jobs];
  const ids = new Set(all.map((job) => job.id));
  for (const [id, row] of rows) if (!ids.has(id) && rows.delete(id)) row.element.remove();
  all.forEach((job, index) => {
    if (!rows.has(job.id)) {
      const when = new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      const title = h("div", {}, h("h3", {}, job.name), h("p.faint", {}, when));
      rows.set(job.id, { element: h("li.job", {}, title, h("div"), h("div.row.actions")) });
    }
    const row = rows.get(job.id);
    const [, middle, end] = row.element.children;
    if (row.state !== job.state || row.progress !== job.progress) replace(middle, standing(job));
    if (row.state !== job.state) replace(end, actions(job));
    row.state = row.element.dataset.state = job.state;
    row.progress = job.progress;
    const here = byId("jobs").children[index] ?? null;
    if (here !== row.element) byId("jobs").insertBefore(row.element, here);
  });
}

async function refresh() {
  try {
    about ??= await fetchJson("/api/about");
    jobs = await fetchJson(`/api/jobs?limit=${limit}`);
    byId("older").hidden = jobs.length < limit;
    byId("limit").textContent = `Up to ${about.most_megabytes.toLocaleString("en")} MB each.`;
    warn(null);
  } catch (error) {
    warn(`mien does not answer (${error.message}). Is it still running?`);
  }
  sendWaiting();
}

async function fetchJson(url) {
  const response = await fetch(url);
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

function forget(upload) {
  upload.request?.abort();
  uploads = uploads.filter((other) => other !== upload);
  draw();
}

function send(upload) {
  const request = new XMLHttpRequest();
  const change = (changes) => Object.assign(upload, changes) && draw();
  const fail = (error) => change({ state: "failed", error });
  if (upload.file.size > about.most_megabytes * 1e6) return fail(`This is over the limit of ${about.most_megabytes} MB.`);
  request.open("POST", `/api/jobs?${upload.query}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => change({ progress: loaded / total });
  request.onerror = () => fail("The upload broke off. If this is a folder, drop the files inside it.");
  request.onload = () => {
    if (request.status === 429) return change({ state: "waiting" });
    if (request.status !== 202) return fail(request.response?.detail ?? request.statusText);
    if (!jobs.some((job) => job.id === request.response.id)) jobs.unshift(request.response);
    forget(upload);
    sendWaiting();
  };
  request.send(upload.file);
  change({ state: "uploading", request });
}

function sendWaiting() {
  const inState = (list, ...states) => list.filter((job) => states.includes(job.state));
  const room = Math.min(UPLOADS_AT_ONCE, (about?.most_jobs ?? 0) - inState(jobs, "queued", "running").length);
  inState(uploads, "waiting").slice(0, Math.max(0, room - inState(uploads, "uploading").length)).forEach(send);
  draw();
}

function accept(files) {
  const options = { export: `elan,textgrid,vtt,frames${byId("video").checked ? ",video" : ""}` };
  if (byId("words").checked) options.use = "voice,face,words";
  if (byId("shareable").checked) options.shareable = true;
  for (const file of files) {
    const query = new URLSearchParams({ name: file.name, ...options });
    uploads.push({ id: `upload-${Math.random()}`, name: file.name, created: Date.now(), state: "waiting", file, query });
  }
  sendWaiting();
}

byId("older").onclick = () => {
  limit *= 2;
  refresh();
};
byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  accept(target.files);
  target.value = "";
};
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") accept(event.dataTransfer.files);
  });
}
addEventListener("click", ({ target }) => target.closest("summary") || document.querySelector(".menu[open]")?.removeAttribute("open"));
addEventListener("beforeunload", (event) => uploads.some((upload) => !upload.error) && event.preventDefault());
document.body.append(footer());

(async function poll() {
  await refresh();
  const busy = uploads.length || jobs.some((job) => ["queued", "running"].includes(job.state));
  setTimeout(poll, busy ? POLL_MS : 3 * POLL_MS);
})();
