// What to do next when the map has nothing to show.

import { h } from "./dom.js";
import { count } from "./format.js";
import { latestBridges } from "./status.js";
import { world } from "./world.js";

/** @param {string} title @param {string} words @param {[string, string][]} steps each a purpose and a command */
function advice(title, words, steps = []) {
  return [h("h2", {}, title), h("p", {}, words), ...steps.flatMap(([purpose, command]) => [h("p.dim", {}, purpose), h("pre", {}, command)])];
}

export function emptyState() {
  if (world.state === "lost") return advice("The gateway does not answer", "This page keeps trying, and carries on as soon as it is back.");
  if (world.filter) return advice("No entity passes the filter", `Change or clear ${world.filter} on the left.`);
  const listening = latestBridges().filter(({ listen }) => listen);
  const received = listening.reduce((sum, bridge) => sum + bridge.received.pdus, 0);
  /** @type {[string, string]} */
  const scan = ["Find out who is sending DIS on this network:", "simfed scan"];
  if (!listening.length) {
    return advice("No entities yet", "This gateway listens to no DIS network, and no federate has published anything.", [
      scan, ["Start the gateway on that address:", "simfed run --dis 239.1.2.3:3000"], ["Or watch a synthetic exercise:", "simfed demo"],
    ]);
  }
  if (received) {
    return advice("No entities now", `${count(received)} PDUs have arrived, but no entity is alive. Bridges, below, shows what was dropped, and “Why can’t I see it?” follows one entity.`);
  }
  const door = listening[0].listen?.replace("0.0.0.0", "127.0.0.1");
  return advice("No entities yet", `Nothing has been heard on ${listening.map(({ listen }) => listen).join(" or ")}.`, [
    scan, ["Or send it a synthetic exercise, with the gateway’s --interface if it has one:", `simfed simulate --entities 100 --to ${door}`],
  ]);
}
