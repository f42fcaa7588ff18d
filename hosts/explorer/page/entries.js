// Lists of transactions, newest first.

import { element, link } from "./dom.js";
import { bytesOf, hex, hexBytes, permissions, textOf, time } from "./format.js";

/** @import { Change, Entry } from "./view.js" */
/** @typedef {{moveTo: (zxid: bigint) => void, select: (path: string) => void, nameOf: (session: bigint) => string | undefined}} Links */

const SHOWN_CHANGES = 8;
const FURTHER_CHANGES = 1000;

export class Entries {
  #list;
  #links;
  /** @type {Entry[]} */
  #entries = [];
  /** The node whose path goes without saying. */
  #subject = "";

  /** @param {HTMLElement} list @param {Links} links */
  constructor(list, links) {
    this.#list = list;
    this.#links = links;
  }

  /** @param {Entry[]} entries oldest first @param {string} [subject] */
  show(entries, subject = "") {
    this.#subject = subject;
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
    const item = this.#list.querySelector(".current");
    if (!item) return;
    const [inner, outer] = [item.getBoundingClientRect(), this.#list.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom) this.#list.scrollTop += inner.top - outer.top;
  }

  /** @param {Entry} entry */
  #draw({ zxid, session, cxid, time: ms, type, changes, error, incomplete }) {
    const name = this.#links.nameOf(session);
    const who = element("span", "who", session ? `session ${name ? `${name}, ` : ""}${hex(session)}` : "the server");
    const item = element("li", "", element("div", "", link(hex(zxid), () => this.#links.moveTo(zxid)), who, element("time", "", time(ms))));
    // A client numbers its requests from 1, so a close with no number is the server's.
    const expired = type === "closeSession" && cxid === 0n ? "expired" : "";
    if (changes.length !== 1 || changes[0].type !== type) item.append(element("div", "steps", element("b", "", type), expired));
    item.append(...this.#drawChanges(changes, SHOWN_CHANGES));
    if (error) item.append(element("div", "failure", `refused, and changed nothing: ${error}`));
    if (incomplete) item.append(element("div", "failure", "the files do not show which nodes it deleted"));
    return item;
  }

  /** @param {Change[]} changes @param {number} limit @returns {HTMLElement[]} */
  #drawChanges(changes, limit) {
    const rows = changes.slice(0, limit).map((change) => this.#drawChange(change));
    if (changes.length <= limit) return rows;
    const showMore = () => more.replaceWith(...this.#drawChanges(changes.slice(limit), FURTHER_CHANGES));
    const more = element("div", "", link(`and ${changes.length - limit} more`, showMore));
    return [...rows, more];
  }

  /** @param {Change} change */
  #drawChange({ type, path, data, acl = [] }) {
    const { select } = this.#links;
    const bytes = bytesOf(data ?? "");
    const preview = data === undefined
      ? acl.map((entry) => `${entry.scheme}:${entry.id} (${permissions(entry)})`).join(", ")
      : (textOf(bytes, true) ?? hexBytes(bytes));
    const target = path === this.#subject ? "" : link(path, () => select(path), "path");
    return element("div", "", element("b", "", type), target, element("span", "preview", preview.replace(/\s+/g, " ")));
  }
}
