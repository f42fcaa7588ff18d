// Writes a seed tree, as the only client of an engine that has no sockets.

import { Command } from "./engine.js";
import { Reader, frame } from "./jute.js";
import { Op } from "./requests.js";

/** @import { Engine } from "./engine.js" */
/** @import { Field } from "./jute.js" */

const CONN = 0;
const Code = { ok: 0, badArguments: -8, noNode: -101, nodeExists: -110 };
const OPEN_ACL = [1, 31, "world", "anyone"];
const PERSISTENT = 0;
const ANY_VERSION = -1;

/** @param {Engine} engine @param {Record<string, string | Uint8Array>} tree */
export function plant(engine, tree) {
  /** Returns the reply's code, or undefined if there was no reply. @param {...Field} fields */
  function exchange(...fields) {
    /** @type {number | undefined} */
    let code;
    engine.onSend = ({ data }) => {
      engine.add(Command.sent, CONN, data.length);
      if (data.length > 0) code = new Reader(data.subarray(16)).int(); // after the length, xid and zxid
    };
    engine.add(Command.receive, CONN, frame(...fields));
    engine.settle();
    return code;
  }
  /** @param {string} path @param {string | Uint8Array} data */
  const create = (path, data) => exchange(1, Op.create, path, data, ...OPEN_ACL, PERSISTENT);

  engine.add(Command.connect, CONN, "0.0.0.0:0");
  exchange(0, 0n, 0, 0n, new Uint8Array(16));
  for (const path of Object.keys(tree).sort()) {
    const data = tree[path];
    if (typeof data !== "string" && !(data instanceof Uint8Array)) {
      throw new TypeError(`cannot seed ${JSON.stringify(path)}: its data must be a string or a Uint8Array`);
    }
    let code = create(path, data);
    if (code === Code.noNode) {
      // Whatever goes wrong with a parent shows in the second attempt.
      for (let end = path.indexOf("/", 1); end > 0; end = path.indexOf("/", end + 1)) create(path.slice(0, end), "");
      code = create(path, data);
    }
    if (code === Code.nodeExists) code = exchange(1, Op.setData, path, data, ANY_VERSION);
    if (code !== Code.ok) throw new Error(`cannot seed ${JSON.stringify(path)}: ${explain(code)}`);
  }
  exchange(1, Op.closeSession);
}

/** @param {number | undefined} code */
function explain(code) {
  if (code === undefined) return "its data does not fit in a request: raise the setting jute.maxbuffer";
  if (code === Code.badArguments || code === Code.noNode) {
    return "a path starts with a slash, does not end with one, and has no empty, . or .. part or control character";
  }
  return `the server answered with error ${code}`;
}
