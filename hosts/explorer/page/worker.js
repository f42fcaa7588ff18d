// All of the engine's work happens here, so that the page never waits for it.

import { fetchOK, read } from "./files.js";
import { messageOf } from "./format.js";
import { Playground } from "./playground.js";
import { View } from "./view.js";

/** @typedef {typeof methods} Methods */

/** @type {WebAssembly.Module | undefined} */
let compiled;
/** @type {View} */
let view;
/** @type {{playground: Playground, view: View} | undefined} */
let live;

async function loadModule() {
  compiled ??= await WebAssembly.compile(await (await fetchOK(new URL("../../paddock.wasm", import.meta.url))).arrayBuffer());
  return compiled;
}

const methods = {
  /** If it fails, the view that was open stays. @param {import("./files.js").Input[]} inputs @param {string[]} folders */
  async open(inputs, folders) {
    const next = await View.create(await loadModule());
    for await (const { name, data } of read(inputs)) next.put(name, data);
    const overview = next.open(folders);
    view = next;
    return overview;
  },

  /** Opens the playground's files as they are after the action. @param {import("./playground.js").Action} [action] */
  async play(action) {
    const module = await loadModule();
    live ??= { playground: await Playground.create(module), view: await View.create(module) };
    const { playground } = live;
    const written = action && (await playground.act(action));
    view = live.view;
    for (const [name, data] of Object.entries(playground.files())) view.put(name, data);
    return { overview: view.open(), events: playground.takeEvents(), running: playground.running, names: playground.names, watches: playground.watches(), written };
  },

  /** @type {View["tree"]} */
  tree: (...args) => view.tree(...args),
  /** @type {View["node"]} */
  node: (...args) => view.node(...args),
  /** @type {View["history"]} */
  history: (...args) => view.history(...args),
  /** @type {View["zxidAt"]} */
  zxidAt: (...args) => view.zxidAt(...args),
};

// Calls run one at a time, and are answered in order.
let queue = Promise.resolve();
self.onmessage = (/** @type {MessageEvent<{method: keyof Methods, args: unknown[]}>} */ { data: { method, args } }) => {
  queue = queue
    .then(() => Reflect.apply(methods[method], undefined, args))
    .then((result) => self.postMessage({ result }), (error) => self.postMessage({ error: messageOf(error) }));
};
