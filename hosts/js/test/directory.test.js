import assert from "node:assert/strict";
import fs from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";

import { connect, nativeBin, nodeBin, paddock, serve, start, tempDir } from "./helpers.js";

const IN_USE = /in use by another Paddock/;

test("keeps ZooKeeper's files, with the logs apart, and the secret private", async (t) => {
  const [dataDir, dataLogDir] = [join(tempDir(), "é/new"), tempDir()];
  const server = await start(t, { dataDir, dataLogDir });
  await (await connect(t, server)).create("/a", Buffer.from("kept"));
  await server.close();
  assert.deepEqual(fs.readdirSync(join(dataLogDir, "version-2")), ["log.1", "paddock.lock"]);
  assert.equal(fs.statSync(join(dataDir, "version-2/paddock.state")).mode & 0o777, 0o600);
  const native = await serve(t, [nativeBin], ["--data-dir", dataDir, "-D", `dataLogDir=${dataLogDir}`]);
  assert.equal(await (await connect(t, native)).read("/a"), "kept");
});

test("refuses a dataDir that is the folder of the files", async (t) => {
  const dataDir = tempDir();
  await (await start(t, { dataDir })).close();
  await assert.rejects(start(t, { dataDir: join(dataDir, "version-2") }), /looks only in a version-2 folder/);
});

test("lists a directory of many files", async (t) => {
  const [dataDir, strays] = [tempDir(), []];
  fs.mkdirSync(join(dataDir, "version-2"));
  const paths = Array.from({ length: 500 }, (_, i) => join(dataDir, `version-2/log.stray${i}`));
  for (const path of paths) fs.writeFileSync(path, "");
  await start(t, { dataDir, log: ({ fields }) => fields.file && strays.push(fields.file) });
  assert.deepEqual(strays.sort(), paths.sort());
});

test("syncs the log and its directory before each reply", async (t) => {
  const server = await start(t, { dataDir: tempDir() });
  const opened = t.mock.method(fs, "openSync");
  const synced = [];
  for (const method of ["fsyncSync", "fdatasyncSync"]) {
    const real = fs[method];
    t.mock.method(fs, method, (fd) => {
      real(fd);
      synced.push(basename(opened.mock.calls.findLast((call) => call.result === fd).arguments[0]));
    });
  }
  const client = await connect(t, server);
  assert.match(synced.splice(0).join(), /log.*version-2/);
  await client.create("/a");
  assert.match(synced.join(), /log/);
});

test("a failed sync stops the server, unacknowledged, and says why", async (t) => {
  const [dataDir, log] = [tempDir(), []];
  const server = await paddock.start({ dataDir, log: (record) => log.push(record) });
  const client = await connect(t, server);
  await client.create("/kept");
  const sync = t.mock.method(fs, "fdatasyncSync", () => assert.fail("disk quota exceeded"));
  await assert.rejects(client.create("/lost"), { name: "CONNECTION_LOSS" });
  await assert.rejects(server.close(), /cannot sync the transaction log.*disk quota exceeded/);
  assert.equal(log.at(-1).level, "error");
  sync.mock.restore();
  assert.deepEqual((await (await connect(t, await start(t, { dataDir }))).getChildren("/")).sort(), ["kept", "zookeeper"]);
});

test("a trap stops the server, and loses nothing acknowledged", async (t) => {
  const dataDir = tempDir();
  const server = await paddock.start({ dataDir, manualClock: true, log() {} });
  const client = await connect(t, server);
  await client.create("/kept");
  const resume = server.stall();
  resume();
  const now = performance.now.bind(performance);
  // This unwinds the guest, which reads the clock as it collects.
  const clock = t.mock.method(performance, "now", () => (new Error().stack.includes("clock_time_get") ? assert.fail("trap") : now()));
  await assert.rejects(async () => {
    for (let i = 0; i < 100; i++) await client.setData("/kept", Buffer.alloc(500_000));
  }, { name: "CONNECTION_LOSS" });
  clock.mock.restore();
  assert.throws(() => server.now(), /the WebAssembly engine trapped/);
  await (await start(t, { dataDir })).close(); // the trap has released the lock
  await server.restart();
  assert.throws(resume, /trapped/); // which must not stop the new instance
  assert.notEqual(await (await connect(t, server)).exists("/kept"), null);
  await server.close();
});

test("the lock holds between Node and the native server, both ways", async (t) => {
  const dataDir = tempDir();
  const server = await start(t, { dataDir });
  await assert.rejects(paddock.start({ dataDir }), IN_USE);
  await assert.rejects(serve(t, [nodeBin], ["--data-dir", dataDir]), IN_USE);
  await assert.rejects(serve(t, [nativeBin], ["--data-dir", dataDir]), IN_USE);
  await server.close();
  await serve(t, [nativeBin], ["--data-dir", dataDir]);
  await assert.rejects(paddock.start({ dataDir }), IN_USE);
});

test("a damaged directory is named, and left unlocked", async (t) => {
  const dataDir = tempDir();
  const damaged = join(dataDir, "version-2/paddock.state");
  fs.mkdirSync(join(dataDir, "version-2"));
  fs.writeFileSync(damaged, "?");
  await assert.rejects(paddock.start({ dataDir }), (error) => error.message.includes(damaged));
  fs.rmSync(damaged);
  await start(t, { dataDir });
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`paddock serve keeps writes through ${signal}`, async (t) => {
    const cwd = tempDir();
    const first = await serve(t, [nodeBin], [], cwd);
    await (await connect(t, first)).create("/a", Buffer.from("kept"));
    first.child.kill(signal);
    assert.equal((await first.exited).code, signal === "SIGTERM" ? 0 : null);
    assert.equal(await (await connect(t, await serve(t, [nodeBin], [], cwd))).read("/a"), "kept");
  });
}

test("paddock serve --memory writes nothing, and takes settings", async (t) => {
  const cwd = tempDir();
  const client = await connect(t, await serve(t, [nodeBin], ["--memory", "-D", "zookeeper.maxSessionTimeout=30000"], cwd));
  await client.create("/a");
  assert.equal(client.raw.getSessionTimeout(), 30_000);
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test("paddock serve refuses what it cannot honour", async (t) => {
  for (const [args, message] of [
    [["zoo.cfg"], /reads no zoo.cfg/],
    [["--memory", "--data-dir=x"], /drop one of the two/],
    [["--listen=2181"], /must be host:port/],
    [["-D", "skipAcls=true"], /unknown field "skipAcls"/],
  ]) {
    await assert.rejects(serve(t, [nodeBin], args), new RegExp(`exit code 1: paddock: .*${message.source}`));
  }
});
