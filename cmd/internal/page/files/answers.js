// Predictions: one by itself, or a file's as a table that can be saved.

import { toCSV } from "./csv.js";
import { button, element, show, table, withAttributes } from "./dom.js";
import { counted, number, sentence } from "./words.js";

const rowsShown = 100;
const fewClasses = 5; // up to so many are all listed, with or without votes

export function showAnswers({ results, filled, clamped }, source, federation) {
  const notes = [
    filled > 0 && `${counted(filled, "missing number")} took the column's mean.`,
    clamped > 0 && `${counted(clamped, "number")} lay beyond the federation's range, and counted as its edge.`,
  ].filter(Boolean);
  const answers = source.name === undefined ? one(results[0], federation) : many(results, source, federation);
  show("answer", answers, notes.length > 0 && element("p.note", notes.join(" ")));
}

/** Shows why a request failed, with any answers that were paid for before it did. */
export function showFailure(failure, source, federation) {
  const message = failure.message.replace(/^the body, row 1(?=[,:])/, (place) => (source?.name ? place : "your row"));
  const notice = element("p.notice.bad", sentence(message.replace(/^the body/, source?.name ? "the file" : "your row")));
  const kept = failure.results?.length > 0 && [
    element("p", `The first ${counted(failure.results.length, "row")} had been answered and paid for. Save them, and send only the rest again.`),
    ...many(failure.results, source, federation),
  ];
  show("answer", withAttributes(notice, { role: "alert" }), chargeNote(failure.lost), kept);
}

/** Warns that asking again may cost twice. */
function chargeNote(lost) {
  if (Number.isNaN(lost)) {
    return element("p.notice.warn", "The sites may have counted these queries, and would count them again.");
  }
  return lost > 0 && element("p.notice.warn", `The sites may have counted ${counted(lost, "row")} that got no answer.`);
}

const percent = (share) => `${Math.round(100 * share)}%`;

function one(result, { schema }) {
  const votes = (name) => {
    const share = result.probabilities[name];
    return [name, [withAttributes(element("meter"), { value: share, "aria-hidden": true }), element("span.share", percent(share))]];
  };
  const voted = result.probabilities && schema.classes.filter((name) => schema.classes.length <= fewClasses || result.probabilities[name] > 0);
  return element(
    "div.prediction",
    element("p", element("span.note", `Predicted ${schema.label}`), element("bdi.value", String(result.prediction))),
    voted && table("Votes", "figures", ["Class", "Share of the votes"], voted.map(votes)),
    result.sites && element("p.note", `Answered by ${result.sites.join(", ")}.`),
  );
}

function many(results, source, { schema }) {
  if (results.length === 0) {
    return [element("p.empty", "The file has no rows.")];
  }
  const named = "id" in results[0];
  const classes = results[0].probabilities ? schema.classes : [];
  const header = [
    named ? source.id || "id" : "row",
    "prediction",
    ...classes.map((name) => `probability_${name}`),
    ...(results[0].sites ? ["sites"] : []),
  ];
  const cells = (spell) => (result, i) => [
    named ? result.id : i + 1,
    result.prediction,
    ...classes.map((name) => spell(result.probabilities[name])),
    ...(result.sites ? [result.sites.join(";")] : []),
  ];
  const saveAll = () => save(toCSV([header, ...results.map(cells(String))]));
  const part = results.length > rowsShown ? ` The first ${number(rowsShown)} are shown.` : "";
  return [
    element("div.actions", button("button.quiet", "Download CSV", saveAll), element("span.note", `${counted(results.length, "prediction")} for ${source.name}.${part}`)),
    table("Predictions", "predictions", header, results.slice(0, rowsShown).map(cells(percent))),
  ];
}

function save(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  withAttributes(element("a"), { href, download: "predictions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // by when the browser has read it
}
