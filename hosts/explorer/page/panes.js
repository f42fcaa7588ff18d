// The selected zxid and node, and the panes that show them.

import { writeAddress } from "./address.js";
import { byId, inputById, showText } from "./dom.js";
import { Entries } from "./entries.js";
import { count, hex, messageOf } from "./format.js";
import { showAbsence, showNode } from "./node.js";
import { workerFiles } from "./remote.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

/** @import { Entry, Overview, View, Znode } from "./view.js" */
/** @typedef {{[M in "tree" | "node" | "history" | "zxidAt"]: (...args: Parameters<View[M]>) => Promise<ReturnType<View[M]>>}} Source */

const LOG_ENTRIES = 30;
const HISTORY_ENTRIES = 200;
const END = (1n << 63n) - 1n;

export class Panes {
  zxid = 0n;
  /** The playground's names for its sessions. @type {Map<bigint, string>} */
  names = new Map();
  /** @type {(path: string) => void} */
  onSelect = () => {};
  #source = workerFiles;
  /** The name of the folder, if it was picked or dropped. */
  #folder = "";
  #path = "/";
  #isAbsent = false;
  #historyEnd = END;
  /** History has every change from this zxid up to #historyEnd. */
  #historyStart = 0n;
  /** False after Earlier or Newest. */
  #historyFollows = true;
  /** @type {Entry[]} */
  #changes = [];
  /** A deleted node, as it last was. @type {{deletedAt: bigint, node: Znode} | undefined} */
  #lastValue;
  #search = inputById("search");
  #tree = new Tree({ onSelect: (path) => this.#choose(path), onToggle: () => this.#refresh("tree") });
  /** @type {import("./entries.js").Links} */
  #links = { moveTo: (zxid) => this.moveTo(zxid), select: (path) => this.select(path), nameOf: (session) => this.names.get(session) };
  #history = new Entries(byId("history"), this.#links);
  #log = new Entries(byId("log"), this.#links);
  timeline = new Timeline((zxid) => this.moveTo(zxid), (ms) => this.#moveToTime(ms));

  /** Most urgent first. */
  #loaders = { node: this.#loadNode, tree: this.#loadTree, log: this.#loadLog, history: this.#loadHistory, lastValue: this.#loadLastValue };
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
  }

  /** Shows the latest zxid that the files can give. @param {Overview} overview @param {Source} source */
  open(overview, source = workerFiles, folder = "") {
    [this.#source, this.#folder, this.#lastValue] = [source, folder, undefined];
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
    this.#followSlider();
  }

  #followSlider() {
    this.#historyFollows = true;
    if (this.#historyStart <= this.zxid && this.zxid <= this.#historyEnd) return;
    [this.#historyStart, this.#historyEnd] = [0n, this.zxid];
    this.#refresh("history");
  }

  /** @param {bigint} ms */
  #moveToTime(ms) {
    showText("error", "");
    this.#source.zxidAt(ms).then((zxid) => this.moveTo(zxid), (error) => showText("error", messageOf(error)));
  }

  /** @param {string} path */
  select(path) {
    this.#search.value = "";
    this.#tree.reveal(path);
    this.#refresh("tree");
    this.#choose(path);
  }

  /** @param {string} path */
  #choose(path) {
    this.#show(path);
    this.onSelect(path);
  }

  /** @param {string} path */
  #show(path) {
    if (path !== this.#path) {
      this.#history.show([]);
      showText("history-note", "Reading the logs…");
    }
    [this.#path, this.#historyStart, this.#historyEnd, this.#historyFollows] = [path, 0n, END, true];
    this.#refresh("node", "history");
  }

