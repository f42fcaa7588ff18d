/** @import { Span } from "./view.js" */

/** Numbers the zxids that exist from 0, since an epoch or a restore skips billions of others. */
export class Axis {
  /** @type {(Span & {position: number})[]} */
  runs = [];
  length = 0;

  /** @param {Span[]} runs */
  constructor(runs) {
    for (const run of runs) {
      this.runs.push({ ...run, position: this.length });
      this.length += Number(run.to - run.from) + 1;
    }
  }

  /** @param {number} position */
  zxidAt(position) {
    const run = this.runs.findLast((r) => r.position <= position);
    return run ? run.from + BigInt(position - run.position) : 0n;
  }

  /** For a zxid that does not exist, the position of the one before it. @param {bigint} zxid */
  positionOf(zxid) {
    const run = this.runs.findLast(({ from }) => from <= zxid);
    return run ? run.position + Number((zxid < run.to ? zxid : run.to) - run.from) : 0;
  }

  /** From 0 to 1. @param {bigint} zxid */
  fractionOf(zxid) {
    return this.positionOf(zxid) / Math.max(this.length - 1, 1);
  }
}
