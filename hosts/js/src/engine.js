// The commands and outputs of docs/abi.md.

import { ByteQueue, Reader, frame } from "./jute.js";

/** @import { Instance } from "./instance.js" */
/** @import { Field } from "./jute.js" */
/** @import { LogRecord, Settings } from "./options.js" */

export const Command = {
  open: 1, close: 2, clock: 3, connect: 4, receive: 5, sent: 6, disconnect: 7, drain: 8, tick: 9,
  begin: 10, run: 11, finish: 12, expireSession: 13, report: 14, putFile: 15, getFiles: 16, crash: 17,
};
const Output = { status: 101, send: 102, log: 103, result: 104, refusal: 105, file: 106 };
const Lane = { commits: 0, chores: 1 };

/** What to do for one connection. @typedef {{conn: number, close: boolean, paused: boolean, data: Uint8Array}} Send */

/** Queues commands for an instance, which cross together at the next flush. */
export class Engine {
  #instance;
  #log;
  #queued = new ByteQueue();
  #ready = 0;
  /** @type {(send: Send) => void} */
  onSend = () => {};

  /** @param {Instance} instance @param {(record: LogRecord) => void} log */
  constructor(instance, log) {
    this.#instance = instance;
    this.#log = log;
  }

  /** Whether there is anything for step to do. */
  get busy() {
    return this.#queued.length > 0 || this.#ready !== 0;
  }

  /** @param {number} command @param {...Field} fields */
  add(command, ...fields) {
    this.#queued.push(Uint8Array.of(0, 0, 0, command));
    this.#queued.push(frame(...fields));
  }

  /** @param {Settings} settings @param {boolean} memory */
  open(settings, memory) {
    this.add(Command.open, crypto.getRandomValues(new Uint8Array(32)), JSON.stringify({ settings, memory }));
    this.flush();
  }

  /** Returns the command's result. @param {number} command @param {...Field} fields */
  ask(command, ...fields) {
    this.add(command, ...fields);
    return this.flush().results[0];
  }

  /** Delivers what needs no disk, runs one job on each lane, and delivers the rest. */
  step() {
    this.add(Command.drain);
    this.flush();
    for (const lane of [Lane.commits, Lane.chores]) {
      if (this.#ready & (1 << lane)) {
        for (const command of [Command.begin, Command.run, Command.finish]) this.add(command, lane);
        this.add(Command.drain);
        this.flush();
      }
    }
  }

  settle() {
    do this.step();
    while (this.busy);
  }

  /** Throws if a command is refused, the engine has failed, or the module traps. */
  flush() {
    /** @type {Reader[]} */
    const results = [];
    /** @type {Map<string, Uint8Array>} */
    const files = new Map();
    let failure = "";
    for (const outputs = new Reader(this.#instance.call(this.#queued.take())); outputs.remaining > 0; ) {
      const kind = outputs.int();
      const fields = new Reader(outputs.buffer());
      switch (kind) {
        case Output.send:
          this.onSend({ conn: fields.int(), close: fields.bool(), paused: fields.bool(), data: fields.buffer() });
          break;
        case Output.result:
          results.push(fields);
          break;
        case Output.file:
          files.set(fields.text(), fields.buffer());
          break;
        case Output.log:
          this.#log(parseLog(fields.text()));
          break;
        case Output.refusal:
          failure = fields.text();
          break;
        case Output.status:
          this.#ready = fields.int();
          failure = fields.text() || failure;
      }
    }
    if (failure) throw this.#instance.explain(failure);
    return { results, files };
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
