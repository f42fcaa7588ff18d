import assert from "node:assert/strict";
import { test } from "node:test";

import { EPHEMERAL, ask, connect, start, tempDir } from "./helpers.js";

test("expireSession ends one session", async (t) => {
  const server = await start(t);
  const [owner, other] = [await connect(t, server), await connect(t, server)];
  await owner.create("/lock", EPHEMERAL);
  const expired = owner.next("expired");
  assert.equal(server.expireSession(owner.session), true);
  assert.equal(server.expireSession(owner.session), false);
  assert.equal(await other.exists("/lock"), null);
  await expired;
  assert.throws(() => server.expireSession(1), /must be a bigint/);
});

test("dropConnections spares sessions, and other clients", async (t) => {
  const server = await start(t);
  const [dropped, other] = [await connect(t, server), await connect(t, server)];
  await dropped.create("/lock", EPHEMERAL);
  let otherWasDropped = false;
  other.raw.once("disconnected", () => (otherWasDropped = true));
  server.dropConnections(dropped.session);
  await dropped.next("connected");
  assert.deepEqual((await other.exists("/lock")).ephemeralOwner, dropped.session);
  assert.equal(otherWasDropped, false);
});

test("stall holds back both directions until it is resumed", async (t) => {
  const server = await start(t, { tree: { "/watched": "" } });
  const [stalled, other] = [await connect(t, server), await connect(t, server)];
  let heard = false;
  await stalled.exists("/watched", () => (heard = true));
  const resume = server.stall(stalled.session);
  const created = stalled.create("/late");
  await other.remove("/watched");
  assert.equal(await other.exists("/late"), null);
  assert.equal(heard, false);
  resume();
  assert.equal(await created, "/late");
  assert.equal(heard, true);
});

test("a manual clock expires only the sessions that cannot ping", async (t) => {
  const server = await start(t, { manualClock: true });
  const [stalled, live] = [await connect(t, server), await connect(t, server)];
  await stalled.create("/stalled", EPHEMERAL);
  await live.create("/live", EPHEMERAL);
  const before = server.now();
  const resume = server.stall(stalled.session);
  server.advance(59_900);
  assert.notEqual(await live.exists("/stalled"), null);
  server.advance(200);
  assert.equal(await live.exists("/stalled"), null);
  server.advance(30 * 24 * 3600 * 1000);
  assert.notEqual(await live.exists("/live"), null);
  assert.equal(server.now() - before, 60_100 + 30 * 24 * 3600 * 1000);
  resume();
  await stalled.next("expired");
  assert.throws(() => server.advance(-1), /0 or more/);
  const real = await start(t);
  assert.throws(() => real.advance(1), /manualClock/);
});

for (const [place, options] of [["in memory", () => ({})], ["on a directory", () => ({ dataDir: tempDir() })]]) {
  for (const end of ["stop", "crash"]) {
    test(`${end} and restart keep writes and sessions, ${place}`, async (t) => {
      const server = await start(t, options());
      const client = await connect(t, server);
      await client.create("/lock", Buffer.from("mine"), EPHEMERAL);
      server[end]();
      assert.equal(await ask(server, "ruok").catch(() => ""), "");
      const back = client.next("connected");
      await server.restart();
      await back;
      assert.equal(await client.read("/lock"), "mine");
    });
  }

  test(`controls may overlap, ${place}`, async (t) => {
    const server = await start(t, options());
    await Promise.all([server.restart(), server.restart()]);
    assert.equal(await ask(server, "ruok"), "imok");
    await Promise.all([server.restart(), server.close()]);
    await assert.rejects(ask(server, "ruok"), { code: "ECONNREFUSED" });
    await assert.rejects(server.restart(), /restart after close/);
  });
}

test("a crash loses what was not synced", async (t) => {
  const server = await start(t, { settings: { forceSync: false } });
  await (await connect(t, server)).create("/unsynced");
  server.crash();
  await server.restart();
  assert.match(await ask(server, "srvr"), /Node count: 5\n/);
});

test("loseNextReply applies the write, and tells the client nothing", async (t) => {
  const server = await start(t, { tree: { "/locks/held": "" } });
  const client = await connect(t, server);
  const lost = server.loseNextReply("/locks/");
  await client.create("/elsewhere");
  await assert.rejects(client.create("/locks/held"), { name: "NODE_EXISTS" });
  const back = client.next("connected");
  await assert.rejects(client.create("/locks/mine", EPHEMERAL), { name: "CONNECTION_LOSS" });
  assert.equal((await lost).path, "/locks/mine");
  await back;
  await client.remove("/locks/mine");
});

test("loseNextReply matches whole names, and rejects at close", async (t) => {
  const server = await start(t);
  const lost = server.loseNextReply("/lock");
  server.loseNextReply("/ignored"); // which must not be an unhandled rejection
  await (await connect(t, server)).create("/lockout");
  assert.throws(() => server.loseNextReply("lock"), /starts with a slash/);
  await server.close();
  await assert.rejects(lost, /closed before a write matched/);
});

test("the controls refuse a session that the server never had", async (t) => {
  const first = await start(t);
  const { session } = await connect(t, first);
  assert.throws(() => first.stall(session, 7n), /never had the session 0x7/);
  assert.throws(() => first.dropConnections(0n), /never had the session 0x0/);
  assert.equal(first.expireSession(7n), false);
  assert.equal(await ask(first, "ruok"), "imok");
  const second = await start(t, { files: first.files() });
  second.dropConnections(session); // a stored session is a known one
});

test("requests records what arrived, without credentials", async (t) => {
  const server = await start(t, { tree: { "/seeded": "" } });
  const client = await connect(t, server);
  const session = client.session.readBigInt64BE();
  client.raw.addAuthInfo("digest", Buffer.from("user:secret"));
  await client.create("/a", Buffer.from("v"), EPHEMERAL);
  await client.exists("/a", () => {});
  await new Promise((resolve) => client.raw.transaction().check("/a", 7).setData("/a", Buffer.from("w"), -1).commit(resolve));
  assert.deepEqual(server.requests(), [
    { session, op: "auth" },
    { session, op: "create", path: "/a", data: "v", ephemeral: true, sequential: false },
    { session, op: "exists", path: "/a", watch: true },
    { session, op: "multi", items: [{ session, op: "check", path: "/a", version: 7 }, { session, op: "setData", path: "/a", data: "w", version: -1 }] },
  ]);
  server.clearRequests();
  assert.deepEqual(server.requests(), []);
});
