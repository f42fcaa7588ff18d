// The calls that paddock explore answers itself, for a directory or a server.

import { parseExactly } from "./format.js";

/** @import { Source } from "./panes.js" */

/** A write that was refused because the node is no longer as the page showed it. */
export class Conflict extends Error {}

/** A bigint is sent as a string, since JSON.stringify refuses it. @param {string} name @param {object} query */
async function post(name, query) {
  const body = JSON.stringify(query, (_, value) => (typeof value === "bigint" ? String(value) : value));
  const response = await fetch(`api/${name}`, { method: "POST", body }).catch(() => {
    throw new Error("paddock explore does not answer: start it again, and open the address that it prints");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** @param {string} name @param {object} [query] @param {(json: string) => any} [parse] */
export async function call(name, query = {}, parse = parseExactly) {
  const { result, error, conflict } = parse(await post(name, query));
  if (error) throw conflict ? new Conflict(error) : new Error(error);
  return result;
}

/** @type {Source} */
export const hostDirectory = {
  tree: (zxid, search, expanded) => call("tree", { zxid, search, expanded }, JSON.parse),
  node: (zxid, path) => call("node", { zxid, path }),
  history: (from, to, path, limit) => call("history", { from, to, path, limit }),
  zxidAt: (ms) => call("zxidAt", { ms }),
};
