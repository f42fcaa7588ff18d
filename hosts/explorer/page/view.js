// The view commands of docs/abi.md.

import { Command, Engine } from "../../js/src/engine.js";
import { Instance } from "../../js/src/instance.js";
import { messageOf, parseExactly } from "./format.js";

/**
 * @typedef {{from: bigint, to: bigint}} Span
 * @typedef {{path: string, kind: string, health: string, problem?: string, firstZxid: bigint, lastZxid: bigint, lastTime?: bigint, transactions?: bigint, nodes?: bigint}} FileReport
 * @typedef {{after: bigint, before: bigint, file?: string, problem: string}} Gap
 * @typedef {{verdict: string, refusal?: string, start?: {zxid: bigint}, doubt?: {after: bigint}, files: FileReport[], gaps: Gap[], restorable: Span[], runs: Span[], mayLackLogs: boolean}} Overview
 * @typedef {{paths: string[], children: number[], kinds: string[], deleted: string[], omitted: number, nodes: number, sessions: number}} Rows
 * @typedef {{scheme: string, id: string, perms: bigint}} ACL
 * @typedef {{path: string, data: string | null, acl: ACL[], stat: Record<string, bigint>, kind?: string, ttlMs?: bigint}} Znode
 * @typedef {{type: string, path: string, data?: string | null, acl?: ACL[], kind?: string}} Change
 * @typedef {{zxid: bigint, time: bigint, session: bigint, cxid: bigint, type: string, error?: string, incomplete?: boolean, changes: Change[]}} Entry
 * @typedef {{entries: Entry[], earlier: bigint, gaps: bigint}} History
 */

const ViewCommand = { open: 51, tree: 52, node: 53, history: 54, zxidAt: 55 };
const FOLDER = "/version-2";

/** Reads one folder at a time, in an instance of its own. */
export class View {
  #engine;
  /** @type {string[]} */
  #folders = [];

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

  /** @param {string[]} [folders] where the snapshots came from, and the logs if that is another @returns {Overview} */
  open(folders = []) {
    this.#folders = folders;
    const overview = parseExactly(this.#ask(ViewCommand.open, FOLDER));
    return { ...overview, refusal: overview.refusal && this.#relocate(overview.refusal) };
  }

  /** @param {number} command @param {...import("../../js/src/jute.js").Field} fields */
  #ask(command, ...fields) {
    try {
      return this.#engine.call(command, ...fields).result.text();
    } catch (error) {
      throw new Error(this.#relocate(messageOf(error)), { cause: error });
    }
  }

  /** Puts the user's folders in place of the module's. A browser does not tell where they are. @param {string} message */
  #relocate(message) {
    const [data, logs] = this.#folders.map((folder) => `'./${folder.replaceAll("'", "'\\''")}'`);
    const repair = `\`paddock repair ${data}${logs ? ` --log-dir ${logs}` : ""}\` in the directory that holds what you opened,`;
    return message.split(`\`paddock repair "${FOLDER}"\``).map((part) => part.replaceAll(`${FOLDER}/`, "")).join(repair);
  }

  /** @param {bigint} zxid @param {string} search @param {string[]} expanded @returns {Rows} */
  tree(zxid, search, expanded) {
    return JSON.parse(this.#ask(ViewCommand.tree, zxid, search, expanded.length, ...expanded));
  }

  /** @param {bigint} zxid @param {string} path @returns {Znode | null} */
  node(zxid, path) {
    return parseExactly(this.#ask(ViewCommand.node, zxid, path));
  }

  /** @param {bigint} from @param {bigint} to @param {string} path @param {number} limit @returns {History} */
  history(from, to, path, limit) {
    return parseExactly(this.#ask(ViewCommand.history, from, to, path, limit, true));
  }

  /** @param {bigint} ms @returns {bigint} */
  zxidAt(ms) {
    return parseExactly(this.#ask(ViewCommand.zxidAt, ms));
  }
}