  /** Asks one thing at a time, so a dragged slider or a held key builds no backlog. @param {...string} panes */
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
        const canWait = pane !== "node" && pane !== "tree" && (this.#stale.has("node") || this.#stale.has("tree"));
        if (!canWait && this.#stale.delete(pane)) await load.call(this).catch((error) => showText("error", messageOf(error)));
      }
    }
    this.#loading = false;
    byId("panes").ariaBusy = "false";
    writeAddress({ folder: this.#folder, zxid: hex(this.zxid), path: this.#path });
  }

  async #loadTree() {
    const search = this.#search.value;
    try {
      const rows = await this.#source.tree(this.zxid, search, [...this.#tree.expanded]);
      const found = (rows.paths.length + rows.omitted).toLocaleString("en");
      const total = search ? `${found} of ${count(rows.nodes, "node")}` : `${count(rows.nodes, "node")} · ${count(rows.sessions, "session")}`;
      showText("count", rows.deleted.length > 0 ? `${total}, and ${rows.deleted.length.toLocaleString("en")} deleted` : total);
      showText("refusal", rows.omitted ? `The last ${count(rows.omitted, "row")} did not fit. Search to narrow them down.` : "");
      const { paths, children, kinds, deleted } = rows;
      this.#tree.show({ paths: paths.concat(deleted), children, kinds: kinds.concat(deleted.map(() => "deleted")) }, search !== "");
    } catch (error) {
      showText("count", "");
      showText("refusal", messageOf(error));
      this.#tree.show({ paths: [], children: [], kinds: [] }, false);
    }
  }

  async #loadNode() {
    const [zxid, path] = [this.zxid, this.#path];
    this.#isAbsent = false;
    try {
      const node = await this.#source.node(zxid, path);
      if (node) showNode(node, (to) => this.moveTo(to));
      else showAbsence(path, `There is no such node at zxid ${hex(zxid)}.`);
      this.#isAbsent = !node;
      this.#stale.add("lastValue");
    } catch {
      showAbsence(path, `The files cannot give the tree at zxid ${hex(zxid)}.`); // the tree's pane has the reason
    }
  }

  async #loadLastValue() {
    const path = this.#path;
    const last = this.#changes.findLast(({ zxid, error, changes }) => zxid <= this.zxid && !error && changes.some((change) => change.path === path));
    if (!this.#isAbsent || !last) return;
    if (this.#lastValue?.deletedAt !== last.zxid || this.#lastValue.node.path !== path) {
      const { axis } = this.timeline;
      const node = await this.#source.node(axis.zxidAt(axis.positionOf(last.zxid) - 1), path).catch(() => null); // History still has the logged values
      this.#lastValue = node ? { deletedAt: last.zxid, node } : undefined;
    }
    if (!this.#lastValue || this.#stale.has("node")) return;
    const note = `Deleted at zxid ${hex(last.zxid)} by ${last.session ? `session ${hex(last.session)}` : "the server"}. This is how it last was.`;
    showNode({ ...this.#lastValue.node, kind: "deleted" }, (to) => this.moveTo(to), note);
  }

  async #loadLog() {
    const { axis } = this.timeline;
    const from = axis.zxidAt(Math.max(axis.positionOf(this.zxid) - LOG_ENTRIES, 0));
    this.#log.show((await this.#source.history(from, this.zxid, "", LOG_ENTRIES)).entries);
    this.#log.point(this.zxid);
  }

  async #loadHistory() {
    const [path, end] = [this.#path, this.#historyEnd];
    const { entries, earlier, gaps } = await this.#source.history(0n, end, path, HISTORY_ENTRIES);
    if (this.#stale.has("history")) return;
    [this.#changes, this.#historyStart] = [entries, earlier ? entries[0].zxid : 0n];
    this.#stale.add("lastValue");
    if (this.#historyFollows) this.#followSlider();
    this.#history.show(entries, path);
    this.#history.point(this.zxid);
    const changes = count(BigInt(entries.length) + earlier, "transaction");
    showText("history-note", `${changes} ${end === END ? "in the logs" : `up to ${hex(end)}`}${gaps ? ", which have gaps" : ""}`);
    Object.assign(byId("earlier"), {
      hidden: !earlier && end === END,
      textContent: earlier ? "Earlier" : "Newest",
      onclick: () => {
        [this.#historyEnd, this.#historyFollows] = [earlier ? entries[0].zxid - 1n : END, false];
        this.#refresh("history");
      },
    });
  }
}
