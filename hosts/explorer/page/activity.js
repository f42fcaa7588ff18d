// A live server's members, its load and its sessions: what paddock top and paddock sessions print.

import { byId, element, inputById, link, showTable, showText } from "./dom.js";
import { count, hex } from "./format.js";
import { call } from "./host.js";

/**
 * @typedef {{requests?: bigint | number, reads?: bigint | number, writes?: bigint | number, bytes?: bigint | number, watchEvents?: bigint | number}} Rates
 * @typedef {{problems?: string[], notes?: string[]}} Gaps
 * @typedef {{session: bigint, member: string, address: string, user?: string}} Client
 * @typedef {Gaps & {members: (Rates & {member: string, role: string, lag: bigint | null, connections: bigint})[], sessions?: (Rates & Client)[], paths?: (Rates & {path: string})[], ownSession?: bigint}} Top
 * @typedef {Client & {connected: boolean, identities: string[] | null, timeoutMs: bigint | null, ephemerals: bigint | null, watches: bigint | null, path?: string}} Session
 */

/** Each with its key for sorting, its heading and its field. @type {[string, string, keyof Rates][]} */
const RATES = [
  ["requests", "Requests/s", "requests"], ["reads", "Reads/s", "reads"], ["writes", "Writes/s", "writes"],
  ["bytes", "Bytes/s", "bytes"], ["events", "Events/s", "watchEvents"],
];
const SHOWN_SESSIONS = 500;
const rateFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {unknown} value */
const figure = (value) => String(value ?? "–");

/** @param {Rates} rates */
const rateCells = (rates) => RATES.map(([, , field]) => figure(rates[field] && rateFormat.format(rates[field])));

/** @param {Gaps} gaps */
export const gapsText = ({ problems = [], notes = [] }) => [...problems, ...notes].join("\n");

/** @param {Client} client */
export const clientText = ({ address, member, user }) =>
  [address, user && `as ${user}`, member && member !== "standalone" && `on member ${member}`].filter(Boolean).join(" ");

export class Activity {
  #sort = "requests";
  #links;
  /** @type {Session[]} */
  #sessions = [];
  #filter = inputById("session-filter");

  /** @param {{select: (path: string) => void, showSession: (id: bigint) => void, refresh: () => void}} links */
  constructor(links) {
    this.#links = links;
    this.#filter.oninput = () => this.#drawSessions();
  }

  async loadTop() {
    /** @type {Top} */
    const top = await call("top", { sort: this.#sort });
    showText("top-gaps", gapsText(top));
    byId("members").replaceChildren(...top.members.map(({ member, role, lag, connections, requests }) => {
      const facts = [lag !== null && `lag ${lag}`, connections && count(connections, "connection"), requests !== undefined && `${rateFormat.format(requests)} requests/s`];
      const name = member === role ? "" : element("b", "", member);
      return element("li", "", name, element("span", `badge ${role}`, role), element("span", "muted", facts.filter(Boolean).join(" · ")));
    }));
    /** @param {Client} client */
    const user = (client) => (client.session === top.ownSession ? element("i", "muted", "this explorer") : figure(client.user));
    showTable("top-sessions", ["Session", "Address", "User", "Member", ...this.#rateHeadings()], (top.sessions ?? []).map((s) =>
      [link(hex(s.session), () => this.#links.showSession(s.session)), s.address, user(s), s.member, ...rateCells(s)]));
    showTable("top-paths", ["Path", ...this.#rateHeadings()], (top.paths ?? []).map((p) =>
      [link(p.path, () => this.#links.select(p.path), "path"), ...rateCells(p)]));
  }

  #rateHeadings() {
    return RATES.map(([key, heading]) => Object.assign(link(heading, () => {
      this.#sort = key;
      this.#links.refresh();
    }), { ariaPressed: String(key === this.#sort) }));
  }

  async loadSessions() {
    /** @type {Gaps & {sessions: Session[]}} */
    const list = await call("sessions");
    this.#sessions = list.sessions;
    showText("session-gaps", gapsText(list));
    this.#drawSessions();
  }

  #drawSessions() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const rows = this.#sessions.map((s) => [
      hex(s.session), s.address || "–", s.member || "–", s.connected ? "connected" : "disconnected", s.identities?.join(", ") || figure(s.user),
      figure(s.timeoutMs && `${Number(s.timeoutMs) / 1000} s`), figure(s.ephemerals), figure(s.watches),
    ]).filter((cells) => cells.some((text) => text.toLowerCase().includes(wanted)));
    const shown = rows.slice(0, SHOWN_SESSIONS);
    showText("session-count", `${shown.length < this.#sessions.length ? `${shown.length} of ` : ""}${count(this.#sessions.length, "session")}`);
    showTable("session-list", ["Session", "Address", "Member", "State", "Identities", "Timeout", "Ephemerals", "Watches"], shown);
  }
}
