// Creating, changing and deleting objects and codelets.

import { get, request, write } from "./api.js";
import { ask, checkbox, choice, code, field } from "./dialog.js";
import { h } from "./dom.js";
import { cause, parseExactly } from "./format.js";
import { isFaulty } from "./panels.js";
import { ownerName, status } from "./status.js";
import { labelOf } from "./world.js";

const FIRST_SCRIPT = `every(1, function()
\tstate.seconds = (state.seconds or 0) + 1
\tprint("running for", state.seconds)
end)
`;
const FIRST_FIELDS = { entity: { type: "1.2.225.1", marking: "NEW", force: 1, latitude: 36.6, longitude: -121.9, height: 1000 } };

/** @param {string} what @param {string} text */
function parse(what, text) {
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Error(`${what} is not JSON: ${cause(error)}`);
  }
}

/** @param {unknown} value */
function pretty(value) {
  return JSON.stringify(value, null, 2);
}

/** @param {string} name @returns {Promise<ClassDetails>} */
function classNamed(name) {
  return get(`api/classes/${encodeURIComponent(name)}`);
}

/** @param {string} id @param {Record<string, unknown>} attributes @param {boolean} acquire */
function change(id, attributes, acquire) {
  return write("PATCH", `api/objects/${id}?acquire=${acquire}`, { attributes });
}

/** @param {WorldObject} object @param {string} name */
export function editAttribute(object, name) {
  const text = pretty(object.attributes?.[name]);
  const fields = [
    field(`Value, as JSON. ${ownerName(object.owners?.[name] ?? object.owner)} owns it.`, code("value", Math.min(18, text.split("\n").length + 1), text)),
    checkbox("acquire", "Take it over, in place of asking its owner to make the change"),
  ];
  return ask({ title: `${name} of ${labelOf(object)}`, verb: "Save" }, fields, (given) =>
    change(object.id, { [name]: parse("The value", given("value")) }, Boolean(given("acquire"))));
}

/** Gives a value to an attribute that has none, which may be of one of simfed's own sets. @param {WorldObject} object */
export async function addAttribute(object) {
  const carried = [object.class, ...(object.sets ?? [])];
  const classes = await Promise.all([...carried, "Node", "Model"].map(classNamed));
  const all = classes.flatMap(({ name, attributes }, index) => attributes.map((it) => ({ ...it, set: index < carried.length ? [] : [name] })));
  const unset = new Map(all.filter((it) => it.type !== "HLAtoken" && !(it.name in (object.attributes ?? {}))).reverse().map((it) => [it.name, it]));
  const [names, value] = [/** @type {HTMLSelectElement} */ (choice("name", [...unset.keys()].sort())), code("value", 8, "")];
  (names.onchange = () => (value.value = pretty(unset.get(names.value)?.default) ?? ""))();
  return ask({ title: `Add an attribute to ${labelOf(object)}`, verb: "Add" }, [field("Attribute", names), field("Value, as JSON", value)], (given) => {
    const attributes = { [given("name")]: parse("The value", given("value")) };
    return write("PATCH", `api/objects/${object.id}`, { sets: unset.get(given("name"))?.set, attributes });
  });
}

/** @param {WorldObject | null} selected which may be its parent @param {(id: string) => void} select */
export async function createObject(selected, select) {
  /** @type {{ classes: { name: string, kind: string }[] }} */
  const { classes } = await get("api/classes");
  const names = classes.filter(({ kind, name }) => kind === "object" && name.includes(".")).map(({ name }) => name.replace("HLAobjectRoot.", ""));
  const chosen = /** @type {HTMLSelectElement} */ (choice("class", names.sort(), names.find((name) => name.endsWith(".Aircraft"))));
  const more = code("fields", 11, pretty(FIRST_FIELDS));
  const example = () => pretty(chosen.value.startsWith("BaseEntity.PhysicalEntity") ? FIRST_FIELDS : { attributes: {} });
  chosen.onchange = () => more.value === more.defaultValue && (more.defaultValue = example());
  const fields = [
    field("Class", chosen), field("Name, if any", h("input", { name: "name", autocomplete: "off" })), field("Further fields, as JSON", more),
    checkbox("persistent", "Persistent: it is stored, and outlives this gateway"), selected && checkbox("child", `A child of ${labelOf(selected)}`),
  ];
  return ask({ title: "New object", verb: "Create" }, fields, async (given) => {
    const object = { class: given("class"), name: given("name") || undefined, persistent: Boolean(given("persistent")) };
    const parent = given("child") ? selected?.id : undefined;
    select((await write("POST", "api/objects", { ...object, parent, ...parse("The text", given("fields")) })).id);
  });
}

/** @param {WorldObject} object */
export function deleteObject(object) {
  const words = h("p.dim", {}, `Its owner, ${ownerName(object.owner)}, is asked to give it up. This cannot be undone.`);
  return ask({ title: `Delete ${labelOf(object)}?`, verb: "Delete" }, [words], () => request(`api/objects/${object.id}`, { method: "DELETE" }));
}

/** @param {string} source @param {Record<string, unknown>} values */
function codeletFields(source, { RunsOn = "Owner", Arguments = "" }) {
  return [
    field("Script, in Luau", code("source", 20, source)),
    h("div.halves", {},
      field("Arguments, as JSON", h("input", { name: "arguments", value: String(Arguments) || "{}", autocomplete: "off" })),
      field("Runs on", choice("runs-on", ["Owner", "Others", "Everywhere"], String(RunsOn)))),
  ];
}

/** Stores the source as a resource, and gives the attributes that name it. @param {(name: string) => string} given */
async function codeletAttributes(given) {
  parse("The text of the arguments", given("arguments"));
  const { id } = await (await request("api/resources", { method: "POST", body: given("source") })).json();
  return { Script: id, Arguments: given("arguments"), RunsOn: given("runs-on") };
}

/** @param {WorldObject} host @param {(id: string) => void} select */
export function addCodelet(host, select) {
  const fields = [field("Name, if any", h("input", { name: "name", autocomplete: "off" })), ...codeletFields(FIRST_SCRIPT, {})];
  return ask({ title: `New codelet on ${labelOf(host)}`, verb: "Run", wide: true }, fields, async (given) => {
    const codelet = { class: "Codelet", name: given("name") || undefined, parent: host.id, exercise: host.exercise };
    select((await write("POST", "api/objects", { ...codelet, attributes: await codeletAttributes(given) })).id);
  });
}

/** @param {string} id */
export async function editCodelet(id) {
  /** @type {WorldObject} */
  const codelet = await get(`api/objects/${id}`);
  const values = codelet.attributes ?? {};
  const source = values.Script ? await (await request(`api/resources/${values.Script}`)).text() : "";
  const fault = values.Fault || status.codelets.find((it) => it.id === id && isFaulty(it))?.reason;
  const fields = [Boolean(fault) && h("p.problem", {}, String(fault)), ...codeletFields(source, values)];
  return ask({ title: `Codelet ${labelOf(codelet)}`, verb: "Save and run", wide: true }, fields, async (given) => {
    const attributes = await codeletAttributes(given);
    const isSame = Object.entries(attributes).every(([name, value]) => values[name] === value);
    // Emptying the fault starts a stopped codelet again.
    return change(id, isSame && values.Fault ? { Fault: "" } : attributes, false);
  });
}

/** Runs an edit, and says so if it cannot even begin. @param {() => Promise<unknown>} edit */
export async function attempt(edit) {
  try {
    await edit();
  } catch (error) {
    await ask({ title: "That did not work", verb: "Close", required: true }, [h("p.problem", {}, cause(error))], async () => {});
  }
}
