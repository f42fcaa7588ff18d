// Lets the conformance suite drive this package's host code over standard input and output: see docs/conformance.md.
import { readFileSync } from "node:fs";

import { mount } from "../src/directory.js";
import { Instance } from "../src/instance.js";
import { ByteQueue, Reader, frame } from "../src/jute.js";
import { start } from "../src/node.js";

const module = await WebAssembly.compile(readFileSync(process.env.PADDOCK_WASM));
const instances = new Map();
const parse = (bytes) => JSON.parse(Buffer.from(bytes));

const ops = {
  async create(id, dirs) {
    const directories = mount(parse(dirs));
    instances.set(id, { directories, instance: await Instance.create(module, directories.files) });
    directories.lock();
  },
  call: (id, commands) => instances.get(id).instance.call(commands),
  discard(id) {
    instances.get(id).directories.release();
    instances.delete(id);
  },
  serve: async (_id, dirs) => (await start({ ...parse(dirs), module })).address,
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
