// What any caller sees: the federation's state, its parties, what it discloses, and the server's traffic.

import { element, table, update, withAttributes } from "./dom.js";
import { clock, counted, limit, moment, number, queries, sentence, sum } from "./words.js";

export function showOverview(overview, federation) {
  const place = overview.site ? `Site ${overview.site}` : "Master";
  document.title = `${place} · hushknn`;
  update("place", element("bdi", place));

  const [tone, headline, advice] = stateOf(overview);
  update("state", element(`p.state.${tone}`, element("strong", headline), " ", element("span", advice)));
  update("figures", figures(overview, federation));
  update("parties", parties(overview, federation));
  update(
    "disclosure",
    element("ul", overview.disclosure.map((clause) => element("li", sentence(clause)))),
    element("p.note", "This follows from the federation file in use, if every party keeps to the protocol."),
  );
  update("traffic", traffic(overview.traffic, overview.status.token));
  update(
    "footer",
    element("span", "Federation file ", element("code", overview.file)),
    element("span", `hushknn ${overview.version}`),
    withAttributes(element("a", "The API"), { href: "openapi.json" }),
  );
}

/** Returns a tone, a headline and a sentence. */
function stateOf({ status, master }) {
  const missing = status.sites.filter((site) => !site.connected).map((site) => site.name);
  const absent = missing.length > 0 ? `Missing: ${missing.join(", ")}.` : "Every site is connected.";
  const usual = missing.length > 0 ? "warn" : "good";
  const broken = status.sites.find((site) => site.connected && site.problem);
  if (!master.connected) {
    return ["bad", "No link to the master", "This site keeps trying."];
  }
  if (!master.tells_of_sites) {
    return ["good", "Connected to the master", "Under this file, a site is not told of the others."];
  }
  if (!status.enough_sites) {
    return ["bad", "Cannot answer", absent];
  }
  if (!status.may_ask) {
    return [usual, "The federation is up", absent];
  }
  if (status.left === 0 && broken) {
    return ["bad", "Cannot answer", `${broken.name}: ${broken.problem}.`];
  }
  if (status.left === 0) {
    return ["bad", "No budget left", "The sites' budgets renew at midnight UTC."];
  }
  if (status.token?.left === 0) {
    return ["bad", "Your quota is spent", "It renews at midnight UTC."];
  }
  if (status.shares?.lacking > 0) {
    return ["warn", "Getting ready", `The sites are dealing their shares, with ${counted(status.shares.lacking, "row")} to go.`];
  }
  return [usual, "Ready to answer", absent];
}

function figures({ status, master, group, traffic: minutes }, federation) {
  const figure = (name, value, note) => element("div.card", element("dt", name), element("dd.value", value), element("dd.note", note));
  const all = status.sites.length;
  const connected = status.sites.filter((site) => site.connected).length;
  const knowsBudget = status.may_ask && status.enough_sites;
  const budget = federation.budget < 0 ? "the file sets none" : `of ${queries(federation.budget)} a day`;
  const served = group === 1 ? "rows as they are" : `averages of ${group} or more`;
  const token = status.token;
  return [
    figure("Sites connected", master.tells_of_sites ? `${connected} of ${all}` : "–", `${status.quorum || all} needed`),
    figure("Budget left today", knowsBudget ? limit(status.left) : "–", status.may_ask ? budget : "this server does not ask"),
    token && figure("Your quota left", limit(token.left), token.quota < 0 ? token.name : `of ${number(token.quota)}, as ${token.name}`),
    figure(token ? "Answered for you" : "Answered here", number(sum(minutes, "queries")), "queries in the last hour"),
    figure("Protocol", status.protocol, `k = ${status.k}, ${served}`),
  ];
}

function parties(overview, federation) {
  const { status, master } = overview;
  const party = (name, roles) => [element("bdi", name), element("span.note", roles.filter(Boolean).join(", "))];
  const masterRow = [
    party("Master", ["relays", master.ranker && "ranks", !federation.master_only_relays && "asks"]),
    master.connected ? presence("good", overview.site ? "Connected" : "This server") : presence("bad", "No link", master.problem),
    version(master.version),
    "",
  ];
  const siteRows = status.sites.map((site, i) => {
    const listed = federation.sites.find(({ name }) => name === site.name);
    const asks = federation.askers?.some((name) => name.toLowerCase() === site.name.toLowerCase());
    const own = site.name === overview.site;
    return [
      party(site.name, [own && "this site", listed?.ranks_only ? "has no rows" : "has rows", site.ranker && "ranks", asks && "asks"]),
      sitePresence(site, master),
      version(overview.site_versions[i] || (own && overview.version)),
      site.connected && status.may_ask ? limit(site.left) : "–",
    ];
  });
  return table("Sites and rankers", "parties", ["Party", "State", "Version", "Budget left"], [masterRow, ...siteRows]);
}

const version = (text) => (text ? element("code", text) : "–");

function presence(tone, word, reason, since) {
  return [
    element(`span.state.${tone}`, word),
    since && element("span.since", ` since ${moment(since)}`),
    reason && element("span.note", sentence(reason)),
  ];
}

function sitePresence(site, master) {
  if (!master.tells_of_sites) {
    return presence("unknown", "Unknown");
  }
  if (site.connected) {
    return presence(site.problem ? "warn" : "good", "Connected", site.problem, site.since);
  }
  const reason = site.problem ?? "it has not reached the master; 'slave check' at that site says why";
  return presence("bad", "Missing", site.ranker ? `${reason}. Nothing is answered without a ranker` : reason, site.since);
}

/** A named token is told only of its own requests. */
function traffic(minutes, token) {
  const requests = sum(minutes, "requests");
  if (requests === 0) {
    return element("p.empty", `No request has come ${token ? "with your token" : "to this server"} in the last hour.`);
  }
  const peak = Math.max(...minutes.map((minute) => minute.queries));
  const bars = minutes.map((minute) => {
    const bar = element("i");
    bar.style.height = minute.queries > 0 ? `${Math.max(4, (100 * minute.queries) / peak)}%` : "0";
    const title = `${clock(minute.start)}: ${queries(minute.queries)}, ${counted(minute.failed, "failed request")}`;
    return withAttributes(element(minute.failed > 0 ? "span.failed" : "span", bar), { title });
  });
  const failed = sum(minutes, "failed");
  const answered = `${queries(sum(minutes, "queries"))} answered ${token ? "for you" : "here"}, at most ${number(peak)} in a minute.`;
  const failures = failed > 0 ? `${number(failed)} failed (marked in red)` : "none failed";
  return [
    withAttributes(element("div.chart", bars), { role: "img", "aria-label": "Queries answered in each minute of the last hour" }),
    element("div.axis.note", element("span", "An hour ago"), element("span", "Now")),
    element("p.note", `${answered} ${counted(requests, "request")}, of which ${failures}.`),
  ];
}
