import { once } from "node:events";
import { existsSync, readFileSync, readdirSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";

import { directoryStorage } from "./directory.js";
import { OPTION_NAMES, refuseUnknown } from "./options.js";
import { Server } from "./server.js";
import { memoryStorage } from "./storage.js";

/** @import { AddressInfo, Server as Listener, Socket } from "node:net" */
/** @import { Storage } from "./storage.js" */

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
/** @typedef {import("./requests.js").Request} Request */
/** @typedef {import("./streams.js").Connection} Connection */

/** How long a closing connection has to take its last bytes. */
const LINGER_MS = 1000;

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** A Server on a TCP port, which it holds until `close`. */
export class NodeServer extends Server {
  #listener;

  /** @param {Listener} listener @param {Storage} storage @param {Options} options */
  constructor(listener, storage, options) {
    const { address, family, port } = /** @type {AddressInfo} */ (listener.address());
    // On loopback all clients share one address, so a limit for each would be a limit for all.
    const onLoopback = address.startsWith("127.") || address === "::1";
    const settings = { ...(onLoopback && { maxClientCnxns: 0 }), ...options.settings, clientPort: port };
    super(storage, { ...options, settings }, setImmediate);
    /** @readonly */
    this.port = port;
    /** The host:port for clients. @readonly */
    this.address = joinAddress(address, family, port);
    this.#listener = listener;
    listener.removeListener("connection", turnAway).on("connection", (socket) => this.#serve(socket));
    listener.on("error", (error) => options.log?.({ level: "warn", message: "cannot accept a connection", fields: { error: error.message } }));
  }

  /** @param {Socket} socket */
  #serve(socket) {
    socket.on("error", () => {}); // close follows
    if (socket.remoteAddress === undefined) return turnAway(socket); // it was reset already
    const link = this.admit({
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
    socket.on("data", (data) => link.receive(data));
    socket.on("end", () => link.endInput());
    socket.on("close", () => link.endInput());
  }

  /** Stops the server for good, and frees its port. It rejects if the server had failed, as on a full disk. */
  async close() {
    this.#listener.close();
    await super.close();
  }
}

/** @param {Socket} socket */
const turnAway = (socket) => void socket.destroy();

/** @param {string} address @param {string | undefined} family @param {number | undefined} port */
const joinAddress = (address, family, port) => (family === "IPv6" ? `[${address}]:${port}` : `${address}:${port}`);

/**
 * Starts a server. With no options it is in memory, on a free loopback port.
 * @param {Options} [options]
 */
export async function start(options = {}) {
  refuseUnknown(options, ["port", "host", "dataDir", "dataLogDir", "seedDataDir", ...OPTION_NAMES]);
  if (options.settings?.clientPort !== undefined) throw new TypeError("clientPort cannot be among the settings: give the port with the address");
  const storage = await chooseStorage(options);
  // The port comes before the directory is opened: if a ZooKeeper still holds the one, the other must not be touched.
  const listener = createServer({ allowHalfOpen: true, noDelay: true }, turnAway);
  await once(listener.listen(options.port ?? 0, options.host || "127.0.0.1"), "listening").catch((cause) => {
    throw new Error(`cannot listen for clients: stop what holds the address, or choose another: ${cause.message}`, { cause });
  });
  try {
    return await Server.launch(new NodeServer(listener, storage, options), options.tree);
  } catch (error) {
    listener.close();
    throw error;
  }
}

/** @param {Options} options */
async function chooseStorage({ dataDir, dataLogDir, seedDataDir, files, module, settings }) {
  module ??= await (compiled ??= readFile(new URL("../paddock.wasm", import.meta.url)).then((bytes) => WebAssembly.compile(bytes)));
  if (dataDir === undefined && dataLogDir === undefined) {
    return memoryStorage(module, seedFiles([seedDataDir ?? []].flat(), files));
  }
  if (!dataDir) throw new TypeError("dataDir is empty or missing: name a directory, or leave out dataDir and dataLogDir to run in memory");
  if (seedDataDir || files) throw new TypeError("seedDataDir and files are for a server in memory: drop them, or drop dataDir");
  const missing = [dataDir, dataLogDir].find((dir) => dir && !existsSync(dir));
  if (missing && settings?.["datadir.autocreate"] === false) throw new Error(`create ${JSON.stringify(missing)}, or set datadir.autocreate=true`);
  return directoryStorage(module, dataDir, dataLogDir);
}

/**
 * Reads one file at a time, since logs are padded to 64 MiB.
 * @param {string[]} dataDirs
 * @param {Options["files"]} files
 * @returns {Generator<[string, Uint8Array]>}
 */
function* seedFiles(dataDirs, files = {}) {
  for (const dataDir of dataDirs) {
    const folder = join(dataDir, "version-2");
    if (!existsSync(folder)) throw new Error(`${JSON.stringify(dataDir)} has no version-2 folder: name the directory that does`);
    for (const name of readdirSync(folder)) {
      if (statSync(join(folder, name)).isFile()) yield [name, readFileSync(join(folder, name))];
    }
  }
  yield* Object.entries(files);
}
