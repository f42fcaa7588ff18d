import { Command } from "./engine.js";
import { ByteQueue, Reader, frame } from "./jute.js";
import { Op, PING_XID, decodeRequest, readMultiHeader, writesUnder } from "./requests.js";

/** @import { Send } from "./engine.js" */
/** @import { Field } from "./jute.js" */
/** @import { Request } from "./requests.js" */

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
 * What a link needs of its server.
 * @typedef {object} Hub
 * @property {number} maxFrameBytes
 * @property {(command: number, ...fields: Field[]) => void} command
 * @property {() => void} catchUp has the engine act on the commands so far, without waiting for the event loop
 * @property {(link: Link) => boolean} isStalled
 * @property {(request: Request) => void} record
 * @property {(write: Request) => boolean} takeLoss whether the reply to this write is to be lost
 * @property {(link: Link) => void} forget
 */

const LENGTH_BYTES = 4;
const SESSION_IN_HELLO = 20;
const SESSION_IN_WELCOME = 12;

/** Carries one connection's frames between its client and the engine, and is where the network controls act. */
export class Link {
  /** As the client asked for it, and then as the server granted it. */
  session = 0n;
  #hub;
  #peer;
  /** Unframed is a four-letter word, or nonsense. @type {"new" | "greeting" | "open" | "unframed" | "gone"} */
  #state = "new";
  #greeted = false;
  #input = new ByteQueue();
  #output = new ByteQueue();
  #paused = false;
  #clientEnded = false;
  #serverEnded = false;
  /** Unanswered, by xid. @type {Map<number, Request>} */
  #writes = new Map();
  /** Unanswered, oldest first. @type {("client" | "fixture")[]} */
  #pings = [];

  /** @param {number} id @param {Peer} peer @param {Hub} hub */
  constructor(id, peer, hub) {
    this.id = id;
    this.#peer = peer;
    this.#hub = hub;
  }

  /** @param {Uint8Array} data */
  receive(data) {
    if (this.#state === "gone") return;
    this.#input.push(data);
    this.carry();
  }

  /** The client will send no more. It may still read, as nc does after a four-letter word. */
  endInput() {
    if (this.#state === "gone") return;
    this.#clientEnded = true;
    this.carry();
  }

  /** Moves all that can move, in both directions. */
  carry() {
    if (this.#state === "new" && this.#input.length >= SESSION_IN_HELLO + 8) {
      this.session = longAt(this.#input.peek(), SESSION_IN_HELLO);
    }
    if (!this.#hub.isStalled(this)) {
      this.#carryRequests();
      if (this.#clientEnded) {
        this.#hub.catchUp();
        this.#serverEnded = true;
      }
    }
    this.#carryReplies();
  }

  #carryRequests() {
    const input = this.#input;
    while ((this.#state === "new" || this.#state === "open") && input.length >= LENGTH_BYTES) {
      const length = new Reader(input.peek()).int();
      if (length < 0 || length > this.#hub.maxFrameBytes) {
        this.#state = "unframed";
      } else if (input.length < LENGTH_BYTES + length) {
        return;
      } else {
        const request = input.take(LENGTH_BYTES + length);
        // Waiting for the answer to the handshake gives each later request its session.
        if (this.#state === "new") this.#state = "greeting";
        else this.#noteRequest(new Reader(request.subarray(LENGTH_BYTES)));
        this.#hub.command(Command.receive, this.id, request);
      }
    }
    if (this.#state === "unframed" && input.length > 0) this.#hub.command(Command.receive, this.id, input.take());
  }

  /** @param {Reader} body */
  #noteRequest(body) {
    if (body.remaining < 8) return;
    const [xid, op] = [body.int(), body.int()];
    if (xid === PING_XID) this.#pings.push("client");
    if (op === Op.ping) return;
    const request = decodeRequest(body, op, this.session);
    this.#hub.record(request);
    if (writesUnder(request, "")) this.#writes.set(xid, request);
  }

  /** Pings in the client's name, if the client could have. */
  ping() {
    if (this.#state === "open" && !this.#hub.isStalled(this)) {
      this.#pings.push("fixture");
      this.#hub.command(Command.receive, this.id, frame(PING_XID, Op.ping));
    }
  }

  /** Takes the engine's output, which is whole frames or the answer to a word. @param {Send} send */
  deliver({ data, close, paused }) {
    [this.#paused, this.#serverEnded] = [paused, close];
    if (this.#state === "unframed" && !this.#greeted) this.#output.push(data);
    else this.#sift(data);
    if (!this.#hub.isStalled(this)) this.#carryRequests();
    this.#carryReplies();
  }

  /** @param {Uint8Array} data */
  #sift(data) {
    while (data.length > 0 && this.#state !== "gone") {
      const reply = data.subarray(0, LENGTH_BYTES + new Reader(data).int());
      data = data.subarray(reply.length);
      if (this.#noteReply(reply)) this.#output.push(reply);
      else this.#hub.command(Command.sent, this.id, reply.length);
    }
  }

  /** Returns whether the client is to get it. @param {Uint8Array} reply */
  #noteReply(reply) {
    if (!this.#greeted) {
      [this.#greeted, this.#state] = [true, "open"];
      this.session = longAt(reply, SESSION_IN_WELCOME) || this.session;
      return true;
    }
    const body = new Reader(reply.subarray(LENGTH_BYTES));
    const [xid, , error] = [body.int(), body.long(), body.int()];
    if (xid === PING_XID) return this.#pings.shift() !== "fixture";
    const write = this.#writes.get(xid);
    this.#writes.delete(xid);
    // A multi reports its failure in its items.
    const applied = write && error === 0 && (!write.items || readMultiHeader(body).op !== Op.error);
    if (applied && this.#hub.takeLoss(write)) {
      this.#serverEnded = false;
      this.#carryReplies();
      this.#leave();
      this.#peer.end();
    }
    return this.#state !== "gone";
  }

  #carryReplies() {
    if (this.#state === "gone") return;
    this.#peer.setPaused(this.#paused || this.#input.length > LENGTH_BYTES + this.#hub.maxFrameBytes);
    if (this.#hub.isStalled(this)) return;
    const data = this.#output.take();
    if (data.length > 0) this.#peer.write(data, () => this.#hub.command(Command.sent, this.id, data.length));
    if (this.#serverEnded) {
      this.#leave();
      this.#peer.end();
    }
  }

  /** Closes at once, losing what is in flight. */
  cut() {
    this.#leave();
    this.#peer.destroy();
  }

  #leave() {
    if (this.#state === "gone") return;
    this.#state = "gone";
    this.#hub.command(Command.disconnect, this.id);
    this.#hub.forget(this);
  }
}

/** @param {Uint8Array} bytes @param {number} offset */
const longAt = (bytes, offset) => new Reader(bytes.subarray(offset)).long();
