// The view commands of docs/abi.md.

import { Command, Engine } from "../../js/src/engine.js";
import { Instance } from "../../js/src/instance.js";
import { parseExactly } from "./format.js";

/**
 * @typedef {{from: bigint, to: bigint}} Span
 * @typedef {{path: string, kind: string, health: string, problem?: string, firstZxid: bigint, lastZxid: bigint, transactions?: bigint, nodes?: bigint}} FileReport
 * @typedef {{after: bigint, before: bigint, file?: string, problem: string}} Gap
 * @typedef {{verdict: string, refusal?: string, start?: {zxid: bigint}, doubt?: {after: bigint}, files: FileReport[], gaps: Gap[], restorable: Span[], runs: Span[], mayLackLogs: boolean}} Overview
 * @typedef {{paths: string[], children: number[], kinds: string[], omitted: number, nodes: number, sessions: number}} Rows
 * @typedef {{scheme: string, id: string, perms: bigint}} ACL
 * @typedef {{path: string, data: string | null, acl: ACL[], stat: Record<string, bigint>, kind?: string, ttlMs?: bigint}} Znode
 * @typedef {{type: string, path: string, data?: string | null, acl?: ACL[], kind?: string}} Change
 * @typedef {{zxid: bigint, time: bigint, session: bigint, type: string, error?: string, incomplete?: boolean, changes: Change[]}} Entry
 * @typedef {{entries: Entry[], earlier: bigint, gaps: bigint}} History
 */

const ViewCommand = { open: 51, tree: 52, node: 53, history: 54 };
const FOLDER = "/version-2";

/** Reads one folder at a time, in an instance of its own. */
export class View {
  #engine;

  /** @param {Instance} instance */
  constructor(instance) {
    this.#engine = new Engine(instance);
  }

  /** @param {WebAssembly.Module} module */
  static async create(module) {
    return new View(await Instance.create(module));
  }

  /** Adds a file to the folder that is opened next. @param {string} name @param {Uint8Array} data */
  put(name, data) {
    this.#engine.call(Command.putFile, `${FOLDER}/${name}`, data);
  }

  /** @returns {Overview} */
  open() {
    return parseExactly(this.#engine.call(ViewCommand.open, FOLDER).result.text());
  }

  /** @param {bigint} zxid @param {string} search @param {string[]} expanded @returns {Rows} */
  tree(zxid, search, expanded) {
    return JSON.parse(this.#engine.call(ViewCommand.tree, zxid, search, expanded.length, ...expanded).result.text());
  }

  /** @param {bigint} zxid @param {string} path @returns {Znode | null} */
  node(zxid, path) {
    return parseExactly(this.#engine.call(ViewCommand.node, zxid, path).result.text());
  }

  /** @param {bigint} from @param {bigint} to @param {string} path @param {number} limit @returns {History} */
  history(from, to, path, limit) {
    return parseExactly(this.#engine.call(ViewCommand.history, from, to, path, limit).result.text());
  }
}
