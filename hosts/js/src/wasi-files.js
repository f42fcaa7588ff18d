// The WASI calls that the engine makes on files. node:wasi would not do: it cannot close the
// files of an engine that has crashed, nor keep the session secret from other users.

import fs from "node:fs";
import { posix } from "node:path";

import { Errno } from "./instance.js";

/** @import { Memory, Syscalls } from "./instance.js" */

const ROOT_FD = 3;
const RIGHT_TO_WRITE = 1n << 6n;
const OpenFlag = { create: 1, exclusive: 4, truncate: 8 };
const FileType = { directory: 3, regular: 4 };
const DIRENT_BYTES = 24;
const FILESTAT_BYTES = 64;

/** @param {keyof typeof Errno} code */
function refuse(code) {
  return Object.assign(new Error(code), { code });
}

/** Preopens "/". */
export class WasiFiles {
  #locate;
  /** @type {Map<number, {fd: number, name: string, names?: string[]}>} */
  #open = new Map();
  /** No number is used twice: after a crash the guest's collector closes the old engine's files, at any time. */
  #lastFD = ROOT_FD;
  /** @type {string | undefined} */
  #lastError;

  /** @param {(name: string) => string | undefined} locate gives the host's path, for one that the guest may reach */
  constructor(locate) {
    this.#locate = locate;
  }

  lastError() {
    return this.#lastError;
  }

