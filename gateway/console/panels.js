// The tables under the map.

import { get } from "./api.js";
import { action, h, hint, pill, table } from "./dom.js";
import { bytes, clock, count, duration } from "./format.js";
import { ownerName, status } from "./status.js";
import { world } from "./world.js";

/** @type {Record<string, "good" | "warning" | "bad">} */
const TONES = {
  error: "bad", warning: "warning",
  up: "good", stale: "warning", down: "bad",
  running: "good", waiting: "warning", refused: "bad", failed: "bad",
  heard: "good", forwarded: "good", filtered: "warning", "other-exercise": "warning", "timed-out": "bad",
};

/** @param {string} word */
export function standing(word) {
  return pill(word.replace("-", " "), TONES[word]);
}

/** An object's label, which selects it. @param {string} id @param {string} [label] */
export function link(id, label) {
  return h("button.link", action("select", id), label ?? world.tracks.get(id)?.label ?? id);
}

export function sendersPanel() {
  if (!status.senders.length) return hint("Nobody has sent DIS to this gateway in the last 150 seconds.");
  const headings = ["Address", "Bridge", "#Exercise", "#Version", "#PDUs", "#Bytes", "#Malformed", "Last heard", ""];
  return table(headings, status.senders, (it) => [
    it.address, it.bridge, String(it.exercise), String(it.version), count(it.pdus), bytes(it.bytes),
    h(it.malformed ? "span.bad" : "span", {}, count(it.malformed)), clock(it.last_heard), it.relays && pill("relay"),
  ]);
}

export function federatesPanel() {
  const { federates = [], members = [], name } = status.federates ?? {};
  const others = table(["Other nodes", "#Round trip", "#Silent for", "#Datagrams", "#Lost"], federates, (it) => [
    h("span", { title: it.node }, it.name), duration(it.round_trip), h(it.age > 2 ? "span.bad" : "span", {}, duration(it.age)),
    count(it.datagrams_received), count(it.datagrams_lost),
  ]);
  return h("div.halves", {},
    table(["Federates in this gateway", "Id", ""], members, (it) => [it.name, h("code.dim", {}, it.id), it.standby && pill("standing by", "warning")]),
    federates.length ? others : hint(name ? "No other node of the federation is alive." : "This gateway is in no federation."));
}

export function sitesPanel() {
  if (!status.sites) return hint("This gateway has no links to other sites. A [sites] table adds them.");
  const { site, active, links } = status.sites;
  const headings = ["Site", "Link", "#Round trip", "#Clock offset", "#Objects out", "#Objects in", "#Sent", "#Received", "#Saving", "#Queued"];
  return [
    links.length > 0 && table(headings, links, (it) => [
      it.site, [standing(it.state), it.thinned && pill("thinned")], duration(it.round_trip), duration(it.clock_offset),
      count(it.objects_sent), count(it.objects_received), bytes(it.bytes_sent), bytes(it.bytes_received),
      it.saving === null ? "–" : `${it.saving.toFixed(1)}×`, bytes(it.queue_bytes),
    ]),
    hint(`This is the site ${site}.`, !links.length && " No other has been heard yet.", !active && " This gateway stands by: another speaks for the site, or none has a link yet."),
  ];
}

export function ownershipPanel() {
  const holdings = [...Map.groupBy(world.tracks.values(), ({ object }) => object.owner)].sort((a, b) => b[1].length - a[1].length);
  if (!holdings.length) return hint("The world has no objects, so nobody owns anything.");
  const transfers = table(["Changed hands", "Object", "From", "To"], world.transfers, (it) => [
    clock(it.at), link(it.id, it.label), ownerName(it.from), ownerName(it.to),
  ]);
  return h("div.halves", {},
    table(["Owner", "#Objects", "#Entities", "#Shared with others"], holdings, ([owner, tracks]) => [
      h("button.link", action("search", owner), ownerName(owner)), count(tracks.length),
      count(tracks.filter(({ object }) => object.entity).length), count(tracks.filter(({ object }) => object.owners).length),
    ]),
    world.transfers.length ? transfers : hint("Nothing has changed hands since this page was opened."));
}

/** @param {Codelet} codelet */
export function isFaulty({ status }) {
  return TONES[status] === "bad";
}

export function codeletsPanel() {
  if (!status.codelets.length) return hint("No codelets. Select an object and choose Add codelet.");
  const faultyFirst = status.codelets.toSorted((a, b) => Number(isFaulty(b)) - Number(isFaulty(a)));
  return table(["Codelet", "Host", "Runs on", "Here", "Fault, or last output", ""], faultyFirst, (it) => [
    link(it.id), it.host && link(it.host), it.runs_on, standing(it.status),
    h(isFaulty(it) ? "span.words.bad" : "span.words.dim", {}, it.reason || it.log.at(-1)), h("button", action("edit-codelet", it.id), "Edit"),
  ]);
}

export function findingsPanel() {
  if (!status.findings.length) return hint("Nothing is wrong with the traffic so far.");
  return table(["Severity", "Rule", "Sender", "#Times", "Last", "What happened"], status.findings, (it) => [
    standing(it.severity), it.rule, `${it.sender} on ${it.bridge}`, count(it.count), clock(it.last_at), h("span.words", {}, it.message),
  ]);
}

/** What became of an entity on each bridge. @param {string} entity */
export async function whyAnswer(entity) {
  /** @type {Why} */
  const { matches } = await get(`api/why?${new URLSearchParams({ entity })}`);
  return matches.map(({ id, dis_id, exercise, marking, in_world, bridges }) =>
    h("section", {},
      h("h3", {}, id ? link(id, marking || entity) : marking || entity, dis_id && h("span.dim", {}, `${dis_id} in exercise ${exercise}`),
        in_world ? pill("in the world", "good") : pill("not in the world", "bad"),
        id && !world.tracks.has(id) && world.filter && pill("hidden by this console's filter", "warning")),
      table(["Bridge", "Fate", "Why", "Setting"], bridges, (it) => [
        it.bridge, standing(it.fate), h("span.words", {}, it.message), it.setting && h("code", {}, it.setting),
      ])));
}
