// A live server's panes. They ask again each second, while the page is visible.

import { Activity, clientText, gapsText } from "./activity.js";
import { readAddress, writeAddress } from "./address.js";
import { byId, element, inputById, link, showList, showText } from "./dom.js";
import { Editor } from "./editor.js";
import { hex, isPath, messageOf, parentOf, time } from "./format.js";
import { call } from "./host.js";
import { LiveTree } from "./live-tree.js";
import { showAbsence, showNode } from "./node.js";
import { Tree } from "./tree.js";

/** @import { Client, Gaps, Session } from "./activity.js" */
/** @import { Znode } from "./view.js" */

const REFRESH_MS = 1000;
/** A refresh that takes long is followed by a pause this many times as long, to spare the server. */
const PAUSE_FACTOR = 4;
const VIEWS = { nodes: "panes", activity: "activity", sessions: "sessions" };

export class Live {
  #view = "nodes";
  #path = "/";
  #chroot;
  /** The path and Stat that the node's panes show. */
  #shown = "";
  /** Which answers can change while the node does not. */
  #askAgain = { holders: false, history: false };
  #search = inputById("search");
  #tree = new Tree({ onSelect: (path) => this.#show(path), onToggle: () => this.refresh(), onScroll: () => this.refresh() });
  #liveTree = new LiveTree(this.#tree);
  #activity = new Activity({ select: (path) => this.#selectServerPath(path), showSession: (id) => this.#showSession(id), refresh: () => this.refresh() });
  /** @type {Editor | undefined} */
  #editor;
  #isStale = false;
  #isLoading = false;
  #timer = 0;

  /** @param {{writable: boolean, chroot: string}} server */
  constructor({ writable, chroot }) {
    this.#chroot = chroot;
    if (writable) this.#editor = new Editor((path) => this.select(path));
    document.body.classList.add("live");
    byId("ensemble").hidden = byId("holders-card").hidden = false;
    this.#search.placeholder = this.#search.ariaLabel = "Filter, or a full path and Enter";
    this.#search.oninput = () => this.refresh();
    this.#search.onkeydown = ({ key }) => {
      if (key === "Enter" && isPath(this.#search.value)) this.select(this.#search.value);
      if (key === "Enter" || key === "ArrowDown") byId("tree").focus();
    };
    for (const view of Object.keys(VIEWS)) byId(`show-${view}`).onclick = () => this.#switchTo(view);
    document.addEventListener("visibilitychange", () => this.refresh());
    addEventListener("hashchange", () => this.#followAddress());
    this.#followAddress();
  }

  #followAddress() {
    const { path = "/", view = "nodes" } = readAddress();
    this.select(isPath(path) ? path : "/");
    if (Object.hasOwn(VIEWS, view)) this.#switchTo(view);
  }

  /** @param {string} chosen */
  #switchTo(chosen) {
    this.#view = chosen;
    for (const [view, id] of Object.entries(VIEWS)) {
      byId(id).hidden = view !== chosen;
      byId(`show-${view}`).ariaPressed = String(view === chosen);
    }
    this.refresh();
  }

  /** @param {string} path */
  select(path) {
    this.#search.value = "";
    this.#tree.reveal(path);
    this.#show(path);
    this.#switchTo("nodes");
  }

  /** @param {string} path */
  #selectServerPath(path) {
    const own = `${path}/`.startsWith(`${this.#chroot}/`) ? path.slice(this.#chroot.length) || "/" : "";
    if (isPath(own)) this.select(own);
  }

