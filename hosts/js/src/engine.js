// The commands and outputs of docs/abi.md.

import { ByteQueue, Reader, frame } from "./jute.js";

/** @import { Instance } from "./instance.js" */
/** @import { Field } from "./jute.js" */
/** @import { LogRecord } from "./options.js" */

export const Command = {
  clock: 3, connect: 4, receive: 5, sent: 6, disconnect: 7, drain: 8, expireSession: 13, putFile: 15, crash: 17,
  newFixture: 71, seedFile: 72, seedNode: 73, start: 74, stop: 75, step: 76, advance: 77, now: 78, dropConnections: 79,
  stall: 80, resume: 81, loseNextReply: 82, requests: 83, clearRequests: 84, exportFiles: 85,
};
const Output = { status: 101, send: 102, log: 103, result: 104, refusal: 105, file: 106, lostReply: 107 };

/** What to do for one connection. @typedef {{conn: number, close: boolean, paused: boolean, data: Uint8Array, discard: boolean}} Send */

/**
 * Takes the outputs that are not the result of a command.
 * @typedef {object} Listener
 * @property {(send: Send) => void} [send]
 * @property {(record: LogRecord) => void} [log]
 * @property {(tag: number, request: string) => void} [lostReply]
 * @property {(failure: string, waitMs: number) => void} [status]
 */

/** Queues commands for an instance, and sends them together. */
export class Engine {
  #instance;
  #listener;
  #queued = new ByteQueue();

  /** @param {Instance} instance @param {Listener} [listener] */
  constructor(instance, listener = {}) {
    this.#instance = instance;
    this.#listener = listener;
  }

  /** Whether the instance has trapped. It then only throws. */
  get trapped() {
    return this.#instance.trapped;
  }

  /** @param {number} command @param {...Field} fields */
  add(command, ...fields) {
    this.#queued.push(Uint8Array.of(0, 0, 0, command));
    this.#queued.push(frame(...fields));
  }

  /**
   * Sends a command after those that are queued. It throws if one is refused, or the module traps.
   * @param {number} command
   * @param {...Field} fields
   */
  call(command, ...fields) {
    this.add(command, ...fields);
    let result = new Reader(new Uint8Array());
    /** @type {Map<string, Uint8Array>} */
    const files = new Map();
    /** @type {Error | undefined} */
    let refusal;
    for (const outputs = new Reader(this.#instance.call(this.#queued.take())); outputs.remaining > 0; ) {
      const kind = outputs.int();
      const output = new Reader(outputs.buffer());
      if (kind === Output.result) result = output;
      else if (kind === Output.file) files.set(output.text(), output.buffer());
      else if (kind === Output.refusal) refusal = new Error(this.#instance.explain(output.text()));
      else this.#notify(kind, output);
    }
    if (refusal) throw refusal;
    return { result, files };
  }

  /** @param {number} kind @param {Reader} output */
  #notify(kind, output) {
    switch (kind) {
      case Output.send:
        this.#listener.send?.({ conn: output.int(), close: output.bool(), paused: output.bool(), data: output.buffer(), discard: output.bool() });
        break;
      case Output.log:
        this.#listener.log?.(parseLog(output.text()));
        break;
      case Output.lostReply:
        this.#listener.lostReply?.(output.int(), output.text());
        break;
      case Output.status: {
        const [, failure, waitMs] = [output.int(), output.text(), output.long()];
        this.#listener.status?.(failure && this.#instance.explain(failure), Number(waitMs));
      }
    }
  }
}

/** @param {string} text @returns {LogRecord} */
function parseLog(text) {
  const { level, message, fields } = JSON.parse(text);
  /** @type {LogRecord} */
  const record = { level: level.toLowerCase(), message, fields: {} };
  for (let i = 0; i < fields.length; i += 2) record.fields[fields[i]] = fields[i + 1];
  return record;
}
