import { Command } from "./engine.js";
import { Link } from "./link.js";
import { History, writesUnder } from "./requests.js";

/** @import { Hub, Peer } from "./link.js" */
/** @import { Request } from "./requests.js" */

/** A session's id, as a number or as the 8 bytes that node-zookeeper-client gives. @typedef {bigint | Uint8Array} SessionID */

/** @param {SessionID} id */
export function toSession(id) {
  if (typeof id === "bigint") return BigInt.asIntN(64, id);
  if (id instanceof Uint8Array && id.length === 8) return new DataView(id.buffer, id.byteOffset).getBigInt64(0);
  throw new TypeError("a session id must be a bigint or 8 bytes, since a number would round it");
}

/** The empty list stands for every client. @param {bigint[]} sessions @param {Link} link */
const selects = (sessions, link) => sessions.length === 0 || (link.session !== 0n && sessions.includes(link.session));

/** A server's links, and what is to befall them. It outlives each run of the server. */
export class Network {
  /** @type {Map<number, Link>} */
  links = new Map();
  history = new History();
  /** @type {Set<bigint[]>} */
  #stalls = new Set();
  /** @type {{pathPrefix: string, lost: (write: Request) => void}[]} */
  #losses = [];
  #lastID = 0;
  #recording;

  /** @param {Pick<Hub, "maxFrameBytes" | "command" | "catchUp"> & {recording: boolean}} server */
  constructor({ maxFrameBytes, command, catchUp, recording }) {
    this.maxFrameBytes = maxFrameBytes;
    this.command = command;
    this.catchUp = catchUp;
    this.#recording = recording;
  }

  /** @param {Peer} peer */
  admit(peer) {
    do this.#lastID = (this.#lastID + 1) | 0;
    while (this.links.has(this.#lastID));
    const link = new Link(this.#lastID, peer, this);
    this.links.set(link.id, link);
    this.command(Command.connect, link.id, peer.address);
    return link;
  }

  /** @param {Link} link */
  forget(link) {
    this.links.delete(link.id);
  }

  /** @param {bigint[]} sessions */
  drop(sessions) {
    for (const link of this.links.values()) {
      if (selects(sessions, link)) link.cut();
    }
  }

  /** @param {bigint[]} sessions */
  stall(sessions) {
    this.#stalls.add(sessions);
    return () => {
      this.#stalls.delete(sessions);
      for (const link of this.links.values()) link.carry();
    };
  }

  /** @param {Link} link */
  isStalled(link) {
    return [...this.#stalls].some((sessions) => selects(sessions, link));
  }

  /** @param {Request} request */
  record(request) {
    if (this.#recording) this.history.add(request);
  }

  /** @param {string} pathPrefix @returns {Promise<Request>} */
  loseNextReply(pathPrefix) {
    return new Promise((lost) => this.#losses.push({ pathPrefix, lost }));
  }

  /** @param {Request} write */
  takeLoss(write) {
    const index = this.#losses.findIndex(({ pathPrefix }) => writesUnder(write, pathPrefix));
    if (index >= 0) this.#losses.splice(index, 1)[0].lost(write);
    return index >= 0;
  }
}
