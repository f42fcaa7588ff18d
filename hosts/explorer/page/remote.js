// The page's side of worker.js.

/** @import { Methods } from "./worker.js" */

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
/** Oldest first. @type {{resolve: (result: any) => void, reject: (error: Error) => void}[]} */
const waiting = [];
/** @type {Error | undefined} */
let failure;

worker.addEventListener("message", ({ data }) => {
  const call = waiting.shift();
  if ("error" in data) call?.reject(new Error(data.error));
  else call?.resolve(data.result);
});
worker.addEventListener("error", ({ message }) => {
  failure = new Error(`the engine's worker failed (${message ?? "it could not be loaded"}): reload the page`);
  for (const call of waiting.splice(0)) call.reject(failure);
});

/**
 * @template {keyof Methods} M
 * @param {M} method
 * @param {Parameters<Methods[M]>} args
 * @returns {Promise<Awaited<ReturnType<Methods[M]>>>}
 */
export function ask(method, ...args) {
  if (failure) return Promise.reject(failure);
  worker.postMessage({ method, args });
  return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
}

/** The files that the worker has open. @type {import("./panes.js").Source} */
export const workerFiles = {
  tree: (...args) => ask("tree", ...args),
  node: (...args) => ask("node", ...args),
  history: (...args) => ask("history", ...args),
  zxidAt: (...args) => ask("zxidAt", ...args),
};
