// What the console asks the gateway each second, and the rates that follow from it.

import { find, get } from "./api.js";

/** @typedef {{ time: number, bridge: Bridge }} Sample */

/** How many seconds the graphs show. */
export const HISTORY = 60;

export const status = {
  world: "",
  /** Each bridge's samples, the latest last. @type {Map<string, Sample[]>} */
  bridges: new Map(),
  /** @type {FederateList | null} */
  federates: null,
  /** @type {Finding[]} */
  findings: [],
  /** @type {Sender[]} */
  senders: [],
  /** @type {Codelet[]} */
  codelets: [],
  /** Null without site links. @type {SiteList | null} */
  sites: null,
};

/** Whether the gateway has site links is asked once for each time that it starts. */
let sitesOfNode = "";

/**
 * A long list is fetched each second while its panel is open, and otherwise only now and then, for its badge.
 * @param {(panel: string) => boolean} isOpen @param {number} round
 */
export async function poll(isOpen, round) {
  const isDue = (/** @type {string} */ panel) => isOpen(panel) || round % 5 === 0;
  /** @type {[BridgeList, FederateList]} */
  const [list, federates] = await Promise.all([get("api/bridges"), get("api/federates")]);
  const earlier = federates.node === status.federates?.node ? status.bridges : new Map();
  const time = Date.parse(list.time) / 1000;
  const recent = (/** @type {Sample[]} */ samples = []) => samples.filter((it) => it.time < time && it.time >= time - HISTORY);
  status.bridges = new Map(list.bridges.map((bridge) => [bridge.name, [...recent(earlier.get(bridge.name)), { time, bridge }]]));
  [status.world, status.federates] = [list.world, federates];
  if (isDue("findings")) status.findings = (await get("api/findings")).findings;
  if (isDue("codelets")) status.codelets = (await get("api/codelets")).codelets;
  if (isOpen("senders")) status.senders = (await get("api/senders")).senders;
  if (status.sites || isOpen("sites") || sitesOfNode !== federates.node) status.sites = await find("api/sites");
  sitesOfNode = federates.node;
}

export function latestBridges() {
  return [...status.bridges.values()].map((samples) => samples[samples.length - 1].bridge);
}

/**
 * How fast a count rose before each sample but the first.
 * @param {Sample[]} samples @param {(bridge: Bridge) => number} counted
 */
export function rates(samples, counted) {
  return samples.slice(1).map(({ time, bridge }, index) => {
    const before = samples[index];
    return { time, rate: Math.max(0, counted(bridge) - counted(before.bridge)) / (time - before.time) };
  });
}

/** @param {Sample[]} samples @param {(bridge: Bridge) => number} counted */
export function rateNow(samples, counted) {
  return rates(samples.slice(-2), counted)[0]?.rate ?? 0;
}

/** An owner's id as a name. @param {string} owner */
export function ownerName(owner) {
  if (owner.startsWith("dis:")) return `DIS simulator ${owner.slice(4)}`;
  const member = status.federates?.members.find(({ id }) => id === owner);
  const [node, number] = owner.split(".");
  const other = status.federates?.federates.find((federate) => federate.node === node);
  return member ? `${member.name} (here)` : other ? `${other.name} #${number}` : owner;
}
