// The page is built only through these, which make text nodes of strings: nothing is parsed as HTML.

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
  made.append(...children);
  return made;
}

/** @param {string} text @param {() => void} onclick */
export const link = (text, onclick, className = "") => Object.assign(element("button", `link ${className}`, text), { onclick });

/** Hides the element if there is no text. @param {string} id @param {string} text */
export const showText = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });

/** @param {string} id @param {string} word */
export const showBadge = (id, word) => void (showText(id, word).className = `badge ${word}`);
