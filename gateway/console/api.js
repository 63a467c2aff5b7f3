// Requests to the gateway, and the token that it may ask for.

import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { parseExactly } from "./format.js";

/** Longer than an owner has to answer a request. */
const PATIENCE_MS = 20_000;

/** It is kept for this tab only. */
let token = sessionStorage.getItem("token") ?? "";
/** @type {Promise<void> | null} */
let asking = null;

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {string} secret @param {RequestInit} [options] */
function send(path, secret, options) {
  /** @type {Record<string, string>} */
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  return fetch(path, { ...options, headers, cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
}

function askForToken() {
  const input = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const fields = [h("p.dim", {}, "It is the one that token_file or token_env gives in the [http] table."), field("Token", input)];
  return ask({ title: "This gateway needs its token", verb: "Connect", required: true }, fields, async (given) => {
    const offered = given("token").trim();
    if ((await send("api/bridges", offered)).status === 401) throw new Error("The gateway does not accept this token.");
    sessionStorage.setItem("token", (token = offered));
  });
}

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options) {
  for (;;) {
    const offered = token;
    const response = await send(path, offered, options);
    if (response.ok) return response;
    if (response.status !== 401) {
      const refusal = await response.json().catch(() => ({ error: response.statusText }));
      throw new Refusal(response.status, refusal.error);
    }
    if (offered === token) await (asking ??= askForToken().finally(() => (asking = null)));
  }
}

/** @param {string} path @returns {Promise<any>} */
export async function get(path) {
  return parseExactly(await (await request(path)).text());
}

/** The same, or null if the gateway has no such thing. @param {string} path */
export function find(path) {
  return get(path).catch((error) => (error instanceof Refusal && error.status === 404 ? null : Promise.reject(error)));
}

/** @param {"POST" | "PATCH"} method @param {string} path @param {unknown} body @returns {Promise<WorldObject>} */
export async function write(method, path, body) {
  return (await request(path, { method, body: JSON.stringify(body) })).json();
}

/** A browser cannot add a header to a WebSocket's request, so the token goes as a subprotocol. */
export function openSocket() {
  const url = new URL("ws?name=console", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...new TextEncoder().encode(token)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return new WebSocket(url, token ? ["simfed", `bearer.${hex}`] : ["simfed"]);
}
