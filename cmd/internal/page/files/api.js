// Calls to the server. The token is sent once, for a ticket that dies with the server, and only that is kept.

const ticketKey = "hushknn ticket";

/**
 * A Failure has one of the API's codes, or "unreachable". Its results are answers that were paid for before it. Lost is at most
 * how many other rows were paid for, or NaN if the server did not get to say.
 */
export class Failure extends Error {
  constructor(code, message, results = [], lost = NaN) {
    super(message);
    this.code = code;
    this.results = results;
    this.lost = lost;
  }
}

export const signedIn = () => sessionStorage.getItem(ticketKey) !== null;

export const signOut = () => sessionStorage.removeItem(ticketKey);

export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) {
    throw new Failure("unauthorized", "no header can carry this token");
  }
  const { body } = await call("v1/ticket", { method: "POST", signal: AbortSignal.timeout(10_000) }, token);
  sessionStorage.setItem(ticketKey, body.ticket);
}

export async function get(path, signal) {
  const { body } = await call(path, { signal });
  return body;
}

/** Returns the results for some rows, and how many of their numbers were filled in or clamped. */
export async function classify({ type, body, parameters }, signal) {
  const options = { method: "POST", headers: { "Content-Type": type }, body, signal };
  const reply = await call(`v1/classify?${new URLSearchParams(parameters)}`, options);
  return {
    results: reply.body.results,
    filled: Number(reply.headers.get("Hushknn-Filled")),
    clamped: Number(reply.headers.get("Hushknn-Clamped")),
  };
}

async function call(path, options, credential = sessionStorage.getItem(ticketKey)) {
  const headers = { ...options.headers, Accept: "application/json" };
  if (credential) {
    headers.Authorization = `Bearer ${credential}`;
  }
  let response;
  let body;
  try {
    response = await fetch(path, { ...options, headers, redirect: "error" });
    body = await response.json();
  } catch {
    throw new Failure("unreachable", response ? `the server's reply (${response.status}) could not be read` : "the server cannot be reached");
  }
  if (!response.ok) {
    const lost = body?.error?.code ? Number(response.headers.get("Hushknn-Lost")) : NaN; // a proxy's error has no code
    throw new Failure(body?.error?.code, body?.error?.message ?? `the server answered ${response.status}`, body?.results, lost);
  }
  return { body, headers: response.headers };
}
