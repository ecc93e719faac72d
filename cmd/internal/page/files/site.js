// What only a site's operator sees: its rows, its audit and its gain.

import * as api from "./api.js";
import { button, byId, element, table, update } from "./dom.js";
import { counted, date, number, sentence, sum } from "./words.js";

let reading = false; // the first reading of a long audit log may outlast several refreshes

/** Reads and shows the site's report. signIn asks for another token. */
export async function refreshSite(overview, federation, signIn) {
  byId("site").hidden = !overview.site;
  if (!overview.site || reading) {
    return;
  }
  if (overview.status.token) {
    update("site-parts", locked(signIn));
    return;
  }
  if (!byId("site-parts").hasChildNodes()) {
    update("site-parts", element("p.card.empty.busy", "Reading the audit log…"));
  }
  reading = true;
  const report = await api.get("v1/site").catch((failure) => failure);
  reading = false;
  if (report instanceof Error) {
    update("site-parts", report.code === "not_operator" ? locked(signIn) : problem(report.message));
    return;
  }
  update(
    "site-parts",
    card("Rows served and withheld", rows(report.classes, overview.group)),
    card("Gain from joining", report.gain_problem ? problem(report.gain_problem) : gain(report.gain, overview, federation)),
    card("Audit by asker", report.audit_problem ? problem(report.audit_problem) : audit(report.audit)),
  );
}

const card = (title, content) => element("section.card", element("h3", title), content);

const problem = (message) => element("p.notice.bad", `This could not be read: ${message}.`);

function locked(signIn) {
  const text = element("p", "This site's rows, audit and gain are for its operator. On the server's machine, ", element("code", "slave token"),
    " prints the server's own token, unless it was given another.");
  return element("div.card.empty", text, button("button.quiet", "Sign in as the operator", signIn));
}

function rows(classes, group) {
  if (classes.length === 0) {
    return element("p.empty", "This slave has no rows.");
  }
  const averaged = group > 1;
  const members = ["served", averaged && "averages", "waiting", "withheld"].filter(Boolean);
  const header = ["Class", "Served", averaged && "As averages", "Waiting", "Withheld"].filter(Boolean);
  const name = (c) => (c.unlisted ? element("em", "Not in the file") : (c.class ?? "All rows"));
  const lines = classes.map((c) => [name(c), ...members.map((member) => number(c[member]))]);
  const total = classes.length > 1 && ["All", ...members.map((member) => number(sum(classes, member)))];
  const behind = sum(classes, "behind");
  const notes = [
    averaged ? `Served rows count only through averages of ${group} or more people.` : "Rows are served as they are.",
    sum(classes, "waiting") > 0 && "Waiting rows are served once enough others of their class have come.",
    sum(classes, "withheld") > 0 && "Withheld rows are of a class with too few people, name no person, or are a person's rows of a second class.",
    behind > 0 && `The averages have yet to take up changes to ${counted(behind, "row")}.`,
  ];
  return [table("Rows by class", "figures.wide.rows", header, lines, total), element("p.note", notes.filter(Boolean).join(" "))];
}

function gain(found, overview, federation) {
  if (!found) {
    const how = [element("code", "master evaluate"), " or ", element("code", "master tune"), " measures it, on this site's own rows."];
    return element("p.empty", "Not measured yet. ", how, !federation.tune && [" The file must first say ", element("code", "tune = true"), "."]);
  }
  const [names, ...scores] = found.table;
  const header = names.map((name) => name.replace(" = ", "\u00a0=\u00a0"));
  const when = `Measured on ${date(found.time)}${found.file === overview.file ? "" : ", in a run under an earlier federation file"}.`;
  return [element("p", found.verdict), table("Scores", "figures", header, scores), element("p.note", `${when} ${found.method}`)];
}

function audit({ today, totals, loads, files, tunings, damaged }) {
  const weekStart = new Date(Date.parse(today) - 6 * 24 * 60 * 60 * 1000).toISOString().slice(0, 10);
  const line = (name, days) => {
    const queriesFrom = (first) => number(sum(days.filter(({ day }) => day >= first), "queries"));
    return [name, queriesFrom(today), queriesFrom(weekStart), queriesFrom(""), number(sum(days, "batches")), number(sum(days, "refused")), days.at(-1).day];
  };
  const askers = [...new Set(totals.map(({ asker }) => asker))].sort();
  const lines = askers.map((name) => line(name || element("em", "Not identified"), totals.filter(({ asker }) => asker === name)));
  const header = ["Asker", "Queries today", "In 7 days", "In the log", "Batches", "Batches refused", "Last asked"];
  const events = `${counted(loads, "start or reload", "starts and reloads")}, ${counted(files, "federation file")} and ${counted(tunings, "run")} of tuning`;
  return [
    lines.length === 0
      ? element("p.empty", "The log has no query yet.")
      : table("Audit by asker", "figures.wide.audit", header, lines, lines.length > 1 && line("All", totals)),
    damaged > 0 && element("p.notice.warn", sentence(`${counted(damaged, "line")} of the log could not be read`)),
    element("p.note", `The log also records ${events}. Days are in UTC. `, element("code", "slave audit"), " gives each day and token, and reads rotated logs."),
  ];
}
