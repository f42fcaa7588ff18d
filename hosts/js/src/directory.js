import { closeSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join, posix, resolve, sep } from "node:path";

import { Instance } from "./instance.js";
import { lock } from "./lock.js";
import { WasiFiles } from "./wasi-files.js";

/** @import { Storage } from "./storage.js" */

/** The module's name for an absolute path. On Unix it is the same, so that messages name files rightly. @param {string} path */
const guestName = (path) => posix.join("/", path.replaceAll(sep, "/"));

/**
 * Keeps the files on disk. Each run has an instance of its own, and holds the locks.
 * @param {WebAssembly.Module} module
 * @param {string} dataDir
 * @param {string} [dataLogDir]
 * @returns {Storage}
 */
export function directoryStorage(module, dataDir, dataLogDir) {
  const dirs = [resolve(dataDir), resolve(dataLogDir || dataDir)];
  /** @type {Instance | undefined} */
  let instance;
  return {
    inMemory: false,
    dirs: { dataDir: guestName(dirs[0]), dataLogDir: guestName(dirs[1]) },
    acquire: async () => (instance = await Instance.create(module, mount(dirs.map((dir) => join(dir, "version-2"))))),
    release: () => instance?.discard(),
    files() {
      throw new Error(`files is for a server in memory: read ${JSON.stringify(dirs[0])}`);
    },
  };
}

/**
 * Creates and locks the folders. The module can reach their files, the initialize file, and the directories above them, which it syncs.
 * @param {string[]} folders that of the snapshots first
 */
function mount(folders) {
  /** @type {number[]} */
  const locks = [];
  const unlock = () => locks.splice(0).forEach((fd) => closeSync(fd));
  try {
    for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o750 });
    for (const folder of new Set(folders.map((path) => realpathSync(path)))) locks.push(lock(folder));
  } catch (error) {
    unlock();
    throw error;
  }

  /** @type {Map<string, string>} */
  const reachable = new Map();
  for (const folder of folders) {
    for (let dir = folder; !reachable.has(guestName(dir)); dir = dirname(dir)) reachable.set(guestName(dir), dir);
  }
  const initialize = join(dirname(folders[0]), "initialize");
  reachable.set(guestName(initialize), initialize);
  return new WasiFiles((name) => {
    const parent = reachable.get(posix.dirname(name)) ?? "";
    return reachable.get(name) ?? (folders.includes(parent) ? join(parent, posix.basename(name)) : undefined);
  }, unlock);
}
