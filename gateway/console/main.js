// Puts the parts together, and refreshes the page each second.

import { find } from "./api.js";
import { bridgesPanel } from "./bridges.js";
import { entityList, legend, objectTree, toggleFold } from "./browser.js";
import { byId, h, inputById, onAction, onSubmit, show } from "./dom.js";
import { addAttribute, addCodelet, attempt, createObject, deleteObject, editAttribute, editCodelet } from "./editing.js";
import { emptyState } from "./empty.js";
import { cause, count, short } from "./format.js";
import { inspection } from "./inspector.js";
import { frameNewcomers, reveal, startMap, toggleFollowing } from "./map.js";
import { codeletsPanel, federatesPanel, findingsPanel, isFaulty, ownershipPanel, sendersPanel, sitesPanel, whyAnswer } from "./panels.js";
import { poll, rateNow, status } from "./status.js";
import { follow, reconnect, setFilter, world } from "./world.js";

const PANELS = {
  entities: () => entityList(inputById("search").value),
  tree: () => objectTree(inputById("search").value),
  bridges: bridgesPanel,
  senders: sendersPanel,
  federates: federatesPanel,
  sites: sitesPanel,
  ownership: ownershipPanel,
  codelets: codeletsPanel,
  findings: findingsPanel,
};
const STATES = { connecting: ["Connecting", "warning"], live: ["Live", "good"], lost: ["Reconnecting", "bad"] };

/** The selected object as it was last fetched. @type {WorldObject | null} */
let inspected = null;
let isGone = false;

/** @param {string} panel */
function isOpen(panel) {
  return !byId(panel).hidden;
}

/** @param {string} panel */
function open(panel) {
  for (const tab of document.querySelector(`[aria-controls=${panel}]`)?.parentElement?.querySelectorAll("[role=tab]") ?? []) {
    const id = tab.getAttribute("aria-controls") ?? "";
    tab.setAttribute("aria-selected", String(id === panel));
    byId(id).hidden = id !== panel;
  }
  render();
}

/** @param {number} entities */
function totals(entities) {
  const total = (/** @type {(bridge: Bridge) => number} */ counted) =>
    short([...status.bridges.values()].reduce((sum, samples) => sum + rateNow(samples, counted), 0));
  const figures = [
    ["entities", count(entities)], ["objects", count(world.tracks.size)], ["PDU/s in", total((it) => it.received.pdus)],
    ["PDU/s out", total((it) => it.sent.pdus)], ["lost/s", total((it) => it.lost)],
  ];
  return figures.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
}

function render() {
  const [[word, tone], { entities, entries }] = [STATES[world.state], legend()];
  document.title = status.world ? `${status.world} · simfed` : "simfed";
  byId("connection").className = `pill ${tone}`;
  show(byId("connection"), word);
  show(byId("world-name"), status.world);
  show(byId("totals"), totals(entities));
  show(byId("legend"), entries);
  show(byId("filter-error"), world.filterError);
  const badges = { findings: status.findings, codelets: status.codelets.filter(isFaulty), sites: status.sites?.links.filter(({ state }) => state === "down" || state === "stale") };
  for (const [panel, troubles] of Object.entries(badges)) show(byId(`${panel}-badge`), troubles?.length ? short(troubles.length) : "");
  for (const [panel, content] of Object.entries(PANELS)) if (isOpen(panel)) show(byId(panel), content());
  byId("empty").hidden = entities > 0 || world.state === "connecting";
  if (isOpen("empty")) show(byId("empty"), emptyState());
  byId("inspector").hidden = !inspected;
  if (inspected) show(byId("inspector"), inspection(inspected, isGone));
  frameNewcomers();
}

async function inspect() {
  const id = world.selected;
  const object = id && (await find(`api/objects/${id}`));
  if (id === world.selected) [inspected, isGone] = [object || (inspected?.id === id ? inspected : null), !object];
  render();
}

/** @param {string | null} id */
function select(id) {
  world.selected = id || null;
  if (id) reveal(id);
  return attempt(inspect).then(() => document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" }));
}

async function explain() {
  show(byId("why-answer"), await whyAnswer(inputById("why-entity").value).catch((error) => h("p.problem", {}, cause(error))));
}

/** @param {string} name @param {(object: WorldObject, argument: string) => Promise<unknown>} edit */
function onEdit(name, edit) {
  onAction(name, (argument) => attempt(async () => inspected && edit(inspected, argument).then(inspect)));
}

onAction("select", select);
onAction("fold", (id) => (toggleFold(id), render()));
onAction("follow", (id) => (toggleFollowing(id), render()));
onAction("search", (text) => ((inputById("search").value = text), render()));
onAction("why", (id) => ((inputById("why-entity").value = inspected?.entity?.dis_id ?? id), open("why"), explain()));
onAction("create", () => attempt(() => createObject(inspected, select)));
onAction("edit-codelet", (id) => attempt(() => editCodelet(id)));
onEdit("edit-attribute", editAttribute);
onEdit("add-attribute", addAttribute);
onEdit("add-codelet", (host) => addCodelet(host, select));
onEdit("delete", deleteObject);
onSubmit("why-form", explain);
onSubmit("filter-form", () => (setFilter(inputById("filter").value), render()));
onSubmit("search-form", () => /** @type {HTMLElement | null} */ (document.querySelector("#browser .scroll:not([hidden]) .row"))?.click());
byId("search").addEventListener("input", render);
byId("filter").addEventListener("input", () => inputById("filter").value || (setFilter(""), render()));
for (const tab of document.querySelectorAll("[role=tab]")) tab.addEventListener("click", () => open(tab.getAttribute("aria-controls") ?? ""));
document.addEventListener("keydown", (event) => {
  if (event.target instanceof Element && event.target.closest("input, dialog")) return;
  if (event.key === "Escape") select(null);
  if (event.key === "/") (event.preventDefault(), byId("search").focus());
});

world.onChange = render;
startMap(select);
follow();
for (let round = 0; ; round++) {
  const pause = new Promise((resolve) => setTimeout(resolve, 1000));
  // A gateway whose host has vanished closes no socket, and only the requests show that it is gone.
  await poll(isOpen, round).then(inspect).catch((error) => (error?.name === "TimeoutError" && reconnect(), render()));
  await pause;
}
