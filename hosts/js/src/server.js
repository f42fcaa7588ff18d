import { Command } from "./engine.js";
import { Loop } from "./loop.js";
import { connectStreams } from "./streams.js";
import { parseRequests, toData, toSession } from "./values.js";

/** @import { HostFiles } from "./instance.js" */
/** @import { Peer } from "./loop.js" */
/** @import { LogRecord, Options } from "./options.js" */
/** @import { Request, SessionID } from "./values.js" */

/**
 * What differs between Node and a browser.
 * @typedef {object} Platform
 * @property {WebAssembly.Module} module
 * @property {(task: () => void) => void} defer runs a task after this turn of the event loop
 * @property {string} [address] where the server listens
 * @property {Directories} [directories]
 */

/**
 * The directories of the host that the module may reach.
 * @typedef {object} Directories
 * @property {{dataDir?: string, dataLogDir?: string, seedDataDirs: string[]}} names as the module is to know them
 * @property {HostFiles} files
 * @property {() => void} lock creates and locks the data directories, if there are any
 * @property {() => void} release closes the files that are open, and unlocks
 */

/** The message that is logged when a running server fails. */
export const STOPPED = "the server has stopped";

/** @param {LogRecord} record */
function showFailures({ level, message, fields }) {
  if (level === "error") console.error(`paddock: ${message}`, fields);
}

/** A standalone ZooKeeper server, and the controls that make it fail when a test says so. Get one from `start`. */
export class Server {
  #platform;
  #options;
  #log;
  /** Set by launch. @type {Loop} */
  #loop = /** @type {never} */ (undefined);
  #running = false;
  #closed = false;
  /** @type {Error | undefined} */
  #failure;
  /** The promises of loseNextReply, by tag. @type {Map<number, {resolve: (write: Request) => void, reject: (error: Error) => void}>} */
  #losses = new Map();
  #lastTag = 0;

  /** @param {Platform} platform @param {Options} options */
  constructor(platform, options) {
    this.#platform = platform;
    this.#options = options;
    this.#log = options.log ?? showFailures;
  }

  /** @template {Server} S @param {S} server */
  static async launch(server) {
    const { files = {}, tree = {} } = server.#options;
    const loop = await server.#newLoop();
    for (const [name, data] of Object.entries(files)) loop.call(Command.seedFile, name, toData(name, data));
    for (const [path, data] of Object.entries(tree)) loop.call(Command.seedNode, path, toData(path, data));
    server.#loop = loop;
    await server.restart();
    return server;
  }

  async #newLoop() {
    const { module, defer, address, directories } = this.#platform;
    const loop = await Loop.create(module, directories?.files, {
      defer,
      log: this.#log,
      lostReply: (tag, request) => {
        this.#losses.get(tag)?.resolve(parseRequests(request));
        this.#losses.delete(tag);
      },
      failed: (error) => {
        if (loop === this.#loop) this.#fail(error); // not one that a restart has replaced
      },
    });
    const { settings, manualClock, recordRequests } = this.#options;
    loop.call(Command.newFixture, JSON.stringify({ settings, manualClock, recordRequests, address, ...directories?.names }));
    return loop;
  }

  /** @param {Error} error */
  #fail(error) {
    if (!this.#running) return;
    this.#failure = error;
    this.#endRun();
    if (this.#loop.trapped) this.#cancelLosses(error);
    this.#log({ level: "error", message: STOPPED, fields: { error: error.message } });
  }

  #endRun() {
    this.#running = false;
    this.#platform.directories?.release();
  }

  /** @param {Error} reason */
  #cancelLosses(reason) {
    for (const { reject } of this.#losses.values()) reject(reason);
    this.#losses.clear();
  }

  /** @protected @param {Peer} peer */
  accept(peer) {
    return this.#loop.connect(peer);
  }

  /** Opens a connection that needs no socket. */
  connect() {
    return connectStreams((peer) => this.accept(peer));
  }