  close() {
    try {
      for (const { fd } of this.#open.values()) fs.closeSync(fd);
    } finally {
      this.#open.clear();
      this.#lastError = undefined;
    }
  }

  /** @param {Memory} memory @returns {Syscalls} */
  syscalls(memory) {
    const calls = Object.entries({ ...this.#pathCalls(memory), ...this.#fileCalls(memory) });
    return Object.fromEntries(calls.map(([name, call]) => [name, (...args) => this.#toErrno(() => call(...args))]));
  }

  /** @param {() => unknown} call */
  #toErrno(call) {
    try {
      call();
      return 0;
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code && code in Errno) return Errno[/** @type {keyof typeof Errno} */ (code)];
      this.#lastError = message;
      return Errno.EIO;
    }
  }

  /** @param {number} fd */
  #file(fd) {
    const file = this.#open.get(fd);
    if (!file) throw refuse("EBADF");
    return file;
  }

  /** @param {string} name */
  #path(name) {
    const path = this.#locate(name);
    if (path === undefined) throw refuse("EPERM");
    return path;
  }

  /** @param {Memory} memory @returns {Syscalls} */
  #pathCalls(memory) {
    /** @param {number} dir @param {number} address @param {number} length */
    const nameAt = (dir, address, length) => posix.join(dir === ROOT_FD ? "/" : this.#file(dir).name, memory.text(address, length));
    /** @param {number} dir @param {number} address @param {number} length */
    const pathAt = (dir, address, length) => this.#path(nameAt(dir, address, length));
    return {
      fd_prestat_get(fd, prestat) {
        if (fd !== ROOT_FD) throw refuse("EBADF");
        memory.setSize(prestat, 0);
        memory.setSize(prestat + 4, "/".length);
      },
      fd_prestat_dir_name: (_fd, name) => memory.view.setUint8(name, "/".charCodeAt(0)),
      path_open: (dir, _lookup, address, length, oflags, rights, _inherited, _fdflags, opened) => {
        const { O_RDWR, O_RDONLY, O_CREAT, O_EXCL, O_TRUNC } = fs.constants;
        const flags = (BigInt(rights) & RIGHT_TO_WRITE ? O_RDWR : O_RDONLY) | (oflags & OpenFlag.create && O_CREAT) |
          (oflags & OpenFlag.exclusive && O_EXCL) | (oflags & OpenFlag.truncate && O_TRUNC);
        const name = nameAt(dir, address, length);
        const mode = posix.basename(name).startsWith("paddock.state") ? 0o600 : 0o644;
        this.#lastFD++;
        this.#open.set(this.#lastFD, { fd: fs.openSync(this.#path(name), flags, mode), name });
        memory.setSize(opened, this.#lastFD);
      },
      path_filestat_get: (dir, _lookup, name, length, stat) => putStat(memory, stat, fs.statSync(pathAt(dir, name, length), { bigint: true })),
      path_rename: (dir, from, fromLength, toDir, to, toLength) => fs.renameSync(pathAt(dir, from, fromLength), pathAt(toDir, to, toLength)),
      path_unlink_file: (dir, name, length) => fs.unlinkSync(pathAt(dir, name, length)),
      // Go tries this after a failed unlink. On ENOTDIR it reports the first error.
      path_remove_directory() {
        throw refuse("ENOTDIR");
      },
    };
  }

  /** @param {Memory} memory @returns {Syscalls} */
  #fileCalls(memory) {
    /** @param {(fd: number, buffer: Uint8Array, offset: number, length: number, position: number | null) => number} move */
    const transfer = (move) =>
      /** @param {number} fd @param {number} iovecs @param {bigint | null} position @param {number} moved */
      (fd, iovecs, position, moved) => {
        const buffer = memory.firstBuffer(iovecs);
        memory.setSize(moved, move(this.#file(fd).fd, buffer, 0, buffer.length, position === null ? null : Number(position)));
      };
    const [read, write] = [transfer(fs.readSync), transfer(fs.writeSync)];
    return {
      fd_read: (fd, iovecs, _count, moved) => read(fd, iovecs, null, moved),
      fd_pread: (fd, iovecs, _count, position, moved) => read(fd, iovecs, position, moved),
      fd_write: (fd, iovecs, _count, moved) => write(fd, iovecs, null, moved),
      fd_pwrite: (fd, iovecs, _count, position, moved) => write(fd, iovecs, position, moved),
      fd_filestat_get: (fd, stat) => putStat(memory, stat, fs.fstatSync(this.#file(fd).fd, { bigint: true })),
      fd_filestat_set_size: (fd, size) => fs.ftruncateSync(this.#file(fd).fd, Number(size)),
      fd_datasync: (fd) => fs.fdatasyncSync(this.#file(fd).fd),
      fd_sync: (guestFD) => {
        const { fd } = this.#file(guestFD);
        // Windows cannot sync a directory.
        if (process.platform !== "win32" || !fs.fstatSync(fd).isDirectory()) fs.fsyncSync(fd);
      },
      fd_close: (guestFD) => {
        const { fd } = this.#file(guestFD);
        this.#open.delete(guestFD);
        fs.closeSync(fd);
      },
      fd_readdir: (fd, address, capacity, cookie, used) => {
        const dir = this.#file(fd);
        dir.names ??= fs.readdirSync(this.#path(dir.name));
        memory.setSize(used, putDirents(memory.bytes(address, capacity), dir.names, Number(cookie)));
      },
    };
  }
}

/** @param {Memory} memory @param {number} address @param {fs.BigIntStats} stats */
function putStat(memory, address, stats) {
  memory.bytes(address, FILESTAT_BYTES).fill(0);
  const { view } = memory;
  view.setBigUint64(address, stats.dev, true);
  view.setBigUint64(address + 8, stats.ino, true);
  view.setUint8(address + 16, stats.isDirectory() ? FileType.directory : FileType.regular);
  view.setBigUint64(address + 32, stats.size, true);
}

/**
 * Truncates the last entry if necessary: a buffer that is not full means the end of the directory.
 * @param {Uint8Array} buffer @param {string[]} names @param {number} first
 */
function putDirents(buffer, names, first) {
  let used = 0;
  for (let i = first; i < names.length && used < buffer.length; i++) {
    const entry = Buffer.concat([Buffer.alloc(DIRENT_BYTES), Buffer.from(names[i])]);
    entry.writeBigUInt64LE(BigInt(i + 1), 0); // the next entry's cookie
    entry.writeUInt32LE(entry.length - DIRENT_BYTES, 16);
    used += entry.copy(buffer, used);
  }
  return used;
}
