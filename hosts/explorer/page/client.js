// As much of a ZooKeeper client as the playground needs.

import { ByteQueue, Reader, frame } from "../../js/src/jute.js";
import { isPath } from "./format.js";

/** @import { Server } from "../../js/src/server.js" */
/** @import { Field } from "../../js/src/jute.js" */
/** @typedef {{kind: string, path: string}} Watch Its kind is a key of WATCH_KINDS. */

/** The longest that the server grants, so that no pings are needed. */
const TIMEOUT_MS = 24 * 3600 * 1000;
const Op = { create: 1, delete: 2, exists: 3, setData: 5, getChildren: 8, removeWatches: 18, addWatch: 106 };
const WATCH_XID = -1;
const NO_NODE = -101;
const SEQUENTIAL = 2;
/** How each is set, the events that end it, and its number in removeWatches. @type {Record<string, {op: number, argument: Field, endedBy: string[], type: number}>} */
const WATCH_KINDS = {
  "one-time": { op: Op.exists, argument: true, endedBy: ["NodeCreated", "NodeDeleted", "NodeDataChanged"], type: 2 },
  "one-time children": { op: Op.getChildren, argument: true, endedBy: ["NodeDeleted", "NodeChildrenChanged"], type: 1 },
  persistent: { op: Op.addWatch, argument: 0, endedBy: [], type: 4 },
  recursive: { op: Op.addWatch, argument: 1, endedBy: [], type: 5 },
};
const ANY_VERSION = -1;
const OPEN_ACL = [1, 31, "world", "anyone"];
const EVENTS = ["None", "NodeCreated", "NodeDeleted", "NodeDataChanged", "NodeChildrenChanged"];
const ERRORS = new Map([
  [-8, "BadArguments: the node belongs to the server, which keeps it"],
  [NO_NODE, "NoNode: the node, or its parent, does not exist"],
  [-108, "NoChildrenForEphemerals: the parent is ephemeral"],
  [-110, "NodeExists: choose another path, or set its data"],
  [-111, "NotEmpty: delete its children first"],
]);

/** A server does not check the path of a read or a watch. @param {string} path */
function checked(path) {
  if (!isPath(path)) throw new Error("BadArguments: a path starts with a slash, and has no empty part, dot part or control character");
  return path;
}

/** @param {unknown} error */
const isNoNode = (error) => error instanceof Error && error.cause === NO_NODE;

export class Client {
  /** 0 when it has none. */
  session = 0n;
  /** @type {Uint8Array} */
  #password = new Uint8Array(16);
  /** @type {Watch[]} */
  watches = [];
  #onWatch;
  /** Undefined while disconnected. @type {WritableStreamDefaultWriter<Uint8Array> | undefined} */
  #writer;
  /** @type {((reply?: Reader) => void) | undefined} */
  #onReply;

  /** @param {(event: string, path: string) => void} onWatch */
  constructor(onWatch) {
    this.#onWatch = onWatch;
  }

  get connected() {
    return this.#writer !== undefined;
  }

  /** Resumes the session and its watches, or opens a new one if that has ended. @param {Server} server */
  async connect(server) {
    const { readable, writable } = server.connect();
    this.#writer = writable.getWriter();
    void this.#read(readable.getReader(), this.#writer);
    const response = await this.#exchange(0, 0n, TIMEOUT_MS, this.session, this.#password);
    const [, timeout, session, password] = [response.int(), response.int(), response.long(), response.buffer()];
    if (timeout <= 0) {
      this.forgetSession();
      await this.connect(server);
      return;
    }
    [this.session, this.#password] = [session, password];
    for (const watch of this.watches) await this.watch(watch);
  }

  forgetSession() {
    [this.session, this.#writer] = [0n, undefined];
    this.watches = [];
  }

  /** @param {ReadableStreamDefaultReader<Uint8Array>} reader @param {WritableStreamDefaultWriter<Uint8Array>} writer */
  async #read(reader, writer) {
    const input = new ByteQueue();
    let hasSession = false;
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      // A server in the same page sends only whole frames.
      input.push(chunk.value);
      while (input.length > 0) {
        const body = input.take(new Reader(input.take(4)).int());
        const event = new Reader(body);
        if (hasSession && event.int() === WATCH_XID) {
          const [, , type, , path] = [event.long(), event.int(), event.int(), event.int(), event.text()];
          this.watches = this.watches.filter((watch) => watch.path !== path || !WATCH_KINDS[watch.kind].endedBy.includes(EVENTS[type]));
          this.#onWatch(EVENTS[type], path);
        } else {
          hasSession = true;
          this.#onReply?.(new Reader(body));
        }
      }
    }
    if (this.#writer === writer) {
      this.#writer = undefined;
      this.#onReply?.();
    }
  }

  /** Exchanges must not overlap. @param {...Field} fields */
  async #exchange(...fields) {
    /** @type {Reader | undefined} */
    const reply = await new Promise((resolve) => {
      this.#onReply = resolve;
      if (this.#writer) this.#writer.write(frame(...fields)).catch(() => resolve(undefined));
      else resolve(undefined);
    });
    if (!reply) throw new Error("ConnectionLoss: the server closed the connection");
    return reply;
  }

  /** @param {number} op @param {...Field} fields */
  async #request(op, ...fields) {
    const reply = await this.#exchange(1, op, ...fields);
    const [, , code] = [reply.int(), reply.long(), reply.int()];
    if (code !== 0) throw new Error(ERRORS.get(code) ?? `error ${code}`, { cause: code });
    return reply;
  }

  /** Returns the node's path. @param {string} path @param {string} data @param {number} mode */
  async create(path, data, mode) {
    checked(mode & SEQUENTIAL ? `${path}0` : path);
    return (await this.#request(Op.create, path, data, ...OPEN_ACL, mode)).text();
  }

  /** @param {string} path @param {string} data */
  async set(path, data) {
    await this.#request(Op.setData, checked(path), data, ANY_VERSION);
  }

  /** @param {string} path */
  async delete(path) {
    await this.#request(Op.delete, checked(path), ANY_VERSION);
  }

  /** @param {string} path */
  exists(path) {
    return this.#request(Op.exists, checked(path), false).then(() => true, (error) => (isNoNode(error) ? false : Promise.reject(error)));
  }

  /** @param {Watch} watch */
  async watch(watch) {
    const { op, argument } = WATCH_KINDS[watch.kind];
    await this.#request(op, checked(watch.path), argument).catch((error) => {
      if (op !== Op.exists || !isNoNode(error)) throw error; // exists watches for the node's creation too
    });
    this.watches = [...this.#watchesBut(watch), watch];
  }

  /** @param {Watch} watch */
  async unwatch(watch) {
    await this.#request(Op.removeWatches, watch.path, WATCH_KINDS[watch.kind].type);
    this.watches = this.#watchesBut(watch);
  }

  /** @param {Watch} watch */
  #watchesBut({ kind, path }) {
    return this.watches.filter((other) => other.kind !== kind || other.path !== path);
  }
}
