import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect as dial } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

import zookeeper from "node-zookeeper-client";

export const project = process.env.PADDOCK_TEST_PROJECT;
if (!project) throw new Error("run these tests with make test-js");

export const paddock = await import(pathToFileURL(join(project, "index.js")));
export const installed = join(project, "node_modules/paddock-zk");
export const nodeBin = join(project, "node_modules/.bin/paddock");
export const nativeBin = fileURLToPath(new URL("../../../bin/paddock", import.meta.url));
export const { EPHEMERAL } = zookeeper.CreateMode;

export async function start(t, options) {
  const server = await paddock.start(options);
  t.after(() => server.close());
  return server;
}

const scratch = mkdtempSync(join(tmpdir(), "paddock-js-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
export const tempDir = () => mkdtempSync(join(scratch, "dir-"));

/** A connected client, with promises. It reconnects at once, and repeats no request. */
export async function connect(t, { address }, sessionTimeout = 60_000) {
  const raw = zookeeper.createClient(address, { sessionTimeout, spinDelay: 10, retries: 0 });
  raw.connect();
  await once(raw, "connected");
  t.after(() => {
    raw.close();
    raw.connectionManager.socket?.destroy(); // the server may be gone, or stalled
    clearTimeout(raw.connectionManager.connectTimeoutHandler); // which would keep the process for a minute
  });
  const client = { raw, session: raw.getSessionId(), next: (event) => once(raw, event) };
  for (const method of ["create", "remove", "exists", "getData", "setData", "getChildren"]) client[method] = promisify(raw[method].bind(raw));
  client.read = async (path) => String(await client.getData(path));
  return client;
}

/** Sends a four-letter word and closes its own half, as nc does. */
export const ask = ({ port }, word) => text(dial(port, "127.0.0.1").end(word));

/** Runs a program's serve command, and returns once it is ready. */
export async function serve(t, command, args, cwd = tempDir()) {
  const child = spawn(command[0], [...command.slice(1), "serve", "--listen=127.0.0.1:0", ...args], { cwd, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => child.kill("SIGKILL"));
  const log = [];
  const exited = once(child, "close").then(([code]) => ({ code, log: log.join("\n") }));
  const address = await new Promise((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes(" msg=ready ")) resolve(/address=(\S+)/.exec(line)[1]);
    });
    exited.then((end) => reject(new Error(`exit code ${end.code}: ${end.log}`)));
  });
  return { address, child, exited };
}
