// Lends this package's host code to the Go conformance suite, over stdin and stdout: see conformance/node_test.go.
// A request is an op, an instance's id and bytes. An answer is an error, which may be empty, and bytes.
import { readFileSync } from "node:fs";

import { directoryStorage } from "../src/directory.js";
import { ByteQueue, Reader, frame } from "../src/jute.js";
import { start } from "../src/node.js";

const module = await WebAssembly.compile(readFileSync(process.argv[2]));
const instances = new Map();
const parse = (bytes) => JSON.parse(Buffer.from(bytes));

const ops = {
  async mount(id, dirs) {
    instances.set(id, await directoryStorage(module, ...parse(dirs)).acquire());
  },
  call: (id, commands) => instances.get(id).call(commands),
  discard(id) {
    instances.get(id).discard();
    instances.delete(id);
  },
  serve: async (_id, options) => (await start({ ...parse(options), module })).address,
};

const input = new ByteQueue();
for await (const chunk of process.stdin) {
  input.push(chunk);
  if (input.length < 4 || input.length < 4 + new Reader(input.peek()).int()) continue;
  const request = new Reader(new Reader(input.take()).buffer());
  try {
    process.stdout.write(frame("", (await ops[request.text()](request.int(), request.buffer())) ?? ""));
  } catch (error) {
    process.stdout.write(frame(error.message, ""));
  }
}
process.exit();
