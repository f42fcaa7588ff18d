import { OPTION_NAMES, refuseUnknown } from "./options.js";
import { Server } from "./server.js";

/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("./options.js").LogRecord} LogRecord */
/** @typedef {import("./values.js").Request} Request */
/** @typedef {import("./streams.js").Connection} Connection */

export { Server };

/** @type {WebAssembly.Module | undefined} */
let compiled;

async function fetchModule() {
  const response = await fetch(new URL("../paddock.wasm", import.meta.url));
  if (!response.ok) throw new Error(`cannot fetch ${response.url} (status ${response.status}): serve it, or pass the option module`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/**
 * Starts a server in memory. A page has no sockets, so clients come through `connect`.
 * @param {Options} [options]
 */
export async function start(options = {}) {
  refuseUnknown(options, OPTION_NAMES);
  if (!options.module) compiled ??= await fetchModule();
  const module = /** @type {WebAssembly.Module} */ (options.module ?? compiled);
  return Server.launch(new Server({ module, defer: (task) => queueMicrotask(task) }, options));
}
