// One node's data, Stat and ACL.

import { byId, element, inputById, link, showBadge, showText } from "./dom.js";
import { bytesOf, count, hex, hexDump, indentJSON, permissions, textOf, time, visible } from "./format.js";

/** @import { Znode } from "./view.js" */

/** Laying out more would stall the page. */
const SHOWN_BYTES = 64 << 10;

/** @param {string} path @param {string} reason */
export function showAbsence(path, reason) {
  showText("node-path", path);
  showText("absent", reason);
  showBadge("node-kind", "");
  byId("node").hidden = true;
}

/** @param {Znode} node @param {(zxid: bigint) => void} [moveTo] @param {string} [note] */
export function showNode({ path, data, stat, acl, kind, ttlMs }, moveTo, note = "") {
  showAbsence(path, note);
  showBadge("node-kind", kind ?? "");
  byId("node").hidden = false;
  showData(data);

  /** @param {string} name @param {bigint} value */
  function describe(name, value) {
    if (name.endsWith("zxid")) return moveTo ? link(hex(value), () => moveTo(value)) : hex(value);
    if (name.endsWith("time")) return time(value);
    return name === "ephemeralOwner" ? hex(value) : String(value);
  }
  const fields = Object.entries({ ...stat, ...(ttlMs && { ttlMs }) });
  byId("stat").replaceChildren(...fields.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", describe(name, value))]));
  byId("acl").replaceChildren(
    ...acl.map((entry) => element("li", "", element("span", "path", `${entry.scheme}:${entry.id}`), element("span", "muted", permissions(entry)))),
  );
}

/** @param {string | null} data */
function showData(data) {
  const whole = bytesOf(data ?? "");
  const bytes = whole.subarray(0, SHOWN_BYTES);
  const isTruncated = bytes.length < whole.length;
  const text = textOf(bytes, isTruncated);
  byId("data-size").textContent = data === null ? "null" : count(whole.length, "byte") + (isTruncated ? ", of which the first 64 KiB are shown" : "");

  const asHex = inputById("hex");
  if (asHex.disabled || text === undefined) asHex.checked = text === undefined;
  asHex.disabled = text === undefined;
  const [raw, indented] = [inputById("raw"), text && indentJSON(text)];
  byId("raw-label").hidden = !indented;
  function draw() {
    const shown = asHex.checked ? hexDump(bytes) : visible((!raw.checked && indented) || text || "");
    Object.assign(byId("data"), { className: asHex.checked ? "hex" : "", textContent: shown });
  }
  asHex.onchange = raw.onchange = draw;
  draw();
}
