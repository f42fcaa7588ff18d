/**
 * The engine's settings, by the names in docs/abi.md. Most are zoo.cfg keys.
 * @typedef {Record<string, number | boolean | string | string[] | object>} Settings
 */

/**
 * @typedef {object} LogRecord
 * @property {"debug" | "info" | "warn" | "error"} level
 * @property {string} message
 * @property {Record<string, string | number | boolean>} fields
 */

/**
 * @typedef {object} Options
 * @property {Settings} [settings] Changes to the defaults, which have a tick of 100 ms and sessions of up to a day.
 * @property {boolean} [manualClock] Stops the server's clock, so that only `advance` moves it.
 * @property {Record<string, string | Uint8Array>} [tree] Data to start with, by path. Missing parents are made.
 * @property {Record<string, Uint8Array>} [files] The contents of a version-2 folder to start from, by file name. In memory only.
 * @property {boolean} [recordRequests] False keeps `requests` empty.
 * @property {(record: LogRecord) => void} [log] Receives the server's log. By default only a failure is shown, on the console.
 * @property {WebAssembly.Module} [module] A compiled paddock.wasm, in place of the one in this package.
 */

export const OPTION_NAMES = ["settings", "manualClock", "tree", "files", "recordRequests", "log", "module"];

/**
 * A misspelt dataDir would otherwise keep the data in memory, with no error.
 * @param {object} options
 * @param {string[]} names
 */
export function refuseUnknown(options, names) {
  for (const name of Object.keys(options)) {
    if (!names.includes(name)) throw new TypeError(`start has no option ${JSON.stringify(name)}: its options are ${names.join(", ")}`);
  }
}
