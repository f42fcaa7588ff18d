// One instance of paddock.wasm, and as much of WASI as Go's runtime needs.

const ABI_VERSION = 1;
const KEPT_STDERR = 2048;
// Without this, garbage could take the half of the 4 GiB that live data has not.
const ENVIRONMENT = new TextEncoder().encode("GOMEMLIMIT=3GiB\0");

export const Errno = { EACCES: 2, EBADF: 8, EINVAL: 28, EIO: 29, ENOENT: 44, ENOSPC: 51, ENOSYS: 52, ENOTDIR: 54, EPERM: 63, EROFS: 69 };

/** WASI functions by name. Returning nothing means success. @typedef {Record<string, (...args: any[]) => number | void>} Syscalls */

/**
 * The files that an instance can reach.
 * @typedef {object} HostFiles
 * @property {(memory: Memory) => Syscalls} syscalls
 * @property {() => string | undefined} lastError what the guest saw only as EIO
 */

/** The guest's memory. Growing it detaches all views of it, so none may be kept. */
export class Memory {
  memory = new WebAssembly.Memory({ initial: 0 });

  get view() {
    return new DataView(this.memory.buffer);
  }

  /** @param {number} address @param {number} length */
  bytes(address, length) {
    return new Uint8Array(this.memory.buffer, address, length);
  }

  /** @param {number} address @param {number} length */
  text(address, length) {
    return new TextDecoder().decode(this.bytes(address, length));
  }

  /** @param {number} address @param {number} value */
  setSize(address, value) {
    this.view.setUint32(address, value, true);
  }

  /** The first buffer of an iovec array. WASI lets a read or write stop there. @param {number} address */
  firstBuffer(address) {
    return this.bytes(this.view.getUint32(address, true), this.view.getUint32(address + 4, true));
  }
}

export class Instance {
  #memory = new Memory();
  #files;
  #stderr = "";
  /** @type {Record<string, (...args: number[]) => number>} */
  #exports = {};
  /** @type {Error | undefined} */
  #trap;

  /** @param {HostFiles} [files] */
  constructor(files) {
    this.#files = files;
  }

  /** @param {WebAssembly.Module} module @param {HostFiles} [files] */
  static async create(module, files) {
    const instance = new Instance(files);
    await instance.#start(module);
    return instance;
  }

  /** @param {WebAssembly.Module} module */
  async #start(module) {
    if (!WebAssembly.Module.exports(module).some(({ name }) => name === "paddock_abi_version")) {
      throw new Error("the module is not Paddock's, since it does not export paddock_abi_version: use this package's paddock.wasm");
    }
    const syscalls = this.#syscalls();
    /** @type {WebAssembly.ModuleImports} */
    const wasi = {};
    for (const { name } of WebAssembly.Module.imports(module)) {
      const syscall = syscalls[name] ?? (() => Errno.ENOSYS);
      // An address past 2 GiB arrives as a negative number.
      wasi[name] = (/** @type {(number | bigint)[]} */ ...args) => syscall(...args.map((a) => (typeof a === "number" ? a >>> 0 : a))) ?? 0;
    }
    const { exports } = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: wasi });
    this.#memory.memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.#exports = /** @type {any} */ (exports);
    this.#exports._initialize?.();
    const version = this.#exports.paddock_abi_version();
    if (version !== ABI_VERSION) {
      throw new Error(`the module speaks ABI version ${version}, and this host speaks version ${ABI_VERSION}: use this package's paddock.wasm`);
    }
  }

  /** @returns {Syscalls} */
  #syscalls() {
    const memory = this.#memory;
    const files = this.#files?.syscalls(memory);
    return {
      fd_prestat_get: () => Errno.EBADF,
      ...files,
      fd_write: (fd, iovecs, count, written) => {
        if (fd > 2) return files ? files.fd_write(fd, iovecs, count, written) : Errno.EBADF;
        const bytes = memory.firstBuffer(iovecs);
        this.#stderr = (this.#stderr + new TextDecoder().decode(bytes)).slice(0, KEPT_STDERR);
        return memory.setSize(written, bytes.length);
      },
      args_sizes_get(count, size) {
        memory.setSize(count, 0);
        memory.setSize(size, 0);
      },
      environ_sizes_get(count, size) {
        memory.setSize(count, 1);
        memory.setSize(size, ENVIRONMENT.length);
      },
      environ_get(pointers, text) {
        memory.setSize(pointers, text);
        memory.bytes(text, ENVIRONMENT.length).set(ENVIRONMENT);
      },
      // One clock serves for all, since only the collector reads it. Go treats a reading of 0 as an error.
      clock_time_get(_id, _precision, time) {
        memory.view.setBigUint64(time, BigInt(Math.round((performance.timeOrigin + performance.now()) * 1e6)), true);
      },
      random_get: (address, length) => void crypto.getRandomValues(memory.bytes(address, length)),
      poll_oneoff: (_subscriptions, _events, _count, ready) => memory.setSize(ready, 0),
      sched_yield() {},
      proc_exit(code) {
        throw new Error(`exit code ${code}`);
      },
    };
  }

  /**
   * Carries out a batch of commands. After a trap it only throws, since the guest would answer from a state that is half changed.
   * @param {Uint8Array} commands
   */
  call(commands) {
    if (this.#trap) throw this.#trap;
    try {
      this.#memory.bytes(this.#exports.paddock_buffer(commands.length) >>> 0, commands.length).set(commands);
      const address = this.#exports.paddock_call() >>> 0;
      return this.#memory.bytes(address + 4, this.#memory.view.getUint32(address)).slice();
    } catch (cause) {
      this.#trap = new Error(`the WebAssembly engine trapped, after printing ${JSON.stringify(this.#stderr)}`, { cause });
      throw this.#trap;
    }
  }

  get trapped() {
    return this.#trap !== undefined;
  }

  /** Adds the host's side to a failure that the guest reported. @param {string} reason */
  explain(reason) {
    const cause = this.#files?.lastError();
    return cause ? `${reason} (the host's filesystem said: ${cause})` : reason;
  }
}
