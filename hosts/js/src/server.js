import { Command, Engine } from "./engine.js";
import { Network, toSession } from "./network.js";
import { TICK_MS, chooseSettings } from "./options.js";
import { History } from "./requests.js";
import { Clock, Run } from "./run.js";
import { plant } from "./seed.js";
import { connectStreams } from "./streams.js";

/** @import { Peer } from "./link.js" */
/** @import { SessionID } from "./network.js" */
/** @import { LogRecord, Options } from "./options.js" */
/** @import { Storage } from "./storage.js" */

/** The message that is logged when a running server fails. */
export const STOPPED = "the server has stopped";
const DEFAULT_MAX_FRAME_BYTES = 0xfffff;
// An advance takes several steps, since each can make work for the next: an expiry empties a container, and that its parent.
const MAX_ADVANCE_STEPS = 100;

/** @param {LogRecord} record */
function showFailures({ level, message, fields }) {
  if (level === "error") console.error(`paddock: ${message}`, fields);
}

/** A standalone ZooKeeper server, and the controls that make it misbehave on cue. Get one from `start`. */
export class Server {
  #storage;
  #settings;
  #log;
  #defer;
  #clock;
  #network;
  /** Undefined while the server is down. @type {Run | undefined} */
  #run;
  /** Counts the stops, so that a start can tell that one overtook it. */
  #stops = 0;
  #starting = Promise.resolve();
  #closed = false;
  /** @type {Error | undefined} */
  #failure;

  /**
   * @param {Storage} storage
   * @param {Options} options
   * @param {(task: () => void) => void} defer
   */
  constructor(storage, options, defer) {
    this.#storage = storage;
    this.#settings = { ...chooseSettings(options, storage.inMemory), ...storage.dirs };
    this.#log = options.log ?? showFailures;
    this.#defer = defer;
    this.#clock = new Clock(options.manualClock ?? false);
    this.#network = new Network({
      maxFrameBytes: Number(options.settings?.["jute.maxbuffer"] ?? DEFAULT_MAX_FRAME_BYTES),
      recording: options.recordRequests ?? true,
      command: (command, ...fields) => this.#run?.command(command, ...fields),
      catchUp: () => this.#run?.step(),
    });
  }

  /**
   * @template {Server} S
   * @param {S} server
   * @param {Options["tree"]} tree
   */
  static async launch(server, tree) {
    if (tree) await server.#plant(tree);
    await server.restart();
    return server;
  }

  /** @param {NonNullable<Options["tree"]>} tree */
  async #plant(tree) {
    const engine = new Engine(await this.#storage.acquire(), this.#log);
    try {
      engine.open({ ...this.#settings, skipACL: true }, this.#storage.inMemory);
      this.#clock.tell(engine);
      plant(engine, tree);
      engine.ask(Command.close);
    } finally {
      this.#storage.release();
    }
  }

  /** @param {number} stops */
  async #start(stops) {
    const engine = new Engine(await this.#storage.acquire(), this.#log);
    if (stops !== this.#stops) return this.#storage.release();
    try {
      engine.open(this.#settings, this.#storage.inMemory);
    } catch (error) {
      this.#storage.release();
      throw error;
    }
    engine.onSend = (send) => this.#network.links.get(send.conn)?.deliver(send);
    this.#failure = undefined;
    this.#run = new Run(engine, this.#clock, this.#defer, (error) => {
      this.#failure = error;
      this.crash();
      this.#log({ level: "error", message: STOPPED, fields: { error: error.message } });
    });
    this.#run.tick();
    if (this.#failure) throw this.#failure;
  }

  /** @protected @param {Peer} peer */
  admit(peer) {
    const link = this.#network.admit(peer);
    if (!this.#run) link.cut();
    return link;
  }

  /** Opens a connection that needs no socket. */
  connect() {
    return connectStreams((peer) => this.admit(peer));
  }

  /** Stops the server for good. It rejects if the server had failed, as on a full disk. */
  async close() {
    this.#closed = true;
    this.stop();
    await this.#starting;
    if (this.#failure) throw this.#failure;
  }

  /** Shuts down cleanly. Until `restart`, every connection is closed as it arrives, and no session expires. */
  stop() {
    this.#run?.close();
    this.#endRun();
  }

  /**
   * Stops by a power cut, or on a directory by a kill. Under the default settings no acknowledged write is lost.
   * @param {number} [seed] In memory, 0 loses all that is unsynced, and any other seed tears it.
   */
  crash(seed = 0) {
    this.#endRun(BigInt(seed));
  }

  /** @param {bigint} [crashSeed] */
  #endRun(crashSeed) {
    const run = this.#run;
    this.#stops++;
    this.#run = undefined;
    run?.abandon();
    this.#network.drop([]);
    if (run) this.#storage.release(crashSeed);
  }

  /** Stops the server if it is running, and starts it on the same files and port. Sessions survive, each with its whole timeout ahead. */
  async restart() {
    if (this.#closed) throw new Error("restart after close: use stop for a server that is to come back");
    this.stop();
    const stops = this.#stops;
    const started = this.#starting.then(() => this.#start(stops));
    this.#starting = started.catch(() => {}); // the caller hears of it
    await started;
  }

  /**
   * Ends a session as if it had timed out; its ephemerals are gone on return. False if there is no such session.
   * @param {SessionID} id
   */
  expireSession(id) {
    return this.#run?.expireSession(toSession(id)) ?? false;
  }

  /**
   * Closes the connections of the given sessions, or all if none is given. The sessions live on.
   * @param {...SessionID} sessions
   */
  dropConnections(...sessions) {
    this.#network.drop(sessions.map(toSession));
  }

  /**
   * Cuts the given sessions off, or all clients if none is given, as a partition would. Their connections, new
   * ones too, stay open and carry nothing. Call the result to resume; what was held back then arrives.
   * @param {...SessionID} sessions
   */
  stall(...sessions) {
    return this.#network.stall(sessions.map(toSession));
  }

  /**
   * Lets the next successful write to a path that starts with pathPrefix take effect,
   * and drops its connection in place of the reply. Resolves to that request.
   */
  loseNextReply(pathPrefix = "") {
    return this.#network.loseNextReply(pathPrefix);
  }

  /** The requests that have reached the server, oldest first, without handshakes and pings. Only the latest 64 MiB are kept. */
  requests() {
    return this.#network.history.list();
  }

  clearRequests() {
    this.#network.history = new History();
  }

  /** The time by the server's clock. */
  now() {
    return new Date(this.#clock.wallMs);
  }

  /**
   * Moves a manual clock on. On return, sessions have expired, and lapsed TTL nodes and emptied containers are gone.
   * A client that is connected keeps its session, as its pings would have seen to. One that is stalled or gone does not.
   * @param {number} ms
   */
  advance(ms) {
    if (!this.#clock.manual) throw new Error("advance needs a server started with manualClock: true");
    if (!Number.isSafeInteger(ms) || ms < 0) throw new RangeError(`cannot advance by ${ms}: give whole milliseconds, 0 or more`);
    const step = Math.max(TICK_MS, Math.ceil(ms / MAX_ADVANCE_STEPS));
    this.#run?.settle();
    for (let left = ms; left > 0; left -= step) {
      this.#clock.manualMs += Math.min(left, step);
      this.#run?.settle(); // which tells the engine the time, before the pings
      for (const link of this.#network.links.values()) link.ping();
      this.#run?.tick();
      this.#run?.settle();
    }
  }

  /** A copy of the in-memory version-2 folder, by file name. ZooKeeper can start on it, and so can `start({files})`. */
  files() {
    this.#run?.settle();
    return this.#storage.files();
  }
}
