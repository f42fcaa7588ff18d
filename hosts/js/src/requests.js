// As much of ZooKeeper's requests as the record of them shows.

/** @import { Reader } from "./jute.js" */

/**
 * A request that reached the server. It has only the fields that its op does.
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

export const Op = {
  create: 1, delete: 2, exists: 3, getData: 4, setData: 5, getACL: 6, setACL: 7, getChildren: 8, sync: 9, ping: 11,
  getChildren2: 12, check: 13, multi: 14, create2: 15, reconfig: 16, checkWatches: 17, removeWatches: 18,
  createContainer: 19, deleteContainer: 20, createTTL: 21, multiRead: 22, auth: 100, setWatches: 101, sasl: 102,
  getEphemerals: 103, getAllChildrenNumber: 104, setWatches2: 105, addWatch: 106, whoAmI: 107, closeSession: -11, error: -1,
};
export const PING_XID = -2;

const OP_NAMES = new Map(Object.entries(Op).map(([name, op]) => [op, name]));
const WRITES = ["create", "create2", "createContainer", "createTTL", "delete", "setData", "setACL"];
const MAX_HISTORY_BYTES = 64 << 20;
const REQUEST_BYTES = 128; // about what one costs, beyond its text

/**
 * Keeps only the opcode of a body that is malformed or names no path, so no credentials are recorded.
 * @param {Reader} body
 * @param {number} op
 * @param {bigint} session
 * @returns {Request}
 */
export function decodeRequest(body, op, session) {
  const request = { session, op: OP_NAMES.get(op) ?? String(op) };
  try {
    if (op !== Op.multi && op !== Op.multiRead) return { ...request, ...decodeFields(body, op) };
    const items = [];
    for (let item = readMultiHeader(body); !item.done; item = readMultiHeader(body)) {
      items.push({ session, op: OP_NAMES.get(item.op) ?? String(item.op), ...decodeFields(body, item.op) });
    }
    return { ...request, items };
  } catch (error) {
    if (error instanceof RangeError) return request;
    throw error;
  }
}

/** @param {Reader} body */
export const readMultiHeader = (body) => ({ op: body.int(), done: body.bool(), error: body.int() });

/** @param {Reader} body @param {number} op @returns {Partial<Request>} */
function decodeFields(body, op) {
  switch (op) {
    case Op.create: case Op.create2: case Op.createContainer: case Op.createTTL: {
      const fields = { path: body.text(), data: body.text() };
      skipACLs(body);
      const mode = body.int();
      if (op === Op.createTTL) body.long();
      return { ...fields, ephemeral: [1, 3].includes(mode), sequential: [2, 3, 6].includes(mode) };
    }
    case Op.delete: case Op.check:
      return { path: body.text(), version: body.int() };
    case Op.setData:
      return { path: body.text(), data: body.text(), version: body.int() };
    case Op.setACL: {
      const path = body.text();
      skipACLs(body);
      return { path, version: body.int() };
    }
    case Op.exists: case Op.getData: case Op.getChildren: case Op.getChildren2:
      return { path: body.text(), watch: body.bool() };
    case Op.getACL: case Op.sync: case Op.getEphemerals: case Op.getAllChildrenNumber:
    case Op.addWatch: case Op.checkWatches: case Op.removeWatches:
      return { path: body.text() };
    default:
      return {};
  }
}

/** @param {Reader} body */
function skipACLs(body) {
  for (let left = body.int(); left > 0; left--) {
    body.int();
    body.buffer();
    body.buffer();
  }
}

/** @param {Request} request @param {string} pathPrefix @returns {boolean} */
export function writesUnder({ op, path = "", items = [] }, pathPrefix) {
  return WRITES.includes(op) ? path.startsWith(pathPrefix) : items.some((item) => writesUnder(item, pathPrefix));
}

/** @param {Request} request @returns {number} */
const sizeOf = ({ path = "", data = "", items = [] }) =>
  items.reduce((total, item) => total + sizeOf(item), REQUEST_BYTES + path.length + data.length);

/** The latest requests. */
export class History {
  /** @type {Map<number, Request>} */
  #requests = new Map();
  #oldest = 0;
  #bytes = 0;

  /** @param {Request} request */
  add(request) {
    this.#requests.set(this.#oldest + this.#requests.size, request);
    for (this.#bytes += sizeOf(request); this.#bytes > MAX_HISTORY_BYTES; this.#requests.delete(this.#oldest++)) {
      this.#bytes -= sizeOf(/** @type {Request} */ (this.#requests.get(this.#oldest)));
    }
  }

  list() {
    return [...this.#requests.values()];
  }
}
