/** A zxid or a session, as ZooKeeper prints it. @param {bigint} id */
export const hex = (id) => `0x${BigInt.asUintN(64, id).toString(16)}`;

/** @param {bigint | number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${Number(n) === 1 ? "" : "s"}`;

/** @param {bigint} ms */
export function time(ms) {
  const date = new Date(Number(ms));
  return Number.isNaN(date.getTime()) ? `${ms} ms` : date.toISOString().replace("T", " ");
}

/** Makes a bigint of each number's own digits, since a double would round zxids and sessions. @param {string} json */
export function parseExactly(json) {
  /** @param {string} _key @param {unknown} value @param {{source: string}} [context] */
  function revive(_key, value, context) {
    if (typeof value !== "number") return value;
    if (!context) throw new Error("this browser cannot read 64-bit numbers from JSON: use a newer one");
    return BigInt(context.source);
  }
  return JSON.parse(json, revive);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

/** Returns undefined for bytes that text would misrepresent. They may be cut inside a character. @param {Uint8Array} bytes */
export function textOf(bytes, isTruncated = false) {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: isTruncated });
  return /\uFFFD|[^\P{Cc}\t\r\n]/u.test(text) ? undefined : text;
}

/** @param {Uint8Array} bytes */
export const hexBytes = (bytes) => Array.from(bytes, (b) => b.toString(16).padStart(2, "0")).join(" ");

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const width = 12;
  const lines = [];
  for (let at = 0; at < bytes.length; at += width) {
    const line = bytes.subarray(at, at + width);
    const ascii = String.fromCharCode(...line).replace(/[^ -~]/g, ".");
    lines.push(`${at.toString(16).padStart(5, "0")}  ${hexBytes(line).padEnd(3 * width)} ${ascii}`);
  }
  return lines.join("\n");
}

/** @param {import("./view.js").ACL} entry */
export function permissions({ perms }) {
  const names = ["read", "write", "create", "delete", "admin"];
  return names.filter((_, bit) => (perms >> BigInt(bit)) & 1n).join(", ") || "none";
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || "/";

/** The host's report has its own system's separators. @param {string} path */
export const fileName = (path) => baseName(path.replaceAll("\\", "/"));

/** @param {string} path */
export const parentOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";
