// The part of a live server's tree that has been opened.

import { showText } from "./dom.js";
import { childOf, count, messageOf } from "./format.js";
import { call } from "./host.js";

/** @import { Tree } from "./tree.js" */
/** @typedef {Record<string, bigint>} Stat */

/** Keeps a list within the height that browsers can scroll. */
const MAX_ROWS = 500_000;

export class LiveTree {
  #tree;
  /** The children of each open node, as of its pzxid. @type {Map<string, {names: string[], pzxid?: bigint, problem?: string}>} */
  #listings = new Map();
  /** @type {{paths: string[], children: number[], kinds: string[]}} */
  #rows = { paths: [], children: [], kinds: [] };
  /** What the rows were made for. */
  #madeFor = "";
  /** @type {Map<string, Stat | null>} */
  #stats = new Map();

  /** @param {Tree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  /** Lists again only the open nodes whose children have changed. @param {string} filter */
  async load(filter) {
    const open = [...this.#tree.expanded].sort();
    /** @type {(Stat | null)[]} */
    const stats = await call("stats", { paths: open });
    const listings = new Map();
    let changed = false;
    for (const [i, path] of open.entries()) {
      const known = this.#listings.get(path);
      const isCurrent = known && !known.problem && known.pzxid === stats[i]?.pzxid;
      changed ||= !isCurrent;
      listings.set(path, isCurrent ? known : await list(path, stats[i]));
    }
    this.#listings = listings;
    const madeFor = JSON.stringify([open, filter]);
    if (changed || madeFor !== this.#madeFor) this.#makeRows(filter.toLowerCase());
    this.#madeFor = madeFor;
    this.#tree.show(this.#rows, filter !== "");
    await this.#describeVisibleRows(filter !== "");
  }

  /** @param {string} filter */
  #makeRows(filter) {
    /** @type {string[][]} */
    const [found, problems] = [[], []];
    for (let pending = ["/"], path = pending.pop(); path; path = pending.pop()) {
      if (!filter || path.toLowerCase().includes(filter)) found.push(path);
      const { names = [], problem } = this.#listings.get(path) ?? {};
      if (problem) problems.push(problem);
      for (const name of names.toReversed()) pending.push(childOf(path, name));
    }
    const paths = found.slice(0, MAX_ROWS);
    if (found.length > MAX_ROWS) problems.push(`The last ${count(found.length - MAX_ROWS, "row")} did not fit. Filter to narrow them down.`);
    showText("refusal", problems.join("\n"));
    showText("count", `${count(found.length, "node")} ${filter ? "among those opened" : "opened"}`);
    this.#rows = { paths, children: paths.map(() => 0), kinds: paths.map(() => "") };
    paths.forEach((path, row) => this.#describe(row, this.#stats.get(path)));
  }

  /** @param {boolean} flat */
  async #describeVisibleRows(flat) {
    const [first, end] = this.#tree.visibleRows();
    const paths = this.#rows.paths.slice(first, end);
    /** @type {(Stat | null)[]} */
    const stats = await call("stats", { paths });
    this.#stats = new Map(paths.map((path, i) => [path, stats[i]]));
    stats.forEach((stat, i) => this.#describe(first + i, stat));
    this.#tree.show(this.#rows, flat);
  }

  /** @param {number} row @param {Stat | null | undefined} stat */
  #describe(row, stat) {
    this.#rows.children[row] = Number(stat?.numChildren ?? 0);
    this.#rows.kinds[row] = stat?.ephemeralOwner ? "ephemeral" : "";
  }
}

/** @param {string} path @param {Stat | null} stat */
const list = (path, stat) =>
  call("children", { path }, JSON.parse).then((names) => ({ names, pzxid: stat?.pzxid }), (error) => ({ names: [], problem: messageOf(error) }));
