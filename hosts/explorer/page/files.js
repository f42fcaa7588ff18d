// Finds the files of a data directory among those that were picked or dropped, and reads them.

/** A file, and the folder that it was in. @typedef {{folder: string, file: File}} Picked */
/** @typedef {{name: string, from: File}} Input */

const VERSION_DIR = "version-2";
const MAX_BYTES = 1 << 30;
/** More than a request can hold, so a record that ends in a hole still lies within its file. */
const KEPT_PADDING = 2 << 20;
const TOO_LARGE = "the files hold more than 1 GiB, which is the page's limit: paddock explore DIR has none";

/** @param {FileList} files @returns {Picked[]} */
export const fromPicker = (files) =>
  Array.from(files, (file) => ({ folder: file.webkitRelativePath.split("/").slice(0, -1).join("/"), file }))
    .filter(({ folder }) => !folder.includes("/") || folder.endsWith(`/${VERSION_DIR}`));

/** @param {DataTransfer} transfer @returns {Promise<Picked[]>} */
export async function fromDrop(transfer) {
  const entries = Array.from(transfer.items, (item) => item.webkitGetAsEntry()).filter((entry) => entry !== null);
  // A dataDir, or the folder above a dataDir and a dataLogDir, is the highest folder that may be dropped.
  return (await Promise.all(entries.map((entry) => walk(entry, "", 3)))).flat();
}

/** @param {FileSystemEntry} entry @param {string} folder @param {number} depth @returns {Promise<Picked[]>} */
async function walk(entry, folder, depth) {
  if (entry.isFile) {
    if (!isDataFile(entry.name) || (folder.includes("/") && !folder.endsWith(`/${VERSION_DIR}`))) return [];
    return [{ folder, file: await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject)) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  while (depth > 0) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    for (const child of batch) found.push(...(await walk(child, entry.fullPath.slice(1), depth - 1)));
  }
  return found;
}

/** @param {string} name */
const isDataFile = (name) => /^(log\.|snapshot\.|(paddock\.state|paddock\.raft|currentEpoch|acceptedEpoch)$)/.test(name);

/** @param {Picked[]} pick @returns {string | undefined} "log" or "snapshot", if it has only the other kind */
export function missingKind(pick) {
  const missing = ["log", "snapshot"].filter((kind) => !pick.some(({ file }) => file.name.startsWith(`${kind}.`)));
  return missing.length === 1 ? missing[0] : undefined;
}

/**
 * Takes the one folder that has snapshots and the one that has logs. Mixing servers' files would show a false history.
 * @param {Picked[][]} picks
 * @returns {{folders: string[], inputs: Input[]}}
 */
export function choose(picks) {
  const folders = picks.flatMap((pick) => [...new Set(pick.map(({ folder }) => folder))].map((name) => ({
    name, files: pick.filter(({ folder, file }) => folder === name && isDataFile(file.name)).map(({ file }) => file),
  })));
  const chosen = new Set(["snapshot", "log"].flatMap((kind) => {
    const pattern = new RegExp(`^${kind}\\.[0-9a-f]+(\\.gz|\\.snappy)?$`);
    const candidates = folders.filter(({ files }) => files.some((file) => pattern.test(file.name)));
    if (candidates.length > 1) throw new Error(`there are ${kind}s in both ${candidates[0].name} and ${candidates[1].name}: open one server's files at a time`);
    return candidates;
  }));
  if (chosen.size === 0) throw new Error("there is no log or snapshot there: choose a dataDir, or its version-2 folder");
  return {
    folders: Array.from(chosen, ({ name }) => name),
    inputs: [...chosen].flatMap(({ files }) => files.map((file) => ({ name: file.name, from: file }))),
  };
}

/** @param {string | URL} url */
export async function fetchOK(url) {
  const response = await fetch(url);
  if (response.ok) return response;
  const isPlain = response.headers.get("content-type")?.startsWith("text/plain");
  throw new Error(`cannot fetch ${url} (status ${response.status})${isPlain ? `: ${await response.text()}` : ""}`);
}

/** Yields each file, without most of the zeros that a log is preallocated with. @param {Input[]} inputs */
export async function* read(inputs) {
  let bytesLeft = MAX_BYTES;
  for (const { name, from } of inputs) {
    const isLog = name.startsWith("log.");
    if (from.size > (isLog ? MAX_BYTES : bytesLeft)) throw new Error(TOO_LARGE);
    const buffer = await from.arrayBuffer().catch((cause) => {
      throw new Error(`cannot read ${name} (${cause.message}): if a server is writing there, open a copy, or use paddock explore DIR`);
    });
    let data = new Uint8Array(buffer);
    if (isLog) data = data.subarray(0, data.findLastIndex((byte) => byte !== 0) + KEPT_PADDING);
    bytesLeft -= data.length;
    if (bytesLeft < 0) throw new Error(TOO_LARGE);
    yield { name, data };
  }
}
