// Figures, times and the server's messages, as a person reads them.

export const number = (n) => n.toLocaleString("en");

export const counted = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export const queries = (n) => counted(n, "query", "queries");

/** The API gives -1 for no limit. */
export const limit = (n) => (n < 0 ? "No limit" : number(n));

export const sum = (items, member) => items.reduce((total, item) => total + item[member], 0);

/** The server's messages are clauses in lower case. */
export const sentence = (clause) => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });

export const date = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Leaves out the day if it is today. */
export const moment = (time) => (new Date(time).toDateString() === new Date().toDateString() ? clock(time) : date(time));