  /** Stops the server permanently. It rejects if the server had failed, as on a full disk. */
  async close() {
    this.#closed = true;
    this.#cancelLosses(new Error("the server was closed before a write matched loseNextReply"));
    this.stop();
    if (this.#failure) throw this.#failure;
  }

  /** Shuts down cleanly. Until `restart`, every connection is closed as it arrives, and no session expires. */
  stop() {
    if (!this.#running) return;
    this.#loop.call(Command.stop);
    this.#endRun();
  }

  /**
   * Stops by a power cut, or on a directory by a kill. Under the default settings no acknowledged write is lost.
   * @param {number} [seed] In memory, 0 loses all that is unsynced, and any other seed loses part of it.
   */
  crash(seed = 0) {
    if (!this.#running) return;
    this.#loop.call(Command.crash, BigInt(seed));
    this.#endRun();
  }

  /** Stops the server if it is running, and starts it on the same files and port. Sessions survive, and their timeouts start again. */
  async restart() {
    // Files on disk outlive a trap, so a new instance can serve them.
    if (this.#loop.trapped && this.#platform.directories?.names.dataDir) {
      const loop = await this.#newLoop();
      if (this.#loop.trapped) this.#loop = loop; // unless another restart was faster
    }
    if (this.#closed) throw new Error("restart after close: use stop for a server that is to come back");
    this.stop();
    try {
      this.#platform.directories?.lock();
      this.#loop.call(Command.start, crypto.getRandomValues(new Uint8Array(32)));
    } catch (error) {
      this.#endRun();
      throw error;
    }
    this.#failure = undefined;
    this.#running = true;
  }

  /**
   * Ends a session as if it had timed out; its ephemerals are gone on return. False if there is no such session.
   * @param {SessionID} id
   */
  expireSession(id) {
    return this.#loop.call(Command.expireSession, toSession(id)).result.bool();
  }

  /**
   * Closes the connections of the given sessions, or all if none is given. The sessions stay open.
   * @param {...SessionID} sessions
   */
  dropConnections(...sessions) {
    this.#loop.call(Command.dropConnections, sessions.length, ...sessions.map(toSession));
  }

  /**
   * Cuts off the given sessions, or all clients if none is given, as a partition would. Their connections, new
   * ones too, stay open and carry nothing. Call the result to resume; what was held back then arrives.
   * @param {...SessionID} sessions
   */
  stall(...sessions) {
    const loop = this.#loop;
    const stall = loop.call(Command.stall, sessions.length, ...sessions.map(toSession)).result.int();
    return () => void loop.call(Command.resume, stall);
  }

  /**
   * Lets the next successful write to the node at path, or below it, take effect, and closes its connection
   * in place of the reply. Resolves to that request. Rejects if the server is closed first.
   * @returns {Promise<Request>}
   */
  loseNextReply(path = "") {
    if (typeof path !== "string") throw new TypeError("loseNextReply takes a path, as a string");
    if (this.#closed) throw new Error("loseNextReply after close: call it before the write");
    this.#lastTag++;
    const tag = this.#lastTag;
    this.#loop.call(Command.loseNextReply, tag, path);
    const lost = new Promise((resolve, reject) => this.#losses.set(tag, { resolve, reject }));
    lost.catch(() => {}); // a test need not wait for it
    return lost;
  }

  /**
   * The requests that have reached the server, oldest first, without handshakes and pings. Only the latest 64 MiB are kept.
   * @returns {Request[]}
   */
  requests() {
    return parseRequests(this.#loop.call(Command.requests).result.text());
  }

  clearRequests() {
    this.#loop.call(Command.clearRequests);
  }

  /** The time by the server's clock. */
  now() {
    return new Date(Number(this.#loop.call(Command.now).result.long()));
  }

  /**
   * Moves a manual clock forward. On return, sessions have expired, and expired TTL nodes and emptied containers are gone.
   * A client that is connected keeps its session, as it would by its pings. One that is stalled or disconnected does not.
   * @param {number} ms
   */
  advance(ms) {
    if (!Number.isSafeInteger(ms)) throw new RangeError(`cannot advance by ${ms}: give whole milliseconds, 0 or more`);
    this.#loop.call(Command.advance, BigInt(ms));
  }

  /** A copy of the in-memory version-2 folder, by file name. ZooKeeper can start on it, and so can `start({files})`. */
  files() {
    return Object.fromEntries(this.#loop.call(Command.exportFiles).files);
  }
}
