import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { EPHEMERAL, ask, connect, installed, paddock, project, start, tempDir } from "./helpers.js";

const inCheckout = (path) => fileURLToPath(new URL(path, import.meta.url));

test("serves nodes, watches and transactions", async (t) => {
  const server = await start(t);
  const [a, b] = [await connect(t, server), await connect(t, server)];
  await a.create("/app", Buffer.from("one"));
  let changed;
  const event = new Promise((resolve) => (changed = resolve));
  assert.equal(String(await b.getData("/app", changed)), "one");
  await new Promise((resolve, reject) => {
    a.raw.transaction().setData("/app", Buffer.from("two"), 0).create("/app/child").commit((error) => (error ? reject(error) : resolve()));
  });
  assert.equal((await event).getName(), "NODE_DATA_CHANGED");
  assert.deepEqual(await b.getChildren("/app"), ["child"]);
  await assert.rejects(b.create("/app"), { name: "NODE_EXISTS" });
});

test("pipelines more than the engine's window of replies", async (t) => {
  const data = Buffer.alloc(900_000, "x");
  const client = await connect(t, await start(t, { tree: { "/big": data } }));
  for (const got of await Promise.all(Array.from({ length: 12 }, () => client.getData("/big")))) assert.ok(got.equals(data));
});

test("answers a four-letter word, with the package's version", async (t) => {
  const { version } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  const server = await start(t);
  assert.equal(await ask(server, "ruok"), "imok");
  assert.ok((await ask(server, "srvr")).includes(`-paddock-${version},`));
});

test("closes a connection that sends nonsense, and serves on", async (t) => {
  const server = await start(t);
  for (const nonsense of ["\xff\xff\xff\xff", "\0\0\0\0", "\0\0\0\x01x", "GET / HTTP/1.1\r\n\r\n"]) {
    const socket = dial(server.port, "127.0.0.1").resume();
    socket.write(nonsense, "latin1");
    await once(socket, "close");
  }
  assert.equal(await ask(server, "ruok"), "imok");
});

test("expires a silent session by the machine's clock", async (t) => {
  const server = await start(t);
  const [owner, watcher] = [await connect(t, server, 1500), await connect(t, server)];
  await owner.create("/lock", EPHEMERAL);
  const gone = new Promise((resolve) => watcher.exists("/lock", resolve).then(() => server.stall(owner.session)));
  assert.equal((await gone).getName(), "NODE_DELETED");
});

test("starts from a tree, and from another server's files", async (t) => {
  const first = await start(t, { tree: { "/a/b/c": "héllo", "/a": "top" } });
  const client = await connect(t, await start(t, { files: first.files() }));
  assert.deepEqual([await client.read("/a"), await client.read("/a/b/c")], ["top", "héllo"]);
});

test("starts in memory on a directory that ZooKeeper wrote", async (t) => {
  const dir = tempDir();
  execFileSync("tar", ["-xzf", inCheckout("../../../conformance/testdata/standalone.tar.gz"), "-C", dir]);
  const server = await start(t, { seedDataDir: dir, manualClock: true });
  const client = await connect(t, server);
  client.raw.addAuthInfo("digest", Buffer.from("test:test"));
  for (const line of readFileSync(join(dir, "expected.jsonl"), "utf8").trim().split("\n")) {
    const { path, data } = JSON.parse(line);
    assert.equal((await client.getData(path))?.toString("base64") ?? "", data ?? "", path);
  }
});

test("says what is wrong with its options", async () => {
  for (const [options, message] of [
    [{ datadir: "x" }, /no option "datadir"/],
    [{ dataDir: "" }, /dataDir is empty/],
    [{ dataLogDir: "x" }, /dataDir is empty or missing/],
    [{ dataDir: "x", files: { "log.1": new Uint8Array() } }, /only in memory/],
    [{ settings: { dataDir: "x" } }, /cannot be among the settings/],
    [{ settings: { clientPort: 1 } }, /cannot be among the settings/],
    [{ dataDir: join(tempDir(), "absent"), settings: { "datadir.autocreate": false } }, /datadir.autocreate=true/],
    [{ settings: { tickTim: 1 } }, /unknown field "tickTim".*check their names/],
    [{ settings: { tickTime: 0 } }, /tickTime is 0/],
    [{ tree: { "a/b": "" } }, /cannot seed "a\/b": a path starts with a slash/],
    [{ tree: { "/a": 1 } }, /must be a string/],
    [{ tree: { "/a": new Uint8Array(2 << 20) } }, /jute.maxbuffer/],
    [{ files: { "version-2/log.1": new Uint8Array() } }, /is a path/],
    [{ seedDataDir: tempDir() }, /has no version-2 folder/],
  ]) {
    await assert.rejects(paddock.start(options), message);
  }
});

test("refuses a port that is taken", async (t) => {
  await assert.rejects(paddock.start({ port: (await start(t)).port }), /cannot listen for clients.*EADDRINUSE/);
});

test("refuses a module of another ABI version", async () => {
  const compile = (sections) => WebAssembly.compile(Buffer.from(`\0asm\x01\0\0\0${sections}`, "latin1"));
  // One function, exported as paddock_abi_version, that returns 42.
  const newer = "\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x07\x17\x01\x13paddock_abi_version\0\0\x0a\x06\x01\x04\0\x41\x2a\x0b";
  await assert.rejects(paddock.start({ module: await compile(newer) }), /speaks ABI version 42, and this host speaks version 1/);
  await assert.rejects(paddock.start({ module: await compile("") }), /not Paddock's/);
});

test("has types", () => {
  const source = join(project, "typed.ts");
  writeFileSync(source, `
    import { start, type Request } from "paddock-zk";
    import { start as startInPage } from "paddock-zk/browser";
    const server = await start({ manualClock: true, port: 0 });
    export const typed: [number, Request[], boolean] = [server.port, server.requests(), server.expireSession(1n)];
    // @ts-expect-error a number would round the id
    server.expireSession(1);
    // @ts-expect-error a page has no directories
    await startInPage({ dataDir: "x" });`);
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"];
  execFileSync(inCheckout("../node_modules/.bin/tsc"), [...flags, source], { cwd: inCheckout(".."), stdio: "inherit" });
});
