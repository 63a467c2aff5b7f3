// Forms that open over the page.

import { h } from "./dom.js";
import { cause } from "./format.js";

/**
 * Opens a form. It closes once `submit` has succeeded, and otherwise shows why that failed.
 * @param {{ title: string, verb: string, wide?: boolean, required?: boolean }} options
 * @param {import("./dom.js").Child[]} fields
 * @param {(field: (name: string) => string) => Promise<unknown>} submit
 * @returns {Promise<void>} settled when it has closed
 */
export function ask({ title, verb, wide, required }, fields, submit) {
  const [problem, confirm] = [h("p.problem", { role: "alert" }), h("button.primary", {}, verb)];
  const cancel = h("button", { type: "button" }, "Cancel");
  const form = /** @type {HTMLFormElement} */ (
    h("form", {}, h("h2", {}, title), fields, problem, h("footer", {}, !required && cancel, confirm))
  );
  const dialog = /** @type {HTMLDialogElement} */ (h(wide ? "dialog.wide" : "dialog", { "aria-label": title }, form));
  cancel.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const values = new FormData(form);
    confirm.toggleAttribute("disabled", true);
    try {
      await submit((name) => String(values.get(name) ?? "").replaceAll("\r\n", "\n"));
      dialog.close();
    } catch (error) {
      problem.textContent = cause(error);
    }
    confirm.toggleAttribute("disabled", false);
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}

/** @param {string} caption @param {Element} control */
export function field(caption, control) {
  return h("label", {}, h("span", {}, caption), control);
}

/** @param {string} name @param {string} caption */
export function checkbox(name, caption) {
  return h("label.check", {}, h("input", { type: "checkbox", name }), caption);
}

/** @param {string} name @param {string[]} options @param {string} [chosen] */
export function choice(name, options, chosen) {
  return h("select", { name }, options.map((option) => h("option", { selected: option === chosen }, option)));
}

/** @param {string} name @param {number} rows @param {string} text */
export function code(name, rows, text) {
  return /** @type {HTMLTextAreaElement} */ (h("textarea", { name, rows, spellcheck: "false", wrap: "off" }, text));
}
