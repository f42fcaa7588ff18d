import { closeSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join, posix, resolve, sep } from "node:path";

import { lock } from "./lock.js";
import { WasiFiles } from "./wasi-files.js";

/** @import { Directories } from "./server.js" */

/** The module's name for a path. On Unix it is the absolute path, so that messages name files correctly. @param {string} path */
const guestName = (path) => posix.join("/", resolve(path).replaceAll(sep, "/"));

/** @param {string} dir */
const folderOf = (dir) => resolve(dir, "version-2");

/**
 * Lets the module reach the files in these directories' version-2 folders, the initialize file, and the directories above them, which it syncs.
 * @param {{dataDir?: string, dataLogDir?: string, seedDataDirs?: string[]}} dirs
 * @returns {Directories}
 */
export function mount({ dataDir, dataLogDir, seedDataDirs = [] }) {
  const dataFolders = [dataDir, dataLogDir].flatMap((dir) => (dir ? [folderOf(dir)] : []));
  const folders = [...dataFolders, ...seedDataDirs.map(folderOf)];
  /** @type {Map<string, string>} */
  const reachable = new Map();
  for (const folder of folders) {
    for (let dir = folder; !reachable.has(guestName(dir)); dir = dirname(dir)) reachable.set(guestName(dir), dir);
  }
  if (dataDir) reachable.set(guestName(join(dataDir, "initialize")), resolve(dataDir, "initialize"));
  const files = new WasiFiles((name) => {
    const parent = reachable.get(posix.dirname(name)) ?? "";
    return reachable.get(name) ?? (folders.includes(parent) ? join(parent, posix.basename(name)) : undefined);
  });
  /** @type {number[]} */
  const locks = [];
  return {
    names: { dataDir: dataDir && guestName(dataDir), dataLogDir: dataLogDir && guestName(dataLogDir), seedDataDirs: seedDataDirs.map(guestName) },
    files,
    lock() {
      for (const folder of dataFolders) mkdirSync(folder, { recursive: true, mode: 0o750 });
      for (const folder of new Set(dataFolders.map((path) => realpathSync(path)))) locks.push(lock(folder));
    },
    release() {
      try {
        files.close();
      } finally {
        for (const fd of locks.splice(0)) closeSync(fd);
      }
    },
  };
}
