// The forms for a typed row and for a file. Cells go to the server as text, so they mean what they would in a file.

import { showAnswers, showFailure } from "./answers.js";
import * as api from "./api.js";
import { headerOf } from "./csv.js";
import { button, byId, element, notify, show, withAttributes } from "./dom.js";
import { counted, number } from "./words.js";

let current; // the overview and description that the forms are for, and whom to tell of a request
let file;
let request; // the controller of the one in flight

/** Fits the forms to the federation. They keep what was typed unless its columns have changed. */
export function prepareAsking(overview, description, onAsked) {
  const changed = description.schema_tag !== current?.description.schema_tag;
  current = { overview, description, onAsked };
  const reason = overview.site
    ? "This site's server takes no queries. That needs --http, and a file that lists the site as an asker."
    : "Under this file the master only relays. Ask at a site.";
  notify("no-asking", !overview.status.may_ask && reason);
  byId("ask").hidden = !overview.status.may_ask;
  if (changed) {
    const schema = description.federation.schema;
    show("fields", schema.columns?.map(field) ?? vectorField(schema));
    show("row-note", schema.columns && (schema.no_means ? "Give every number." : "Leave out what is not known."));
    choose(undefined);
  }
}

function field(column, position) {
  const name = element("bdi", column.name);
  if (column.kind === "boolean") {
    return element("label", name, element("select", new Option("", ""), new Option("yes", "true"), new Option("no", "false")));
  }
  const input = element("input");
  if (column.kind === "date") {
    input.placeholder = "YYYY-MM-DD";
  } else if (column.kind === "number" && column.deviation) {
    input.placeholder = `mean ${column.mean ?? 0}`;
  } else if (column.values) {
    const id = `values-${position}`;
    const values = withAttributes(element("datalist", column.values.map((value) => new Option("", value))), { id });
    return element("label", name, withAttributes(input, { list: id }), values);
  }
  return element("label", name, input);
}

function vectorField({ dimensions, images }) {
  return element(
    "label.whole",
    `${counted(dimensions, "number")}, with commas or spaces between`,
    withAttributes(element("textarea"), { rows: 3, required: "" }),
    images && element("span.note", "To ask about images, use ", element("code", "master classify --server"), "."),
  );
}

function askRow() {
  const { columns } = current.description.federation.schema;
  const values = Array.from(byId("fields").querySelectorAll("input, select, textarea"), (input) => input.value.trim() || null);
  const rows = columns ? { columns: columns.map(({ name }) => name), data: [values] } : { rows: [values[0]?.match(/[^\s,;[\]]+/g) ?? []] };
  ask({ type: "application/json", body: JSON.stringify(rows), parameters: {} }, {});
}

async function choose(chosen) {
  file = chosen;
  const { description, overview } = current;
  const schema = description.federation.schema;
  show("file-name", file?.name ?? "Drop a CSV file here, or choose one");
  show("file-note", file ? counted(file.size, "byte") : `Up to ${counted(description.max_rows, "row")} and ${number(overview.max_bytes >> 20)} MiB`);
  const header = file ? await headerOf(file).catch(() => []) : []; // asking reports a file that cannot be read
  if (chosen !== file) {
    return;
  }
  const features = new Set(schema.columns?.map(({ name }) => name.toLowerCase()));
  const names = header.filter((name) => !features.has(name.toLowerCase()) && Number.isNaN(Number(name)));
  show("id-column", new Option("Its number", ""), names.map((name) => new Option(name, name)));
  const first = schema.columns && header[0] !== schema.label && header[0];
  byId("id-column").value = ["id", schema.person, first].find((name) => names.includes(name)) ?? "";
}

async function askFile() {
  if (!file) {
    showFailure(new Error("choose a file first"));
    return;
  }
  if (file.size > current.overview.max_bytes) {
    showFailure(new Error("the file is too large for one request; 'master classify --server' takes one of any size"));
    return;
  }
  const noHeader = byId("no-header").checked;
  const id = noHeader ? "" : byId("id-column").value;
  const source = { name: file.name, id };
  const body = await file.arrayBuffer().catch(() => undefined);
  if (!body) {
    showFailure(new Error("the file cannot be read, or has changed since it was chosen; choose it again"));
    return;
  }
  ask({ type: "text/csv", body, parameters: { ...(id && { id }), ...(noHeader && { no_header: true }) } }, source);
}

/** Sends one request at a time, since each is paid for. The source has a file's name and its column of IDs. */
async function ask(rows, source) {
  if (request) {
    return;
  }
  const { description, overview } = current;
  request = new AbortController();
  const doing = overview.status.enough_sites ? "Asking the sites…" : "Waiting for the missing sites…";
  show("answer", element("div.actions", element("span.busy", doing), button("button.quiet", "Cancel", () => request.abort())));
  try {
    const tagged = { ...rows, parameters: { ...rows.parameters, schema_tag: description.schema_tag } };
    showAnswers(await api.classify(tagged, request.signal), source, description.federation);
  } catch (failure) {
    if (request.signal.aborted) {
      show("answer", element("p.notice", "Cancelled. The sites may have counted these queries."));
    } else {
      showFailure(failure, source, description.federation);
    }
  }
  request = undefined;
  current.onAsked();
}

function showChosenForm() {
  byId("row-form").hidden = byId("by-file").checked;
  byId("file-form").hidden = !byId("by-file").checked;
}

/** Takes a file that is dropped anywhere, since the browser would otherwise leave the page to show it. */
function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) {
    return;
  }
  event.preventDefault();
  byId("drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop" && current) {
    byId("by-file").checked = true;
    showChosenForm();
    choose(event.dataTransfer.files[0]);
    byId("file-form").querySelector("button").focus();
  }
}

for (const [id, send] of [["row-form", askRow], ["file-form", askFile]]) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, onDrag);
}
byId("by-row").addEventListener("change", showChosenForm);
byId("by-file").addEventListener("change", showChosenForm);
byId("file").addEventListener("change", ({ target }) => {
  choose(target.files[0] ?? file);
  target.value = ""; // so that the same file can be chosen again after an edit
});
showChosenForm();
