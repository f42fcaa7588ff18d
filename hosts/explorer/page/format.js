const MAX_JSON_INDENTS = 20;

/** A zxid or a session, as ZooKeeper prints it. @param {bigint} id */
export const hex = (id) => `0x${BigInt.asUintN(64, id).toString(16)}`;

/** @param {bigint | number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${Number(n) === 1 ? "" : "s"}`;

/** @param {bigint} ms */
export function time(ms) {
  const date = new Date(Number(ms));
  return Number.isNaN(date.getTime()) ? `${ms} ms` : date.toISOString().replace("T", " ");
}

/** Makes a bigint of each whole number's own digits, since a double would round zxids and sessions. @param {string} json */
export function parseExactly(json) {
  /** @param {string} _key @param {unknown} value @param {{source: string}} [context] */
  function revive(_key, value, context) {
    if (!Number.isInteger(value)) return value;
    if (!context) throw new Error("this browser cannot read 64-bit numbers from JSON: use a newer one");
    return BigInt(context.source);
  }
  return JSON.parse(json, revive);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

/** Returns undefined for bytes that are not mostly text. They may be cut inside a character. @param {Uint8Array} bytes */
export function textOf(bytes, isTruncated = false) {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: isTruncated });
  const controls = text.match(/[^\P{Cc}\t\r\n]/gu)?.length ?? 0;
  return text.includes("\uFFFD") || controls > Math.max(1, text.length / 10) ? undefined : text;
}

/** Escapes the characters that are invisible, or that reorder those around them. @param {string} text */
export const visible = (text) =>
  text.replace(/(?![\t\r\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16).toUpperCase()}}`);

/** Indents an object or an array, and changes no number, escape or order of keys. Returns undefined for other text. @param {string} text */
export function indentJSON(text) {
  try {
    if (!(JSON.parse(text) instanceof Object)) return undefined;
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = (step = 0) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, MAX_JSON_INDENTS))}`;
  };
  return text.replace(/"(?:[^"\\]|\\.)*"|[[{]\s*[\]}]|[[\]{},:]|\s+/gs, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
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

/** @param {string} parent @param {string} name */
export const childOf = (parent, name) => `${parent === "/" ? "" : parent}/${name}`;

/** ZooKeeper's rule, which its clients apply before they send a request. @param {string} text */
export const isPath = (text) => text === "/" || (/^(\/[^/]+)+$/.test(text) && !/\/\.\.?(\/|$)|[\p{Cc}\uD800-\uF8FF\uFFF0-\u{10FFFF}]/u.test(text));
