// The little that the page knows of CSV. The server reads the rows.

/** Returns the names in a file's first line, for the user to choose among. */
export async function headerOf(file) {
  const bytes = new Uint8Array(await file.slice(0, 64 << 10).arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  const [line] = new TextDecoder(encoding).decode(bytes).split(/[\r\n]/, 1);
  const split = (mark) => line.match(new RegExp(`"(?:[^"]|"")*"|[^${mark}]+`, "g")) ?? [];
  const cells = [",", ";", "\t", "|"].map(split).reduce((most, next) => (next.length > most.length ? next : most));
  return cells.map((cell) => cell.replace(/^"(.*)"$/, "$1").replaceAll('""', '"').trim());
}

/**
 * Returns rows as the commands write them: text that a spreadsheet would take for a formula gets a leading apostrophe.
 * The page writes this itself because one request, which is paid for, must give both what it shows and what it saves.
 */
export const toCSV = (rows) => rows.map((row) => `${row.map(toCell).join(",")}\n`).join("");

function toCell(value) {
  const text = isFormula(String(value)) ? `'${value}` : String(value);
  return /[",\r\n]|^\s/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function isFormula(text) {
  const trimmed = text.replace(/^[\s\u0085]+/, "").trimEnd();
  const harmless = /^[-+]?$|^[-+](\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?$/i;
  return /^[\t\r]/.test(text) || (/^[-+=@＝＠＋－]/.test(trimmed) && !harmless.test(trimmed));
}
