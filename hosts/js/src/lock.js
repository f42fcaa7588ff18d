// The lock must be flock: only that keeps out a native Paddock too, and ends with its process. Node has no call for it.

import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { join } from "node:path";

// Node passes these flags on, though it does not name them.
const BSD_O_EXLOCK = 0x20;
const WINDOWS_O_EXLOCK = 0x10000000;

/**
 * Keeps other servers out of a version-2 folder, until the descriptor that it returns is closed.
 * @param {string} folder
 */
export function lock(folder) {
  const path = join(folder, "paddock.lock");
  const fd = process.platform === "linux" ? lockWithFlock(path) : lockByOpening(path);
  if (fd === undefined) throw new Error(`${JSON.stringify(folder)} is in use by another Paddock: stop that one, or choose another data directory`);
  return fd;
}

/**
 * The lock belongs to the open file, which flock(1) shares, and so outlives flock(1).
 * @param {string} path
 */
function lockWithFlock(path) {
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o644);
  const { status, error, stderr } = spawnSync("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "pipe", fd], encoding: "utf8" });
  if (status === 0) return fd;
  closeSync(fd);
  if (status === 1 && !stderr) return undefined;
  throw new Error(`cannot lock ${JSON.stringify(path)}, which takes the flock program of util-linux or BusyBox: ${error?.message ?? stderr.trim()}`);
}

/** @param {string} path */
function lockByOpening(path) {
  if (!/^(win32|darwin|.*bsd)$/.test(process.platform)) throw new Error(`cannot lock a directory on ${process.platform}: run in memory`);
  const exclusive = process.platform === "win32" ? WINDOWS_O_EXLOCK : BSD_O_EXLOCK | constants.O_NONBLOCK;
  try {
    return openSync(path, constants.O_RDWR | constants.O_CREAT | exclusive, 0o644);
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error);
    if (code === "EAGAIN" || code === "EBUSY") return undefined;
    throw error;
  }
}
