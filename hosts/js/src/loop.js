import { Command, Engine } from "./engine.js";
import { Instance } from "./instance.js";

/** @import { Send } from "./engine.js" */
/** @import { HostFiles } from "./instance.js" */
/** @import { Field } from "./jute.js" */
/** @import { LogRecord } from "./options.js" */

/**
 * The way to a client.
 * @typedef {object} Peer
 * @property {string} address its address:port
 * @property {(data: Uint8Array, sent: () => void) => void} write
 * @property {(paused: boolean) => void} setPaused
 * @property {() => void} end closes once all is sent
 * @property {() => void} destroy closes at once
 */

/**
 * What a peer calls.
 * @typedef {object} Input
 * @property {(data: Uint8Array) => void} receive
 * @property {() => void} endInput the client will send no more, but may still read
 * @property {() => void} closed the peer is gone, with all its unsent bytes
 */

/**
 * @typedef {object} LoopOptions
 * @property {(task: () => void) => void} defer runs a task after this turn of the event loop
 * @property {(record: LogRecord) => void} log
 * @property {(tag: number, request: string) => void} lostReply
 * @property {(error: Error) => void} failed called after each call, while the module reports a failure or has trapped
 */

/** Moves bytes between clients and one instance's fixture. What arrives in one turn of the event loop shares one sync. */
export class Loop {
  #engine;
  #options;
  /** @type {Map<number, Peer>} */
  #peers = new Map();
  #lastConn = 0;
  #stepDeferred = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Instance} instance @param {LoopOptions} options */
  constructor(instance, options) {
    this.#options = options;
    this.#engine = new Engine(instance, {
      log: options.log,
      lostReply: options.lostReply,
      send: (send) => this.#send(send),
      status: (failure, waitMs) => {
        this.#stepAfter(waitMs);
        if (failure) options.failed(new Error(failure));
      },
    });
  }

  /** @param {WebAssembly.Module} module @param {HostFiles | undefined} files @param {LoopOptions} options */
  static async create(module, files, options) {
    return new Loop(await Instance.create(module, files), options);
  }

  get trapped() {
    return this.#engine.trapped;
  }

  /** Sends a command at once, after all that has arrived. @param {number} command @param {...Field} fields */
  call(command, ...fields) {
    this.#addClock();
    try {
      return this.#engine.call(command, ...fields);
    } catch (error) {
      if (this.trapped) this.#abandon(/** @type {Error} */ (error));
      throw error;
    }
  }

  /** @param {Peer} peer @returns {Input} */
  connect(peer) {
    do this.#lastConn = (this.#lastConn + 1) | 0;
    while (this.#peers.has(this.#lastConn));
    const conn = this.#lastConn;
    this.#peers.set(conn, peer);
    this.#queue(Command.connect, conn, peer.address);
    return {
      receive: (data) => this.#queue(Command.receive, conn, data),
      endInput: () => this.#queue(Command.disconnect, conn),
      closed: () => {
        this.#queue(Command.disconnect, conn);
        this.#peers.delete(conn);
      },
    };
  }

  /** @param {number} command @param {number} conn @param {...Field} fields */
  #queue(command, conn, ...fields) {
    if (!this.#peers.has(conn)) return;
    if (!this.#stepDeferred) this.#addClock();
    this.#engine.add(command, conn, ...fields);
    this.#deferStep();
  }

  #addClock() {
    this.#engine.add(Command.clock, BigInt(Date.now()), BigInt(Math.floor(performance.now())));
  }

  /** @param {Send} send */
  #send({ conn, close, paused, data, discard }) {
    const peer = this.#peers.get(conn);
    if (!peer) return;
    if (data.length > 0) peer.write(data, () => this.#queue(Command.sent, conn, data.length));
    peer.setPaused(paused);
    if (discard) peer.destroy();
    else if (close) peer.end();
  }

  /** @param {number} waitMs -1 if only input can make work */
  #stepAfter(waitMs) {
    clearTimeout(this.#timer);
    if (waitMs === 0) this.#deferStep();
    if (waitMs > 0) this.#timer = setTimeout(() => this.#step(), waitMs);
  }

  #deferStep() {
    if (this.#stepDeferred) return;
    this.#stepDeferred = true;
    this.#options.defer(() => {
      this.#stepDeferred = false;
      this.#step();
    });
  }

  #step() {
    try {
      this.call(Command.drain); // so that reads do not wait for the sync
      this.call(Command.step);
    } catch (error) {
      if (!this.trapped) throw error; // call has reported a trap
    }
  }

  /** An instance that has trapped cannot name its connections. @param {Error} trap */
  #abandon(trap) {
    clearTimeout(this.#timer);
    for (const peer of this.#peers.values()) peer.destroy();
    this.#peers.clear();
    this.#options.failed(trap);
  }
}
