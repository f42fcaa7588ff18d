// The selected zxid and node, and the panes that show them.

import { byId, inputById, showText } from "./dom.js";
import { Entries } from "./entries.js";
import { count, hex, messageOf } from "./format.js";
import { showAbsence, showNode } from "./node.js";
import { ask } from "./remote.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

/** @import { Overview } from "./view.js" */

const LOG_ENTRIES = 30;
const HISTORY_ENTRIES = 200;
const END = (1n << 63n) - 1n;

export class Panes {
  zxid = 0n;
  #path = "/";
  #historyEnd = END;
  #search = inputById("search");
  #tree = new Tree({ onSelect: (path) => this.#show(path), onToggle: () => this.#refresh("tree") });
  #history = new Entries(byId("history"), { moveTo: (zxid) => this.moveTo(zxid) });
  #log = new Entries(byId("log"), { moveTo: (zxid) => this.moveTo(zxid), select: (path) => this.select(path) });
  timeline = new Timeline((zxid) => this.moveTo(zxid));

  /** Cheapest first: the last two read all the logs. */
  #loaders = { node: this.#loadNode, tree: this.#loadTree, log: this.#loadLog, history: this.#loadHistory };
  /** @type {Set<string>} */
  #stale = new Set();
  #loading = false;

  constructor() {
    this.#search.oninput = () => {
      this.#tree.reveal(this.#path);
      this.#refresh("tree");
    };
    this.#search.onkeydown = ({ key }) => {
      if (key === "Enter" || key === "ArrowDown") byId("tree").focus();
    };
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || (event.target instanceof HTMLInputElement && event.target.type !== "range")) return;
      event.preventDefault();
      this.#search.focus();
    });
  }

  /** Shows the latest zxid that the files can give. @param {Overview} overview */
  open(overview) {
    byId("timeline").hidden = byId("panes").hidden = false;
    this.timeline.show(overview);
    this.moveTo(overview.start?.zxid ?? overview.restorable.at(-1)?.to ?? overview.runs.at(-1)?.to ?? 0n);
    this.#show(this.#path);
  }

  /** @param {bigint} zxid */
  moveTo(zxid) {
    this.zxid = zxid;
    this.timeline.point(zxid);
    this.#history.point(zxid);
    this.#refresh("node", "tree", "log");
  }

  /** @param {string} path */
  select(path) {
    this.#search.value = "";
    this.#tree.reveal(path);
    this.#refresh("tree");
    this.#show(path);
  }

  /** @param {string} path */
  #show(path) {
    if (path !== this.#path) {
      this.#history.show([]);
      showText("history-note", "Reading the logs…");
    }
    [this.#path, this.#historyEnd] = [path, END];
    this.#refresh("node", "history");
  }

  /** Asks the worker one thing at a time, so a dragged slider or a held key builds no backlog. @param {...string} panes */
  #refresh(...panes) {
    for (const pane of panes) this.#stale.add(pane);
    if (!this.#loading) void this.#loadStale();
  }

  async #loadStale() {
    this.#loading = true;
    byId("panes").ariaBusy = "true";
    while (this.#stale.size > 0) {
      for (const [pane, load] of Object.entries(this.#loaders)) {
        // Reading the logs can wait until the zxid and the node have stopped changing.
        const canWait = (pane === "log" || pane === "history") && (this.#stale.has("node") || this.#stale.has("tree"));
        if (!canWait && this.#stale.delete(pane)) await load.call(this).catch((error) => showText("error", messageOf(error)));
      }
    }
    this.#loading = false;
    byId("panes").ariaBusy = "false";
  }

  async #loadTree() {
    const search = this.#search.value;
    try {
      const rows = await ask("tree", this.zxid, search, [...this.#tree.expanded]);
      const found = (rows.paths.length + rows.omitted).toLocaleString("en");
      const total = search ? `${found} of ${count(rows.nodes, "node")}` : `${count(rows.nodes, "node")} · ${count(rows.sessions, "session")}`;
      showText("count", total);
      showText("refusal", rows.omitted ? `The last ${count(rows.omitted, "row")} did not fit. Search to narrow them down.` : "");
      this.#tree.show(rows, search !== "");
    } catch (error) {
      showText("count", "");
      showText("refusal", messageOf(error));
      this.#tree.show({ paths: [], children: [], kinds: [] }, false);
    }
  }

  async #loadNode() {
    const [zxid, path] = [this.zxid, this.#path];
    try {
      const node = await ask("node", zxid, path);
      if (node) showNode(node, (to) => this.moveTo(to));
      else showAbsence(path, `There is no such node at zxid ${hex(zxid)}.`);
    } catch {
      showAbsence(path, `The files cannot give the tree at zxid ${hex(zxid)}.`); // the tree's pane has the reason
    }
  }

  async #loadLog() {
    const { axis } = this.timeline;
    const from = axis.zxidAt(Math.max(axis.positionOf(this.zxid) - LOG_ENTRIES, 0));
    this.#log.show((await ask("history", from, this.zxid, "", LOG_ENTRIES)).entries);
    this.#log.point(this.zxid);
  }

  async #loadHistory() {
    const [path, end] = [this.#path, this.#historyEnd];
    const { entries, earlier, gaps } = await ask("history", 0n, end, path, HISTORY_ENTRIES);
    if (this.#stale.has("history")) return;
    this.#history.show(entries);
    this.#history.point(this.zxid);
    const changes = count(BigInt(entries.length) + earlier, "transaction");
    showText("history-note", `${changes} ${end === END ? "in the logs" : `up to ${hex(end)}`}${gaps ? ", which have gaps" : ""}`);
    Object.assign(byId("earlier"), {
      hidden: !earlier && end === END,
      textContent: earlier ? "Earlier" : "Newest",
      onclick: () => {
        this.#historyEnd = earlier ? entries[0].zxid - 1n : END;
        this.#refresh("history");
      },
    });
  }
}
