// The files along the zxid axis, and the slider below them.

import { Axis } from "./axis.js";
import { byId, element, inputById, showText } from "./dom.js";
import { count, fileName, hex } from "./format.js";
import { parseMoment } from "./moment.js";

/** @import { FileReport, Gap, Overview, Span } from "./view.js" */

/** @param {Gap} gap */
function describeGap({ after, before, file, problem }) {
  const where = before ? `between ${hex(after)} and ${hex(before)}` : `after ${hex(after)}`;
  return file ? `${fileName(file)} cannot be read ${where}` : `Transactions are missing ${where}: ${problem}`;
}

/** @param {FileReport} file */
const conditionOf = ({ health, problem }) => (problem ? `${health}: ${problem}` : health);

/** A log with no readable transaction has only its name to place it by. @param {FileReport} file */
const startOf = (file) => file.firstZxid || BigInt(`0x${fileName(file.path).split(".")[1]}`);

/** Returns the zxids at which damage has made the tree unknown. @param {Overview} overview @returns {Span[]} */
function lostSpans({ restorable, runs, gaps }) {
  if (runs.length === 0) return [];
  const starts = [runs[0].from, ...restorable.map(({ to }) => to + 1n)];
  const ends = [...restorable.map(({ from }) => from - 1n), runs[runs.length - 1].to];
  // What comes before the oldest snapshot is lost only if it is damaged: a purge leaves some.
  return starts.map((from, i) => ({ from, to: ends[i] })).filter(({ from, to }, i) => from <= to && (i > 0 || gaps.some(({ after }) => after < to)));
}

/** @param {Span} span */
function describeLoss({ from, to }) {
  const moments = from >> 32n === to >> 32n ? count(to - from + 1n, "moment") : "the moments";
  return `The tree cannot be rebuilt at ${moments} from ${hex(from)} to ${hex(to)}.`;
}

export class Timeline {
  axis = new Axis([]);
  #slider = inputById("slider");
  #field = inputById("zxid");
  #onMove;
  #lastMs = 0n;

  /** @param {(zxid: bigint) => void} onMove @param {(ms: bigint) => void} onTime */
  constructor(onMove, onTime) {
    this.#onMove = onMove;
    this.#slider.oninput = () => onMove(this.axis.zxidAt(this.#slider.valueAsNumber));
    this.#field.oninput = () => this.#field.setCustomValidity("");
    this.#field.onchange = () => {
      const moment = parseMoment(this.#field.value.trim(), this.#lastMs);
      if (moment) return "zxid" in moment ? onMove(moment.zxid) : onTime(moment.ms);
      this.#field.setCustomValidity("Give a zxid in hex, such as 1c1, or a time in UTC, such as 2026-03-01 14:30:00.");
      this.#field.reportValidity();
    };
  }

  /** @param {bigint} zxid */
  point(zxid) {
    this.#slider.valueAsNumber = this.axis.positionOf(zxid);
    this.#slider.ariaValueText = this.#field.value = hex(zxid);
    this.#field.setCustomValidity("");
  }

  /** @param {Overview} overview */
  show(overview) {
    const { files, gaps, runs } = overview;
    const axis = new Axis(runs);
    this.axis = axis;
    const [logs, snapshots] = ["log", "snapshot"].map((kind) => files.filter((file) => file.kind === kind));
    const transactions = logs.reduce((total, log) => total + (log.transactions ?? 0n), 0n);
    this.#lastMs = logs.findLast((log) => log.lastTime)?.lastTime ?? 0n;
    this.#slider.max = String(Math.max(axis.length - 1, 0));
    byId("extent").textContent = `${hex(axis.zxidAt(0))} to ${hex(axis.zxidAt(axis.length - 1))} · ` +
      `${count(transactions, "transaction")} in ${count(logs.length, "log")} · ${count(snapshots.length, "snapshot")}`;

    byId("epochs").replaceChildren(...this.#epochs());
    byId("snapshots").replaceChildren(...snapshots.map((file) => this.#place(this.#marker(file, ""), file.firstZxid)));
    byId("logs").replaceChildren(
      ...logs.map((file) => this.#place(this.#marker(file, fileName(file.path)), startOf(file) - 1n, file.lastZxid)),
      ...lostSpans(overview).map((lost) => this.#place(Object.assign(element("span", "lost"), { title: describeLoss(lost) }), lost.from - 1n, lost.to)),
      ...gaps.map((gap) => this.#place(Object.assign(element("span", "gap"), { title: describeGap(gap) }), gap.after, gap.before - 1n)),
    );
    showProblems(overview);
    showFiles(files);
  }

  #epochs() {
    const starts = this.axis.runs.map(({ from }) => from).filter((from, i, all) => i === 0 || all[i - 1] >> 32n !== from >> 32n);
    return starts.map((from) => this.#place(element("span", "", `epoch ${from >> 32n}`), from - 1n, from | 0xffffffffn));
  }

  /** @param {FileReport} file @param {string} text */
  #marker(file, text) {
    const label = `${fileName(file.path)}, ${conditionOf(file)}`;
    // There may be hundreds. The keyboard has the slider, and the table of files.
    const onclick = () => this.#onMove(startOf(file));
    return Object.assign(element("button", file.health, text), { title: label, ariaLabel: label, tabIndex: -1, onclick });
  }

  /** @param {HTMLElement} mark @param {bigint} from @param {bigint} [to] */
  #place(mark, from, to) {
    const left = this.axis.fractionOf(from);
    mark.style.left = `${100 * left}%`;
    if (to !== undefined) mark.style.width = `${100 * Math.max(this.axis.fractionOf(to) - left, 0)}%`;
    return mark;
  }
}

/** @param {Overview} overview */
function showProblems(overview) {
  const { verdict, start, refusal, files, gaps, mayLackLogs, doubt } = overview;
  const problems = [
    ...files.filter(({ health }) => health === "damaged" || health === "stray").map((file) => `${fileName(file.path)} is ${conditionOf(file)}`),
    ...gaps.map(describeGap),
    ...lostSpans(overview).map(describeLoss),
  ];
  const outcome = verdict === "flawed" && start ? `A server still starts, with every write up to ${hex(start.zxid)}: it does not need the flawed files.` : "";
  showText("outcome", outcome);
  if (refusal) problems.push(`A server would not start. ${refusal}`);
  if (mayLackLogs) problems.push("There is no log here, so the latest writes may be missing. If the logs are in a separate directory, add their folder, or give --log-dir.");
  byId("problems").replaceChildren(...problems.map((text) => element("li", "", text)));
  const uncommitted = doubt?.after ? `the transactions after ${hex(doubt.after)}` : "the last transactions";
  showText("doubt", doubt ? `These are one member's files. Its ensemble may not have committed ${uncommitted}.` : "");
}

/** @param {FileReport[]} files */
function showFiles(files) {
  const head = element("tr", "", ...["File", "From", "To", "Holds", "Condition"].map((text) => element("th", "", text)));
  byId("files").replaceChildren(head, ...files.filter(({ kind }) => kind !== "state" && kind !== "member").map((file) => {
    const holds = file.kind === "log" ? count(file.transactions ?? 0, "transaction") : count(file.nodes ?? 0, "node");
    const cells = [fileName(file.path), hex(file.firstZxid), hex(file.lastZxid), holds].map((text) => element("td", "", text));
    return element("tr", "", ...cells, element("td", file.health, conditionOf(file)));
  }));
}
