// Opens files for the panes: the host's directory, a folder from this computer, or the playground's.

import { readAddress } from "./address.js";
import { Controls } from "./controls.js";
import { byId, inputById, showBadge, showText } from "./dom.js";
import { choose, fromDrop, fromPicker, missingKind } from "./files.js";
import { isPath, messageOf } from "./format.js";
import { call, hostDirectory } from "./host.js";
import { parseMoment } from "./moment.js";
import { Panes } from "./panes.js";
import { ask, workerFiles } from "./remote.js";

/** @import { Address } from "./address.js" */
/** @import { Picked } from "./files.js" */

export class Sources {
  #panes = new Panes();
  #controls = new Controls(this.#panes, (action) => this.#run(() => this.#play(action)));
  #tasks = Promise.resolve();
  /** The open folder, if it has only logs or only snapshots. @type {Picked[]} */
  #half = [];
  /** Where to go once its folder has been picked again. @type {Address} */
  #awaited = {};

  constructor() {
    this.#offerPicker("open", "picker", (files) => this.#open(files));
    this.#offerPicker("add-logs", "log-picker", (files) => this.#complete(files));
    this.#offerDrop();
    byId("play").onclick = () => this.#run(() => this.#play());
    addEventListener("hashchange", () => this.#goTo(readAddress()));
  }

  /** @param {string | undefined} directory the host's @param {Address} address */
  start(directory, address) {
    this.#run(async () => {
      showText("source", directory ? `Reading ${directory}…` : "Loading the engine…");
      await (directory ? this.#openHosted(directory) : this.#play());
      if (!address.folder) return this.#goTo(address);
      this.#awaited = address;
      throw new Error(`A page cannot open a folder by itself. Open ${address.folder} again, to return to ${address.path} at zxid ${address.zxid}.`);
    });
  }

  /** @param {Address} address */
  #goTo({ path = "", zxid = "" }) {
    const { axis } = this.#panes.timeline;
    const moment = parseMoment(zxid, 0n);
    // A new playground is not as far on as the last one was.
    if (moment && "zxid" in moment && (byId("playground").hidden || moment.zxid <= axis.zxidAt(axis.length - 1))) this.#panes.moveTo(moment.zxid);
    if (isPath(path)) this.#panes.select(path);
  }

  /** Runs tasks in turn, and shows why one failed. @param {() => Promise<void>} task */
  #run(task) {
    this.#tasks = this.#tasks.then(async () => {
      showText("error", "");
      await task().catch((error) => showText("error", messageOf(error)));
    });
  }

  /** @param {string} name @param {string} verdict @param {boolean} isPlayground */
  #showSource(name, verdict, isPlayground) {
    showText("source", name);
    showBadge("verdict", verdict);
    byId("playground").hidden = !isPlayground;
    byId("play").hidden = isPlayground;
    byId("add-logs").hidden = true;
    this.#half = [];
  }

  /** @param {import("./playground.js").Action} [action] */
  async #play(action) {
    const { verdict } = await this.#controls.play(action);
    if (!action) {
      this.#panes.select("/app/config");
      inputById("path").value = inputById("path").defaultValue; // a new node's, so that Create works at once
    }
    this.#showSource("Playground: a live server in this page", verdict, true);
  }

  /** @param {string} directory */
  async #openHosted(directory) {
    const overview = await call("open");
    this.#showSource(directory, overview.verdict, false);
    this.#panes.open(overview, hostDirectory);
  }

  /** @param {Picked[][]} picks */
  async #open(...picks) {
    const { folders, inputs } = choose(picks);
    const name = folders.map((folder) => folder || "dropped files").join(" + ");
    const shown = byId("source").textContent ?? "";
    showText("source", `Reading ${name}…`);
    const overview = await ask("open", inputs, folders).finally(() => showText("source", shown));
    this.#showSource(name, overview.verdict, false);
    this.#panes.names = new Map();
    this.#panes.open(overview, workerFiles, name);
    this.#panes.select("/");
    if (this.#awaited.folder === name) this.#goTo(this.#awaited);

    // The offer stays, since the second folder may have been the wrong one.
    const missing = missingKind(picks[0]);
    this.#half = missing ? picks[0] : [];
    showText("add-logs", missing ? `${picks.length > 1 ? "Change" : "Add"} ${missing} folder…` : "");
    if (picks.length > 1 && overview.refusal) throw new Error(`These files do not start a server. Check that both folders are the same server's.`);
  }

  /** @param {Picked[]} files */
  #completes(files) {
    const [missing, theyLack] = [missingKind(this.#half), missingKind(files)];
    return missing && theyLack && missing !== theyLack;
  }

  /** @param {Picked[]} files */
  async #complete(files) {
    const missing = missingKind(this.#half);
    if (!this.#completes(files)) {
      const hasThem = files.some(({ file }) => file.name.startsWith(`${missing}.`));
      throw new Error(hasThem ? "that folder is a whole data directory: use Open folder for it" : `there is no ${missing} in that folder: choose the one that has the ${missing}.* files`);
    }
    await this.#open(this.#half, files);
  }

  /** @param {string} buttonId @param {string} inputId @param {(files: Picked[]) => Promise<void>} use */
  #offerPicker(buttonId, inputId, use) {
    const input = inputById(inputId);
    byId(buttonId).onclick = () => input.click();
    input.onchange = () => {
      const files = input.files ? fromPicker(input.files) : [];
      input.value = ""; // or picking the same folder again would do nothing
      this.#run(() => use(files));
    };
  }

  #offerDrop() {
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      document.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dragging", type === "dragover");
        if (type !== "drop") return;
        const dropped = fromDrop(event.dataTransfer); // which is readable only during the event
        this.#run(() => dropped.then((files) => (this.#completes(files) ? this.#complete(files) : this.#open(files))));
      });
    }
  }
}
