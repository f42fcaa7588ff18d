import { Command, Engine } from "./engine.js";
import { Instance } from "./instance.js";
import { MEMORY_DIR } from "./options.js";

/**
 * Where a server's files are, from one run of it to the next.
 * @typedef {object} Storage
 * @property {boolean} inMemory
 * @property {{dataDir: string, dataLogDir?: string}} dirs as the module names them
 * @property {() => Promise<Instance>} acquire gives the instance for a run
 * @property {(crashSeed?: bigint) => void} release ends a run that is closed or, given a seed, one that is to crash
 * @property {() => Record<string, Uint8Array>} files
 */

const FOLDER = `${MEMORY_DIR}/version-2/`;

/**
 * Keeps the files inside one instance.
 * @param {WebAssembly.Module} module
 * @param {Iterable<[string, Uint8Array]>} files
 * @returns {Promise<Storage>}
 */
export async function memoryStorage(module, files) {
  const instance = await Instance.create(module);
  const engine = new Engine(instance, () => {});
  for (const [name, data] of files) {
    if (/[/\\]/.test(name)) throw new TypeError(`${JSON.stringify(name)} is a path: give each file by its name in version-2, such as "log.1"`);
    engine.ask(Command.putFile, FOLDER + name, data);
  }
  return {
    inMemory: true,
    dirs: { dataDir: MEMORY_DIR },
    acquire: async () => instance,
    release(crashSeed) {
      if (crashSeed !== undefined && !instance.dead) engine.ask(Command.crash, crashSeed);
    },
    files() {
      engine.add(Command.getFiles, FOLDER);
      return Object.fromEntries([...engine.flush().files].map(([path, data]) => [path.slice(FOLDER.length), data]));
    },
  };
}
