// The big-endian encoding of the ABI's records, which is also ZooKeeper's.

/** An int, a long, a bool, a string or a buffer. @typedef {number | bigint | boolean | string | Uint8Array} Field */

/** The most that an empty queue keeps after a burst. */
const IDLE_BYTES = 4096;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** @param {Uint8Array} bytes */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Reads values in turn. One that runs past the end throws a RangeError. */
export class Reader {
  #bytes;
  #view;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
  }

  get remaining() {
    return this.#bytes.length - this.#at;
  }

  /** @param {number} count */
  #skip(count) {
    if (count < 0 || count > this.remaining) throw new RangeError("a record is truncated");
    this.#at += count;
    return this.#at - count;
  }

  int() {
    return this.#view.getInt32(this.#skip(4));
  }

  long() {
    return this.#view.getBigInt64(this.#skip(8));
  }

  bool() {
    return this.#bytes[this.#skip(1)] !== 0;
  }

  /** Null reads as empty. */
  buffer() {
    const length = this.int();
    const start = this.#skip(length === -1 ? 0 : length);
    return this.#bytes.subarray(start, this.#at);
  }

  text() {
    return decoder.decode(this.buffer());
  }
}

/** Bytes that are added at one end and taken from the other. */
export class ByteQueue {
  #bytes = new Uint8Array(0);
  #start = 0;
  #end = 0;

  get length() {
    return this.#end - this.#start;
  }

  /** @param {Uint8Array} bytes */
  push(bytes) {
    if (this.#end + bytes.length > this.#bytes.length) {
      const grown = new Uint8Array(Math.max(2 * this.length + bytes.length, 1024));
      grown.set(this.peek());
      [this.#bytes, this.#start, this.#end] = [grown, 0, this.length];
    }
    this.#bytes.set(bytes, this.#end);
    this.#end += bytes.length;
  }

  peek() {
    return this.#bytes.subarray(this.#start, this.#end);
  }

  /** What it returns is never overwritten. */
  take(count = this.length) {
    const taken = this.#bytes.subarray(this.#start, this.#start + count);
    this.#start += count;
    if (this.length === 0 && this.#bytes.length > IDLE_BYTES) [this.#bytes, this.#start, this.#end] = [new Uint8Array(0), 0, 0];
    return taken;
  }
}

/**
 * Encodes fields end to end, after their total length.
 * @param {...Field} fields
 */
export function frame(...fields) {
  const values = fields.map((field) => (typeof field === "string" ? encoder.encode(field) : field));
  const bytes = new Uint8Array(values.reduce((/** @type {number} */ total, value) => total + sizeOf(value), 4));
  const view = viewOf(bytes);
  view.setInt32(0, bytes.length - 4);
  let at = 4;
  for (const value of values) {
    if (typeof value === "number") view.setInt32(at, value);
    else if (typeof value === "bigint") view.setBigInt64(at, value);
    else if (typeof value === "boolean") view.setUint8(at, Number(value));
    else {
      view.setInt32(at, value.length);
      bytes.set(value, at + 4);
    }
    at += sizeOf(value);
  }
  return bytes;
}

/** @param {Exclude<Field, string>} value */
function sizeOf(value) {
  if (typeof value === "object") return 4 + value.length;
  if (typeof value === "bigint") return 8;
  return typeof value === "number" ? 4 : 1;
}
