// Building the page. Whatever comes from the network goes in as a text node, and never as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

const SVG_TAGS = new Set(["svg", "path", "line", "text"]);

/**
 * An element, from its tag and classes, as in `span.pill.good`.
 * @param {string} selector @param {Attributes} [attributes] @param {(Child | Child[])[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" ").trim());
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Gives an element these children, changing only what differs, so that focus, selection and a click under way survive.
 * @param {Element} element @param {(Child | Child[])[]} children
 */
export function show(element, ...children) {
  patch(element, h("div", {}, ...children));
}

/** @param {Element} shown @param {Element} wanted */
function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old instanceof Element && child instanceof Element) {
      for (const name of old.getAttributeNames()) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, child);
    } else if (old.nodeValue !== child.nodeValue) old.nodeValue = child.nodeValue;
  });
}

/** @type {Map<string, (argument: string) => unknown>} */
const actions = new Map();

/**
 * Handles clicks on any element with `data-action`, and passes on its `data-argument`.
 * @param {string} name @param {(argument: string) => unknown} handler
 */
export function onAction(name, handler) {
  actions.set(name, handler);
}

/** @param {string} name @param {string} [argument] */
export function action(name, argument) {
  return { type: "button", "data-action": name, "data-argument": argument };
}

document.addEventListener("click", ({ target }) => {
  const source = target instanceof Element ? target.closest("[data-action]") : null;
  actions.get(source?.getAttribute("data-action") ?? "")?.(source?.getAttribute("data-argument") ?? "");
});

/** @param {string} id @param {() => unknown} handler */
export function onSubmit(id, handler) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handler();
  });
}

const MOST_ROWS = 300;

/**
 * A heading that starts with `#` is of a column of numbers.
 * @template Row
 * @param {string[]} headings @param {Row[]} rows @param {(row: Row) => (Child | Child[])[]} cells
 */
export function table(headings, rows, cells) {
  const kinds = headings.map((heading) => (heading.startsWith("#") ? ".number" : ""));
  const line = (/** @type {Row} */ row) => h("tr", {}, cells(row).map((cell, index) => h(`td${kinds[index]}`, {}, cell)));
  return h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading, index) => h(`th${kinds[index]}`, {}, heading.replace("#", ""))))),
    h("tbody", {}, rows.slice(0, MOST_ROWS).map(line)),
    rows.length > MOST_ROWS && h("caption", {}, `The first ${MOST_ROWS} of ${rows.length}`));
}

/** @param {string} text @param {"good" | "warning" | "bad" | ""} [tone] */
export function pill(text, tone = "") {
  return h(`span.pill.${tone}`, {}, text);
}

/** What a panel says when it has nothing to list. @param {(Child | Child[])[]} words */
export function hint(...words) {
  return h("p.hint", {}, ...words);
}
