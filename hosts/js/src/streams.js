/** @import { Input, Peer } from "./loop.js" */

/** One connection's bytes, in ZooKeeper's protocol. @typedef {{readable: ReadableStream<Uint8Array>, writable: WritableStream<Uint8Array>}} Connection */

/**
 * Makes a connection that needs no socket.
 * @param {(peer: Peer) => Input} accept
 * @returns {Connection}
 */
export function connectStreams(accept) {
  /** @type {ReadableStreamDefaultController<Uint8Array>} */
  let replies;
  /** @type {(() => void)[]} */
  const unread = [];
  /** @type {(() => void) | undefined} */
  let resume;
  let paused = false;
  let ended = false;

  const readable = new ReadableStream({
    start(controller) {
      replies = controller;
    },
    pull: () => unread.splice(0).forEach((sent) => sent()),
    cancel() {
      ended = true;
      input.closed();
    },
  });
  /** @param {boolean} value */
  function setPaused(value) {
    paused = value;
    if (!paused) resume?.();
  }
  function end() {
    if (!ended) replies.close();
    ended = true;
    setPaused(false);
    input.closed();
  }
  const input = accept({
    address: "127.0.0.1:0",
    write(data, sent) {
      unread.push(sent);
      replies.enqueue(data.slice());
    },
    setPaused,
    end,
    destroy: end,
  });
  const writable = new WritableStream({
    async write(data) {
      if (ended) throw new Error("the connection is closed");
      input.receive(data);
      if (!paused) return;
      await new Promise((resolve) => {
        resume = () => resolve(undefined);
      });
    },
    close: () => input.endInput(),
    abort: end,
  });
  return { readable, writable };
}
