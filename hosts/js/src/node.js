import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";

import { mount } from "./directory.js";
import { OPTION_NAMES, refuseUnknown } from "./options.js";
import { Server } from "./server.js";

/** @import { AddressInfo, Server as Listener, Socket } from "node:net" */

/**
 * @typedef {object} NodeOptions
 * @property {number} [port] By default a free one.
 * @property {string} [host] By default 127.0.0.1.
 * @property {string} [dataDir] Keeps the data in this directory, durably, as ZooKeeper's files. Without it the data is in memory.
 * @property {string} [dataLogDir] Keeps the logs apart from dataDir.
 * @property {string | string[]} [seedDataDir] Starts in memory on a copy of a data directory, and of its dataLogDir if there is one.
 */
/** @typedef {import("./options.js").Options & NodeOptions} Options */
/** @typedef {import("./options.js").LogRecord} LogRecord */
/** @typedef {import("./values.js").Request} Request */
/** @typedef {import("./streams.js").Connection} Connection */

/** How long a closing connection has to take its last bytes. */
const LINGER_MS = 1000;

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** A Server on a TCP port, which it holds until `close`. */
export class NodeServer extends Server {
  #listener;

  /** @param {Listener} listener @param {WebAssembly.Module} module @param {Options} options */
  constructor(listener, module, options) {
    const { address: host, family, port } = /** @type {AddressInfo} */ (listener.address());
    const address = joinAddress(host, family, port);
    const directories = mount({ dataDir: options.dataDir, dataLogDir: options.dataLogDir, seedDataDirs: [options.seedDataDir ?? []].flat() });
    super({ module, defer: setImmediate, address, directories }, options);
    /** @readonly */
    this.port = port;
    /** The host:port for clients. @readonly */
    this.address = address;
    this.#listener = listener;
    listener.on("error", (error) => options.log?.({ level: "warn", message: "cannot accept a connection", fields: { error: error.message } }));
  }

  /** @param {Listener} listener @param {WebAssembly.Module} module @param {Options} options */
  static async serve(listener, module, options) {
    const server = await Server.launch(new NodeServer(listener, module, options));
    listener.removeListener("connection", refuse).on("connection", (socket) => server.#serveSocket(socket));
    return server;
  }

  /** @param {Socket} socket */
  #serveSocket(socket) {
    socket.on("error", () => {}); // close follows
    if (socket.remoteAddress === undefined) return refuse(socket); // it was reset already
    const input = this.accept({
      address: joinAddress(socket.remoteAddress, socket.remoteFamily, socket.remotePort),
      write: (data, sent) => socket.write(data, sent),
      setPaused: (paused) => (paused ? socket.pause() : socket.resume()),
      end() {
        // Closing with input unread would reset the connection, and the client could lose the last reply.
        socket.end().resume();
        setTimeout(() => socket.destroy(), LINGER_MS).unref();
      },
      destroy: () => socket.destroy(),
    });
    socket.on("data", input.receive).on("end", input.endInput).on("close", input.closed);
  }

  /** Stops the server permanently, and frees its port. It rejects if the server had failed, as on a full disk. */
  async close() {
    this.#listener.close();
    await super.close();
  }
}

/** @param {Socket} socket */
const refuse = (socket) => void socket.destroy();

/** @param {string} address @param {string | undefined} family @param {number | undefined} port */
const joinAddress = (address, family, port) => (family === "IPv6" ? `[${address}]:${port}` : `${address}:${port}`);

function compileModule() {
  compiled ??= readFile(new URL("../paddock.wasm", import.meta.url)).then((bytes) => WebAssembly.compile(bytes));
  return compiled;
}

/**
 * Starts a server. With no options it is in memory, on a free loopback port.
 * @param {Options} [options]
 */
export async function start(options = {}) {
  refuseUnknown(options, ["port", "host", "dataDir", "dataLogDir", "seedDataDir", ...OPTION_NAMES]);
  // The host creates the directories, so the engine never finds one missing.
  const missing = [options.dataDir, options.dataLogDir].find((dir) => dir && !existsSync(dir));
  if (missing && options.settings?.["datadir.autocreate"] === false) {
    throw new Error(`create ${JSON.stringify(missing)}, or set datadir.autocreate=true`);
  }
  const module = options.module ?? (await compileModule());
  // The port comes first: if a ZooKeeper still holds it, its directory must not be touched.
  const listener = createServer({ allowHalfOpen: true, noDelay: true }, refuse);
  await once(listener.listen(options.port ?? 0, options.host || "127.0.0.1"), "listening").catch((cause) => {
    throw new Error(`cannot listen for clients: stop what holds the address, or choose another: ${cause.message}`, { cause });
  });
  try {
    return await NodeServer.serve(listener, module, options);
  } catch (error) {
    listener.close();
    throw error;
  }
}
