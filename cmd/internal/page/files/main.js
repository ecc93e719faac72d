// Signing in and out, and keeping the page up to date.

import * as api from "./api.js";
import { prepareAsking } from "./ask.js";
import { byId, notify } from "./dom.js";
import { showOverview } from "./overview.js";
import { refreshSite } from "./site.js";
import { clock, sentence } from "./words.js";

const refreshEvery = 3000;
const patience = 10_000;
const expiredKey = "hushknn expired";

let timer;
let latest = 0; // numbers the refreshes, so that a slow one cannot undo a later one
let shown; // what the page shows: the overview, the description of its file, and when they were read

function enter(view) {
  for (const id of ["loading", "sign-in", "overview"]) {
    byId(id).hidden = id !== view;
  }
  byId("sign-out").hidden = view !== "overview" || !api.signedIn();
}

/** Loads the page anew, so that nothing of the federation, and no row or answer, stays in it. */
function leave() {
  api.signOut();
  location.reload();
}

function askForToken() {
  latest++;
  enter("sign-in");
  notify("trouble", "");
  if (sessionStorage.getItem(expiredKey)) {
    sessionStorage.removeItem(expiredKey);
    notify("sign-in-problem", "The server has restarted, or your token was revoked. Sign in again.");
  }
  byId("token").focus();
}

async function read() {
  const signal = AbortSignal.timeout(patience);
  const overview = await api.get("v1/overview", signal);
  const sameFile = overview.file === shown?.overview.file && overview.schema_tag === shown.description.schema_tag;
  const description = sameFile ? shown.description : await api.get("v1/federation", signal);
  return { overview, description, time: Date.now() };
}

function present(news) {
  shown = news;
  notify("trouble", "");
  showOverview(news.overview, news.description.federation);
  prepareAsking(news.overview, news.description, refresh);
  refreshSite(news.overview, news.description.federation, askForToken);
  enter("overview");
}

function report(failure) {
  if (failure.code !== "unauthorized") {
    const age = shown ? ` What is below is from ${clock(shown.time)}.` : "";
    notify("trouble", `${sentence(failure.message)}${age} This page keeps trying.`);
    byId("loading").hidden = true;
  } else if (shown || api.signedIn()) {
    sessionStorage.setItem(expiredKey, "yes");
    leave();
  } else {
    askForToken();
  }
}

async function refresh() {
  if (!byId("sign-in").hidden) {
    return;
  }
  clearTimeout(timer);
  latest++;
  const turn = latest;
  const outcome = await read().catch((failure) => failure);
  if (turn !== latest) {
    return;
  }
  timer = setTimeout(refreshIfSeen, refreshEvery);
  const failed = outcome instanceof Error;
  byId("overview").classList.toggle("stale", failed);
  if (failed) {
    report(outcome);
  } else {
    present(outcome);
  }
}

function refreshIfSeen() {
  if (!document.hidden) {
    refresh();
  }
}

async function signIn(event) {
  event.preventDefault();
  const token = byId("token").value.trim();
  byId("token").value = "";
  try {
    await api.signIn(token);
  } catch (failure) {
    notify("sign-in-problem", failure.code === "unauthorized" ? "The server does not accept that token." : sentence(failure.message));
    byId("token").focus();
    return;
  }
  notify("sign-in-problem", "");
  enter("loading");
  refresh();
}

byId("sign-in").addEventListener("submit", signIn);
byId("sign-out").addEventListener("click", leave);
document.addEventListener("visibilitychange", refreshIfSeen);
refresh();
