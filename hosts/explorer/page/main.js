// Chooses what the page shows: the directory that its host offers, a folder from this computer, or the playground.

import { Controls } from "./controls.js";
import { byId, inputById, showBadge, showText } from "./dom.js";
import { choose, fetchOK, fromDrop, fromPicker } from "./files.js";
import { messageOf, parseExactly } from "./format.js";
import { Panes } from "./panes.js";
import { ask } from "./remote.js";

/** @import { Input, Picked } from "./files.js" */
/** @import { Overview } from "./view.js" */

const panes = new Panes();
const controls = new Controls(panes, (action) => run(() => play(action)));
/** The folder of snapshots that is open, if it was picked or dropped. @type {Picked[]} */
let picked = [];
let tasks = Promise.resolve();

/** Runs tasks in turn, and shows why one failed. @param {() => Promise<void>} task */
function run(task) {
  tasks = tasks.then(async () => {
    showText("error", "");
    await task().catch((error) => showText("error", messageOf(error)));
  });
}

/** @param {string} name @param {string} verdict @param {boolean} isLive */
function showSource(name, verdict, isLive) {
  showText("source", name);
  showBadge("verdict", verdict);
  byId("playground").hidden = !isLive;
  byId("play").hidden = isLive;
  byId("add-logs").hidden = true;
}

/** @param {import("./playground.js").Action} [action] */
async function play(action) {
  const { verdict } = await controls.play(action);
  if (!action) panes.select("/app/config");
  showSource("Playground: a live server in this page", verdict, true);
}

/** @param {{name: string, inputs: Input[], report?: Overview}} folder The host's report, if there is one, has seen files that the page has not. */
async function open({ name, inputs, report }) {
  const shown = byId("source").textContent;
  showText("source", `Reading ${name}…`);
  const own = await ask("open", inputs).finally(() => showText("source", shown));
  const overview = { ...(report ?? own), runs: own.runs, mayLackLogs: own.mayLackLogs };
  showSource(name, overview.verdict, false);
  panes.open(overview);
  panes.select("/");
}

/** @param {Picked[][]} picks */
async function openPicked(...picks) {
  const folder = choose(picks);
  await open(folder);
  picked = picks[0];
  byId("add-logs").hidden = ["log.", "snapshot."].every((kind) => folder.inputs.some(({ name }) => name.startsWith(kind)));
  byId("add-logs").textContent = folder.inputs.some(({ name }) => name.startsWith("log.")) ? "Add snapshot folder…" : "Add log folder…";
}

/** @param {string} buttonId @param {string} inputId @param {(files: Picked[]) => Promise<void>} use */
function offerPicker(buttonId, inputId, use) {
  const input = inputById(inputId);
  byId(buttonId).onclick = () => input.click();
  input.onchange = () => {
    const files = input.files ? fromPicker(input.files) : [];
    input.value = ""; // or picking the same folder again would do nothing
    run(() => use(files));
  };
}

offerPicker("open", "picker", openPicked);
offerPicker("add-logs", "log-picker", (files) => openPicked(picked, files));
byId("play").onclick = () => run(play);

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    const files = fromDrop(event.dataTransfer); // which is readable only during the event
    run(async () => openPicked(await files));
  });
}

run(async () => {
  /** @type {{name: string, files: string[], report: Overview} | null} */
  const offered = parseExactly(await (await fetchOK("files.json")).text());
  if (!offered) return play();
  return open({ ...offered, inputs: offered.files.map((name) => ({ name, from: new URL(`files/${name}`, location.href).href })) });
});
