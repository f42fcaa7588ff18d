import { Command } from "./engine.js";

/** @import { Engine } from "./engine.js" */
/** @import { Field } from "./jute.js" */

const LONGEST_TIMER_MS = 3600 * 1000;

/** The machine's clocks, or a pair that only moves when told to. */
export class Clock {
  #startedAt = Date.now();
  manualMs = 0;

  /** @param {boolean} manual */
  constructor(manual) {
    this.manual = manual;
  }

  get wallMs() {
    return this.manual ? this.#startedAt + this.manualMs : Date.now();
  }

  get elapsedMs() {
    return this.manual ? this.manualMs : Math.floor(performance.now());
  }

  /** @param {Engine} engine */
  tell(engine) {
    engine.add(Command.clock, BigInt(this.wallMs), BigInt(this.elapsedMs));
  }
}

/** Drives one open engine from the event loop. What arrives in one turn of it shares one call and one sync. */
export class Run {
  #engine;
  #clock;
  #defer;
  #onFailure;
  #scheduled = false;
  #over = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {Engine} engine
   * @param {Clock} clock
   * @param {(task: () => void) => void} defer
   * @param {(error: Error) => void} onFailure
   */
  constructor(engine, clock, defer, onFailure) {
    this.#engine = engine;
    this.#clock = clock;
    this.#defer = defer;
    this.#onFailure = onFailure;
  }

  /** @param {number} command @param {...Field} fields */
  command(command, ...fields) {
    this.#schedule();
    this.#engine.add(command, ...fields);
  }

  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#clock.tell(this.#engine);
    this.#defer(() => {
      this.#scheduled = false;
      this.step();
    });
  }

  /**
   * Returns undefined if the run is over, or fails.
   * @template T
   * @param {(engine: Engine) => T} action
   */
  #use(action) {
    if (this.#over) return undefined;
    try {
      this.#clock.tell(this.#engine);
      const result = action(this.#engine);
      if (this.#engine.busy) this.#schedule();
      return result;
    } catch (error) {
      this.abandon();
      this.#onFailure(/** @type {Error} */ (error));
      return undefined;
    }
  }

  step() {
    this.#use((engine) => engine.step());
  }

  /** Commits and delivers all that is pending. */
  settle() {
    this.#use((engine) => engine.settle());
  }

  tick() {
    const next = this.#use((engine) => engine.ask(Command.tick).long());
    this.step();
    if (next !== undefined && !this.#over && !this.#clock.manual) {
      this.#timer = setTimeout(() => this.tick(), Math.min(Math.max(Number(next) - this.#clock.elapsedMs, 1), LONGEST_TIMER_MS));
    }
  }

  /** @param {bigint} id */
  expireSession(id) {
    const found = this.#use((engine) => engine.ask(Command.expireSession, id).bool());
    this.settle();
    return found ?? false;
  }

  /** Commits what is pending, and answers it. */
  close() {
    this.#use((engine) => {
      engine.add(Command.close);
      engine.ask(Command.drain);
    });
    this.abandon();
  }

  abandon() {
    this.#over = true;
    clearTimeout(this.#timer);
  }
}
