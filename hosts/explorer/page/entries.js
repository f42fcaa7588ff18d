// Lists of transactions, newest first.

import { element, link } from "./dom.js";
import { bytesOf, hex, hexBytes, permissions, textOf, time } from "./format.js";

/** @import { Change, Entry } from "./view.js" */
/** @typedef {{moveTo: (zxid: bigint) => void, select?: (path: string) => void}} Links Without select, paths are left out. */

const SHOWN_CHANGES = 8;

export class Entries {
  #list;
  #links;
  /** @type {Entry[]} */
  #entries = [];

  /** @param {HTMLElement} list @param {Links} links */
  constructor(list, links) {
    this.#list = list;
    this.#links = links;
  }

  /** @param {Entry[]} entries oldest first */
  show(entries) {
    const hadFocus = this.#list.contains(document.activeElement);
    this.#entries = entries.toReversed();
    this.#list.replaceChildren(...this.#entries.map((entry) => this.#draw(entry)));
    this.#list.scrollTop = 0;
    if (hadFocus) this.#list.querySelector("button")?.focus();
  }

  /** Marks the last entry that has happened by zxid, and dims the later ones. @param {bigint} zxid */
  point(zxid) {
    const current = this.#entries.find((entry) => entry.zxid <= zxid);
    this.#entries.forEach((entry, i) => {
      this.#list.children[i].classList.toggle("later", entry.zxid > zxid);
      this.#list.children[i].classList.toggle("current", entry === current);
    });
  }

  /** @param {Entry} entry */
  #draw({ zxid, session, time: ms, type, changes, error, incomplete }) {
    const who = element("span", "who", session ? `session ${hex(session)}` : "the server");
    const item = element("li", "", element("div", "", link(hex(zxid), () => this.#links.moveTo(zxid)), who, element("time", "", time(ms))));
    if (changes.length !== 1 || changes[0].type !== type) item.append(element("div", "steps", element("b", "", type)));
    item.append(...changes.slice(0, SHOWN_CHANGES).map((change) => this.#drawChange(change)));
    if (changes.length > SHOWN_CHANGES) item.append(element("div", "muted", `and ${changes.length - SHOWN_CHANGES} more`));
    if (error) item.append(element("div", "failure", `refused, and changed nothing: ${error}`));
    if (incomplete) item.append(element("div", "failure", "the files do not show which nodes it deleted"));
    return item;
  }

  /** @param {Change} change */
  #drawChange({ type, path, data, acl = [] }) {
    const { select } = this.#links;
    const bytes = bytesOf(data ?? "");
    const preview = data === undefined
      ? acl.map((entry) => `${entry.scheme}:${entry.id} (${permissions(entry)})`).join(", ")
      : (textOf(bytes, true) ?? hexBytes(bytes));
    const target = select ? link(path, () => select(path), "path") : "";
    return element("div", "", element("b", "", type), target, element("span", "preview", preview.replace(/\s+/g, " ")));
  }
}
