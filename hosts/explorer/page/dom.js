// The page is built only through these, which make text nodes of strings: nothing is parsed as HTML.

import { visible } from "./format.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

/** @param {string} text @param {() => void} onclick */
export const link = (text, onclick, className = "") => Object.assign(element("button", `link ${className}`, text), { onclick });

/** Hides the element if there is no text. @param {string} id @param {string} text */
export const showText = (id, text) => Object.assign(byId(id), { textContent: visible(text), hidden: !text });

/** @param {string} id @param {string} word */
export const showBadge = (id, word) => void (showText(id, word).className = `badge ${word}`);

/** Leaves equal content alone, so that a refresh takes no focus, selection or click. @param {string} id @param {HTMLElement[]} children */
function update(id, children) {
  const shown = byId(id).children;
  children.forEach((child, i) => {
    if (i === shown.length) byId(id).append(child);
    else if (!shown[i].isEqualNode(child)) shown[i].replaceWith(child);
  });
  while (shown.length > children.length) shown[children.length].remove();
}

/** @param {string} id @param {string} note goes first, unless it is empty @param {HTMLElement[]} items */
export const showList = (id, note, items) => update(id, note ? [element("li", "muted", note), ...items] : items);

/** @param {string} id @param {(Node | string)[]} headings @param {(Node | string)[][]} rows */
export function showTable(id, headings, rows) {
  /** @param {"th" | "td"} tag @param {(Node | string)[]} cells */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  update(id, [row("th", headings), ...rows.map((cells) => row("td", cells))]);
}
