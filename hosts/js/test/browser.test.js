import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import { launch, skip } from "./chromium.js";
import { installed } from "./helpers.js";

async function servePackage(t) {
  const files = ["paddock.wasm", ...readdirSync(join(installed, "src")).map((name) => `src/${name}`)];
  const site = createServer(({ url }, response) => {
    if (!files.includes(url.slice(1))) return response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html>");
    return response.writeHead(200, { "content-type": "text/javascript" }).end(readFileSync(join(installed, url)));
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close());
  return `http://127.0.0.1:${site.address().port}/`;
}

async function inPage() {
  const { start } = await import("/src/browser.js");
  const { ByteQueue, Reader, frame } = await import("/src/jute.js");

  async function connect(server) {
    const { readable, writable } = server.connect();
    const [reader, writer, input] = [readable.getReader(), writable.getWriter(), new ByteQueue()];
    async function exchange(...fields) {
      await writer.write(frame(...fields));
      input.push((await reader.read()).value);
      return new Reader(new Reader(input.take()).buffer());
    }
    async function request(...fields) {
      const reply = await exchange(1, ...fields);
      return { xid: reply.int(), zxid: reply.long(), error: reply.int(), body: reply };
    }
    await exchange(0, 0n, 4000, 0n, new Uint8Array(16));
    return {
      create: async (path, data, mode) => (await request(1, path, data, 1, 31, "world", "anyone", mode)).error,
      get: (path) => request(4, path, false).then(({ error, body }) => error || body.text()),
    };
  }

  const server = await start({ manualClock: true, tree: { "/seeded": "from the start" } });
  const writer = await connect(server);
  const created = [await writer.create("/kept", "héllo", 0), await writer.create("/lock", "mine", 1)];
  server.crash(7);
  await server.restart();
  const reader = await connect(server);
  const afterCrash = [await reader.get("/seeded"), await reader.get("/kept"), await reader.get("/lock")];
  server.advance(5000);
  const afterExpiry = await reader.get("/lock");
  await server.close();
  return { created, afterCrash, afterExpiry, hasLog: "log.1" in server.files() };
}

test("runs in Chromium, through a crash and an expiry", { skip }, async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(await servePackage(t));
  const noNode = -101;
  assert.deepEqual(await page.evaluate(inPage), {
    created: [0, 0], afterCrash: ["from the start", "héllo", "mine"], afterExpiry: noNode, hasLog: true,
  });
});
