// The list of nodes. Only the visible rows are in the document.

import { byId, element } from "./dom.js";
import { baseName, parentOf, visible } from "./format.js";

/** @import { Rows } from "./view.js" */

const ROW_PX = 24;
const INDENT_PX = 14;
const MAX_INDENTS = 12;
const SPARE_ROWS = 8;

export class Tree {
  expanded = new Set(["/"]);
  #box = byId("tree");
  #canvas = this.#box.appendChild(element("div", ""));
  /** @type {Pick<Rows, "paths" | "children" | "kinds">} */
  #rows = { paths: [], children: [], kinds: [] };
  /** Search results have no hierarchy. */
  #flat = false;
  #selected = "/";
  #selectedRow = -1;
  #mustScroll = false;
  #listener;

  /** @param {{onSelect: (path: string) => void, onToggle: () => void, onScroll?: () => void}} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#box.onscroll = () => {
      this.#draw();
      listener.onScroll?.();
    };
    this.#box.onkeydown = (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.#press(event.key)) event.preventDefault();
    };
    new ResizeObserver(() => this.#draw()).observe(this.#box);
  }

  /** @param {Pick<Rows, "paths" | "children" | "kinds">} rows @param {boolean} flat */
  show(rows, flat) {
    [this.#rows, this.#flat] = [rows, flat];
    this.#canvas.style.height = `${rows.paths.length * ROW_PX}px`;
    this.#selectedRow = rows.paths.indexOf(this.#selected);
    if (this.#mustScroll) this.#scrollToSelected();
    this.#mustScroll = false;
    this.#draw();
  }

  /** Selects a node, and scrolls to it at the next show. @param {string} path */
  reveal(path) {
    [this.#selected, this.#mustScroll] = [path, true];
    while (path !== "/") {
      path = parentOf(path);
      this.expanded.add(path);
    }
  }

  /** @param {number} row */
  #select(row) {
    const { paths } = this.#rows;
    if (paths.length === 0) return;
    this.#selectedRow = Math.max(0, Math.min(row, paths.length - 1));
    this.#selected = paths[this.#selectedRow];
    this.#scrollToSelected();
    this.#draw();
    this.#listener.onSelect(this.#selected);
  }

  #scrollToSelected() {
    const top = Math.max(this.#selectedRow, 0) * ROW_PX;
    this.#box.scrollTop = Math.min(top, Math.max(this.#box.scrollTop, top + ROW_PX - this.#box.clientHeight));
  }

  /** @param {number} row */
  #isBranch(row) {
    return !this.#flat && this.#rows.children[row] > 0;
  }

  /** @param {number} row */
  #toggle(row) {
    if (!this.#isBranch(row)) return;
    const path = this.#rows.paths[row];
    if (!this.expanded.delete(path)) this.expanded.add(path);
    this.#listener.onToggle();
  }

  /** Returns whether the tree handles the key. @param {string} key */
  #press(key) {
    const row = this.#selectedRow;
    const page = Math.floor(this.#box.clientHeight / ROW_PX);
    const isOpen = this.#isBranch(row) && this.expanded.has(this.#selected);
    const target = { ArrowDown: row + 1, ArrowUp: row - 1, PageDown: row + page, PageUp: row - page, Home: 0, End: Infinity }[key];
    if (target !== undefined) this.#select(target);
    else if (key === "Enter" || key === " " || key === (isOpen ? "ArrowLeft" : "ArrowRight")) this.#toggle(row);
    else if (key === "ArrowRight") this.#select(row + 1);
    else if (key === "ArrowLeft" && !this.#flat) this.#select(this.#rows.paths.indexOf(parentOf(this.#selected)));
    else return false;
    return true;
  }

  /** Returns the first row that is drawn, and the one after the last. */
  visibleRows() {
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(Math.floor(scrollTop / ROW_PX) - SPARE_ROWS, 0);
    return [first, Math.min(Math.ceil((scrollTop + clientHeight) / ROW_PX) + SPARE_ROWS, this.#rows.paths.length)];
  }

  #draw() {
    const [first, end] = this.visibleRows();
    this.#canvas.replaceChildren(...Array.from({ length: end - first }, (_, i) => this.#drawRow(first + i)));
    if (first <= this.#selectedRow && this.#selectedRow < end) this.#box.setAttribute("aria-activedescendant", `row-${this.#selectedRow}`);
    else this.#box.removeAttribute("aria-activedescendant");
  }

  /** @param {number} row */
  #drawRow(row) {
    const [path, children, kind] = [this.#rows.paths[row], this.#rows.children[row], this.#rows.kinds[row]];
    const depth = this.#flat || path === "/" ? 0 : path.split("/").length - 1;
    const twisty = element("span", "twisty");
    const item = element("div", "row", twisty, element("span", "path", element("bdi", "", this.#flat ? path : baseName(path))));
    if (kind) item.append(element("span", `badge ${kind}`, kind));
    if (children > 0) item.append(element("span", "muted", children.toLocaleString("en")));
    if (this.#isBranch(row)) item.ariaExpanded = String(this.expanded.has(path));
    Object.assign(item, { id: `row-${row}`, role: "treeitem", title: visible(path), ariaLevel: depth + 1, ariaSelected: row === this.#selectedRow });
    Object.assign(item.style, { top: `${row * ROW_PX}px`, paddingLeft: `${4 + Math.min(depth, MAX_INDENTS) * INDENT_PX}px` });
    // A redraw between press and release would lose a click.
    item.onmousedown = (event) => {
      if (event.button !== 0) return;
      event.preventDefault();
      this.#box.focus();
      if (event.target === twisty || event.detail === 2) this.#toggle(row);
      this.#select(row);
    };
    return item;
  }
}
