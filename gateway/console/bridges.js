// A card for each DIS bridge: its rates as a graph, and its drops by reason.

import { h, hint, pill } from "./dom.js";
import { bytes, count, short } from "./format.js";
import { HISTORY, rateNow, rates, status } from "./status.js";

/** @typedef {import("./status.js").Sample} Sample */

const [WIDTH, HEIGHT] = [240, 60];
/** @type {Record<string, string>} */
const LOSSES = {
  kernel: "The socket's buffer was full: raise net.core.rmem_max",
  malformed: "Bytes that are no whole PDU",
  queue_full: "The network took datagrams more slowly than they came",
  send_error: "The system refused to send; the log says why",
};
/** @type {Record<string, string>} */
const STOPS = {
  echo: "The gateway heard itself, as it does on any multicast or broadcast network",
  loop: "The same PDU had just come from another source",
  thinned: "The receivers' dead reckoning made it needless",
  standby: "Another gateway works this network",
  exercise: "The bridge carries another exercise",
  transferred: "From a simulator that has handed the entity over",
  accept_filter: "Stopped by the accept filter",
  forward_filter: "Stopped by the forward filter",
};
/** @type {[string, (bridge: Bridge) => number][]} */
const LINES = [["in", (it) => it.received.pdus], ["out", (it) => it.sent.pdus], ["lost", (it) => it.lost]];

/** @param {Sample[]} samples */
function graph(samples) {
  const now = samples[samples.length - 1].time;
  const lines = LINES.map(([name, counted]) => ({ name, points: rates(samples, counted) }));
  const most = Math.max(10, ...lines.flatMap(({ points }) => points.map(({ rate }) => rate)));
  const power = 10 ** Math.floor(Math.log10(most));
  const top = power * ([1, 1.5, 2, 3, 4, 6, 8].find((factor) => factor * power >= most) ?? 10);
  const paths = lines.filter(({ points }) => points.some(({ rate }) => rate > 0)).flatMap(({ name, points }) => {
    const across = (/** @type {number} */ time) => (WIDTH * (1 - (now - time) / HISTORY)).toFixed(1);
    const d = `M${points.map(({ time, rate }) => `${across(time)} ${(HEIGHT * (1 - rate / top)).toFixed(1)}`).join("L")}`;
    return [h(`path.area.${name}`, { d: `${d}V${HEIGHT}H${across(points[0].time)}Z` }), h(`path.line.${name}`, { d })];
  });
  const shape = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": "PDUs a second" };
  return h("figure", {},
    h("svg", shape, h("path.grid", { d: `M0 0H${WIDTH}M0 ${HEIGHT / 2}H${WIDTH}M0 ${HEIGHT}H${WIDTH}` }), paths),
    h("figcaption", {}, h("span", {}, `${short(top)} PDU/s`), h("span", {}, `last ${HISTORY} s`)));
}

/** @param {Sample[]} samples */
function drops(samples) {
  const dropped = Object.entries(samples[samples.length - 1].bridge.dropped).filter(([, total]) => total > 0);
  return dropped.sort((a, b) => b[1] - a[1]).map(([reason, total]) =>
    h(reason in LOSSES ? "li.bad" : "li", { title: LOSSES[reason] ?? STOPS[reason] },
      reason.replace("_", " "), " ", h("b", {}, short(total)),
      h("small", {}, ` ${short(rateNow(samples, (it) => it.dropped[reason]))}/s`)));
}

/** @param {Sample[]} samples */
function card(samples) {
  const { bridge } = samples[samples.length - 1];
  const [received, sent, lost] = LINES.map(([, counted]) => rateNow(samples, counted));
  const state = bridge.standby ? pill("standing by", "warning") : lost ? pill("losing PDUs", "bad") : received + sent ? pill("active", "good") : pill("quiet");
  const addresses = [...new Set([bridge.listen, ...bridge.send])].filter(Boolean).join(" → ");
  const figure = (/** @type {string} */ way, /** @type {number} */ pdus, /** @type {(bridge: Bridge) => number} */ octets) =>
    h(`div.${way}`, {}, h("dt", {}, way), h("dd", {}, h("b", {}, short(pdus)), " PDU/s", h("small", {}, `${bytes(rateNow(samples, octets))}/s`)));
  const reasons = drops(samples);
  return h("article.card", {},
    h("h3", {}, bridge.name, state, h("span.dim", {}, `${addresses} · ${count(bridge.senders)} sender${bridge.senders === 1 ? "" : "s"}`)),
    h("dl", {}, figure("in", received, (it) => it.received.bytes), figure("out", sent, (it) => it.sent.bytes)),
    graph(samples),
    h("ul.drops", {},
      h("li.caption", {}, reasons.length ? "Dropped" : "Nothing dropped"), reasons,
      [["accept", bridge.accept], ["forward", bridge.forward]].map(([way, filter]) => filter && h("li.caption", {}, `${way} `, h("code", {}, filter)))));
}

export function bridgesPanel() {
  if (!status.bridges.size) return hint("This gateway has no DIS bridge. Add one with ", h("code", {}, "--dis ADDR"), " or a [[dis]] table.");
  return h("div.cards", {}, [...status.bridges.values()].map(card));
}
