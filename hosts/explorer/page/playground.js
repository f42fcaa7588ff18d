// A live server and two clients of it, in the worker.

import { start } from "../../js/src/browser.js";
import { Client } from "./client.js";
import { hex, messageOf } from "./format.js";

/** @import { Server } from "../../js/src/server.js" */

/**
 * @typedef {{verb: string, session: string, path: string, data: string, mode: number, kind: string}} Action
 * @typedef {{kind: "reply" | "watch" | "server" | "failure", text: string}} Event
 */

/** A snapshot every 15 to 30 writes, so that there is one to see. */
const SETTINGS = { tickTime: 2000, snapCount: 30, "autopurge.snapRetainCount": 5 };
const Mode = { persistent: 0, ephemeralSequential: 3 };
const FILL_WRITES = 10;

export class Playground {
  running = true;
  /** Whose each session is, or was. @type {Map<bigint, string>} */
  names = new Map();
  #server;
  /** @type {Event[]} */
  #events = [];
  #clients = { A: this.#newClient("A"), B: this.#newClient("B") };

  /** @param {Server} server */
  constructor(server) {
    this.#server = server;
  }

  /** @param {WebAssembly.Module} module */
  static async create(module) {
    const playground = new Playground(await start({ module, settings: SETTINGS, recordRequests: false }));
    await playground.#createExampleNodes();
    return playground;
  }

  async #createExampleNodes() {
    await this.#connectAll();
    const { A, B } = this.#clients;
    await A.create("/app", "", Mode.persistent);
    await A.create("/app/config", '{"replicas": 3}', Mode.persistent);
    await A.create("/app/leader", "", Mode.persistent);
    await A.create("/app/leader/n-", "A", Mode.ephemeralSequential);
    await B.create("/app/leader/n-", "B", Mode.ephemeralSequential);
    await B.watch({ kind: "recursive", path: "/app" });
    this.#addEvent("reply", "B: set a recursive watch on /app");
  }

  /** @param {string} name */
  #newClient(name) {
    return new Client((event, path) => this.#addEvent("watch", `${name}: watch fired, ${event} ${path}`));
  }

  /** @param {Event["kind"]} kind @param {string} text */
  #addEvent(kind, text) {
    this.#events.push({ kind, text });
  }

  async #connectAll() {
    for (const [name, client] of Object.entries(this.#clients)) {
      if (client.connected) continue;
      const before = client.session;
      await client.connect(this.#server);
      this.names.set(client.session, name);
      this.#addEvent("reply", `${name}: ${client.session === before ? "resumed" : "opened"} session ${hex(client.session)}`);
    }
  }

  /** Returns the path of the node that it wrote, if any. @param {Action} action */
  async act(action) {
    try {
      if (action.verb === "crash") return this.running ? this.#crash() : undefined;
      if (action.verb === "restart" && !this.running) {
        await this.#server.restart();
        this.running = true;
      }
      await this.#connectAll();
      return await this.#actAsClient(action);
    } catch (error) {
      return this.#addEvent("failure", `${action.session}: ${action.verb} ${action.path} failed. ${messageOf(error)}`);
    }
  }

  #crash() {
    this.#server.crash();
    this.running = false;
    this.#addEvent("failure", "The server lost power. Only the synced files below are left.");
  }

  /** @param {Action} action */
  async #actAsClient({ verb, session, path, data, mode, kind }) {
    const client = session === "A" ? this.#clients.A : this.#clients.B;
    /** @param {string} text */
    const reply = (text) => this.#addEvent("reply", `${session}: ${text}`);
    switch (verb) {
      case "create":
        path = await client.create(path, data, mode);
        reply(`created ${path}`);
        return path;
      case "set":
        await client.set(path, data);
        reply(`set ${path}`);
        return path;
      case "fill":
        if (!(await client.exists(path))) reply(`created ${await client.create(path, "", Mode.persistent)}`);
        for (let i = 1; i <= FILL_WRITES; i++) await client.set(path, `${data} ${i}`);
        reply(`set ${path} ${FILL_WRITES} times`);
        return path;
      case "delete":
        await client.delete(path);
        reply(`deleted ${path}`);
        break;
      case "watch":
        await client.watch({ kind, path });
        reply(`set a ${kind} watch on ${path}`);
        break;
      case "unwatch":
        await client.unwatch({ kind, path });
        reply(`removed the ${kind} watch on ${path}`);
        break;
      case "expire":
        this.#server.expireSession(client.session);
        reply(`session ${hex(client.session)} expired, with its ephemeral nodes and watches`);
        client.forgetSession();
        await this.#connectAll();
    }
    return undefined;
  }

  watches() {
    return Object.entries(this.#clients).flatMap(([session, client]) => client.watches.map((watch) => ({ session, ...watch })));
  }

  files() {
    return this.#server.files();
  }

  takeEvents() {
    return this.#events.splice(0);
  }
}
