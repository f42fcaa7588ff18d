// The playground's form, and its list of events.

import { byId, element, inputById, link } from "./dom.js";
import { count, fileName, hex } from "./format.js";
import { ask } from "./remote.js";

/** @import { Panes } from "./panes.js" */
/** @import { Action, Event } from "./playground.js" */
/** @import { Overview } from "./view.js" */

const KEPT_EVENTS = 200;
const REPLAY_STEP_MS = 90;

/** @param {Overview | undefined} overview */
const lastSnapshot = (overview) => overview?.files.findLast(({ kind, health }) => kind === "snapshot" && health === "ok");

/** @param {Event} event */
function report({ kind, text }) {
  const list = byId("events");
  list.append(element("li", kind, text));
  if (list.children.length > KEPT_EVENTS) list.firstElementChild?.remove();
  list.scrollTop = list.scrollHeight;
}

export class Controls {
  #panes;
  #onAction;
  /** @type {Overview | undefined} */
  #overview;

  /** @param {Panes} panes @param {(action: Action) => void} onAction */
  constructor(panes, onAction) {
    this.#panes = panes;
    this.#onAction = onAction;
    panes.onSelect = (path) => {
      inputById("path").value = path;
    };
    byId("controls").onsubmit = (event) => {
      event.preventDefault();
      const [session, path, data, mode, kind] = ["session", "path", "value", "mode", "watch-kind"].map((id) => inputById(id).value);
      onAction({ verb: /** @type {HTMLButtonElement} */ (event.submitter).value, session, path, data, mode: Number(mode), kind });
    };
  }

  /** Shows the playground, after the action if there is one. @param {Action} [action] */
  async play(action) {
    const [before, wasRunning] = [this.#overview, inputById("restart").disabled];
    const { overview, events, running, names, watches, written } = await ask("play", action);
    this.#overview = overview;
    byId("playground").hidden = false;
    inputById("client").disabled = inputById("crash").disabled = !running;
    inputById("restart").disabled = running;
    byId("watches").replaceChildren(...watches.map((watch) => {
      const remove = link("remove", () => this.#onAction({ ...watch, verb: "unwatch", data: "", mode: 0 }));
      return element("li", "", `${watch.session}: ${watch.kind} ${watch.path} `, running ? remove : "");
    }));
    this.#panes.names = names;
    this.#panes.open(overview);
    if (written) this.#panes.select(written);

    const snapshot = lastSnapshot(overview);
    if (action?.verb === "restart" && !wasRunning && before?.start) await this.#replay(before, before.start.zxid);
    events.forEach(report);
    if (before && snapshot && snapshot.path !== lastSnapshot(before)?.path) {
      report({ kind: "server", text: `Took ${fileName(snapshot.path)}, with ${count(snapshot.nodes ?? 0, "node")}.` });
    }
    return overview;
  }

  /** Moves the slider through what the restore did, slowly enough to follow. @param {Overview} found @param {bigint} end */
  async #replay(found, end) {
    const snapshot = lastSnapshot(found);
    const [start, latest] = [snapshot?.firstZxid ?? 0n, this.#panes.zxid];
    const loaded = snapshot ? fileName(snapshot.path) : "an empty tree";
    report({ kind: "server", text: `Restored from ${loaded}, and replayed ${count(end - start, "transaction")} up to ${hex(end)}.` });
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (let zxid = start; zxid <= end; zxid++) {
      this.#panes.moveTo(zxid);
      await new Promise((resolve) => setTimeout(resolve, REPLAY_STEP_MS));
    }
    this.#panes.moveTo(latest);
  }
}