  /** @param {bigint} id */
  #showSession(id) {
    inputById("session-filter").value = hex(id);
    this.#switchTo("sessions");
  }

  /** @param {string} path */
  #show(path) {
    if (path !== this.#path) {
      // A silent member delays these by seconds, and the last node's would pass for this one's.
      for (const id of ["holders", "history"]) showList(id, "", []);
      showText("history-note", "");
    }
    [this.#path, this.#shown] = [path, ""];
    this.#editor?.offer(null);
    this.refresh();
  }

  refresh() {
    this.#isStale = true;
    byId("panes").ariaBusy = "true";
    if (!this.#isLoading) void this.#load();
  }

  async #load() {
    clearTimeout(this.#timer);
    this.#isLoading = true;
    let started;
    do {
      [this.#isStale, started] = [false, performance.now()];
      const failures = (await Promise.allSettled(this.#loadView())).filter((outcome) => outcome.status === "rejected");
      showText("error", failures.length > 0 ? messageOf(failures[0].reason) : "");
    } while (this.#isStale);
    this.#isLoading = false;
    byId("panes").ariaBusy = "false";
    writeAddress({ view: this.#view, path: this.#path });
    if (!document.hidden) this.#timer = setTimeout(() => this.#load(), Math.max(REFRESH_MS, PAUSE_FACTOR * (performance.now() - started)));
  }

  #loadView() {
    const top = this.#activity.loadTop();
    if (this.#view === "nodes") return [top, this.#loadNode(), this.#liveTree.load(this.#search.value)];
    return this.#view === "sessions" ? [top, this.#activity.loadSessions()] : [top];
  }

  async #loadNode() {
    const path = this.#path;
    const [stat, parent] = await call("stats", { paths: [path, parentOf(path)] });
    // A node that comes and goes between two refreshes leaves a trace only in its parent.
    const shown = `${path} ${stat ? Object.values(stat) : parent?.pzxid}`;
    if (shown !== this.#shown) {
      this.#askAgain = { holders: true, history: true };
      await this.#loadDetails(path, shown);
    }
    if (path !== this.#path) return;
    await Promise.all([this.#askAgain.holders && this.#loadHolders(path, Boolean(stat)), this.#askAgain.history && this.#loadHistory(path)]);
  }

  /** @param {string} path @param {string} shown */
  async #loadDetails(path, shown) {
    /** @type {Znode | null | Error} */
    const node = await call("node", { path }).catch((error) => error);
    if (path !== this.#path) return;
    this.#shown = node instanceof Error ? "" : shown;
    this.#editor?.offer(node instanceof Error ? null : node);
    if (node instanceof Error) showAbsence(path, node.message);
    else if (node) showNode(node);
    else showAbsence(path, "There is no such node now.");
  }

  /** @param {Client} client */
  #who(client) {
    const session = client.session ? link(hex(client.session), () => this.#showSession(client.session)) : "the server";
    return element("div", "", session, element("span", "who", clientText(client)));
  }

  /** @param {string} path @param {boolean} exists */
  async #loadHolders(path, exists) {
    /** @type {Gaps & {sessions: Session[]}} */
    const list = exists ? await call("owner", { path }).catch((error) => ({ sessions: [], problems: [error.message] })) : { sessions: [] };
    if (path !== this.#path) return;
    this.#askAgain.holders = list.sessions.length > 0 || Boolean(list.problems); // a holder can lose its connection
    const note = gapsText(list) || (list.sessions.length === 0 ? "No session holds this node, or a child of it." : "");
    showList("holders", note, list.sessions.map((s) => {
      const node = link(s.path ?? "", () => this.select(s.path ?? "/"), "path");
      return element("li", "", this.#who(s), element("div", "", node, s.connected ? "" : element("span", "failure", "disconnected")));
    }));
  }

  /** @param {string} path */
  async #loadHistory(path) {
    /** @type {Gaps & {changes: (Client & {zxid: bigint, time: bigint, type: string})[], extent?: string}} */
    const history = await call("history", { path }).catch((error) => ({ changes: [], problems: [error.message] }));
    if (path !== this.#path) return;
    this.#askAgain.history = Boolean(history.problems);
    showText("history-note", history.extent ? `in ${history.extent}` : "");
    showList("history", gapsText(history), history.changes.map((change) => {
      const what = element("div", "", element("b", "", change.type), hex(change.zxid), element("time", "", time(change.time)));
      return element("li", "", what, this.#who(change));
    }));
  }
}
