// The controls' arguments and results, between JavaScript's types and the module's.

/** A session's id, as a number or as the 8 bytes that node-zookeeper-client gives. @typedef {bigint | Uint8Array} SessionID */

/**
 * A request that reached the server. It has only the fields that its op has.
 * @typedef {object} Request
 * @property {bigint} session
 * @property {string} op ZooKeeper's name for the opcode, such as "create", "getData" or "multi".
 * @property {string} [path]
 * @property {string} [data]
 * @property {number} [version]
 * @property {boolean} [watch]
 * @property {boolean} [ephemeral]
 * @property {boolean} [sequential]
 * @property {Request[]} [items] The steps of a multi or multiRead.
 */

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {SessionID} id */
export function toSession(id) {
  if (typeof id === "bigint") return BigInt.asIntN(64, id);
  if (id instanceof Uint8Array && id.length === 8) return new DataView(id.buffer, id.byteOffset).getBigInt64(0);
  throw new TypeError("a session id must be a bigint or 8 bytes, since a number would round it");
}

/** @param {string} what @param {unknown} data */
export function toData(what, data) {
  if (typeof data === "string" || data instanceof Uint8Array) return data;
  throw new TypeError(`cannot seed ${JSON.stringify(what)}: its data must be a string or a Uint8Array`);
}

/** Reads one request, or a list of them. @param {string} text */
export function parseRequests(text) {
  return JSON.parse(text, (key, value) => {
    if (key === "session") return BigInt(value);
    return key === "data" ? decoder.decode(fromBase64(value)) : value;
  });
}

/** @param {string} text */
function fromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, i) => characters.charCodeAt(i));
}
