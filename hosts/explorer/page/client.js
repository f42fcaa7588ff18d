// As much of a ZooKeeper client as the playground needs.

import { ByteQueue, Reader, frame } from "../../js/src/jute.js";

/** @import { Server } from "../../js/src/server.js" */
/** @import { Field } from "../../js/src/jute.js" */

/** The longest that the server grants, so that no pings are needed. */
const TIMEOUT_MS = 24 * 3600 * 1000;
const Op = { create: 1, delete: 2, setData: 5, addWatch: 106 };
const WATCH_XID = -1;
const PERSISTENT_RECURSIVE = 1;
const ANY_VERSION = -1;
const OPEN_ACL = [1, 31, "world", "anyone"];
const EVENTS = ["None", "NodeCreated", "NodeDeleted", "NodeDataChanged", "NodeChildrenChanged"];
const ERRORS = new Map([
  [-8, "BadArguments: a path starts with a slash, and has no empty part"],
  [-101, "NoNode: the node, or its parent, does not exist"],
  [-108, "NoChildrenForEphemerals: the parent is ephemeral"],
  [-110, "NodeExists: choose another path, or set its data"],
  [-111, "NotEmpty: delete its children first"],
]);

export class Client {
  /** 0 when it has none. */
  session = 0n;
  /** @type {Uint8Array} */
  #password = new Uint8Array(16);
  /** @type {Set<string>} */
  #watches = new Set();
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
    for (const path of this.#watches) await this.watch(path);
  }

  forgetSession() {
    [this.session, this.#writer] = [0n, undefined];
    this.#watches.clear();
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
    if (code !== 0) throw new Error(ERRORS.get(code) ?? `error ${code}`);
    return reply;
  }

  /** Returns the node's path. @param {string} path @param {string} data @param {number} mode */
  async create(path, data, mode) {
    return (await this.#request(Op.create, path, data, ...OPEN_ACL, mode)).text();
  }

  /** @param {string} path @param {string} data */
  async set(path, data) {
    await this.#request(Op.setData, path, data, ANY_VERSION);
  }

  /** @param {string} path */
  async delete(path) {
    await this.#request(Op.delete, path, ANY_VERSION);
  }

  /** @param {string} path */
  async watch(path) {
    await this.#request(Op.addWatch, path, PERSISTENT_RECURSIVE);
    this.#watches.add(path);
  }
}
