import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";

import { ByteQueue, frame } from "../../js/src/jute.js";
import { launch, skip } from "../../js/test/chromium.js";
import { start, tempDir } from "../../js/test/helpers.js";
import { damage, explore, hostStatically, openPage, paddock, splitLogs, unpack } from "./helpers.js";

const Op = { create: 1, multi: 14 };
const HTML = `<img src=x onerror="document.title='run'">`;

async function writeManyNodes(t, count) {
  const server = await start(t, { tree: { "/many": "" }, recordRequests: false });
  const { readable, writable } = server.connect();
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const exchange = (request) => writer.write(request).then(() => reader.read());
  await exchange(frame(0, 0n, 600_000, 0n, new Uint8Array(16)));
  for (let next = 0; next < count; ) {
    const body = new ByteQueue();
    body.push(frame(1, Op.multi).subarray(4));
    do body.push(frame(Op.create, false, -1, `/many/n${String(next).padStart(6, "0")}`, "x", 1, 31, "world", "anyone", 0).subarray(4));
    while (++next % 1000 > 0);
    body.push(frame(-1, true, -1).subarray(4));
    await exchange(frame(body.take()).subarray(4));
  }
  const dir = tempDir();
  for (const [name, data] of Object.entries(server.files())) writeFileSync(join(dir, name), data);
  return dir;
}

describe("the explorer", { skip }, () => {
  let browser, staticSite;
  before(async () => ([browser, staticSite] = await Promise.all([launch(), hostStatically()])));
  after(() => browser.close());

  const visit = (t, url) => openPage(t, browser, url);

  test("shows the tree, a node and its history as ZooKeeper left them, at any zxid", async (t) => {
    const dir = unpack("ensemble");
    const page = await visit(t, await explore(t, dir));
    assert.deepEqual(await page.texts("#verdict, #epochs span"), ["sound", "epoch 0", "epoch 1", "epoch 2", "epoch 3", "epoch 4"]);
    assert.match((await page.texts("#doubt"))[0], /may not have committed the last transactions/);

    await page.find("/kinds/eph-seq");
    const { czxid, ephemeralOwner } = await page.stat();
    assert.deepEqual([czxid, BigInt(ephemeralOwner)], ["0x10000000d", 72057684767342592n]);
    assert.deepEqual(await page.texts("#node-kind, #data, #acl span"), ["ephemeral", "es", "world:anyone", "read, write, create, delete, admin"]);
    assert.deepEqual(await page.texts("#history .who"), [`session ${ephemeralOwner}`]);
    await page.check("#hex");
    assert.match((await page.texts("#data"))[0], /^00000 {2}65 73 +es$/);

    await page.click("#history button");
    await page.focus("#slider");
    await page.keys("ArrowLeft");
    assert.deepEqual(await page.texts("#absent"), ["There is no such node at zxid 0x10000000c."]);

    await page.fill("#zxid", "0x200000001");
    await page.keys("Enter");
    await page.focus("#slider");
    await page.keys("ArrowLeft");
    const zxid = await page.inputValue("#zxid");
    assert.match(zxid, /^0x10000[0-9a-f]{4}$/, "one step crosses to the epoch before");
    await page.fill("#search", "/seq");
    const dumped = paddock("dump", dir, "--at", zxid, "--path", "/seq", "--json").trim().split("\n").map((line) => JSON.parse(line).path);
    assert.deepEqual(await page.texts("#tree .row:not(:has(.deleted)) .path"), dumped);
  });

  test("marks damage in a dropped folder, and opens the last moment before it", async (t) => {
    const dir = damage("log.1c1");

    const page = await visit(t, staticSite);
    await page.drop(dir);
    await page.sees("#verdict", "refused");
    assert.deepEqual(await page.texts("#logs .damaged"), ["log.1c1"]);
    assert.equal(await page.locator("#logs .gap").count(), 1);
    assert.match((await page.texts("#problems li"))[0], /^log\.1c1 is damaged: .* at offset \d+$/);
    assert.match((await page.texts("#count"))[0], /^\d+ nodes/);
    await page.focus("#slider");
    await page.keys("End");
    await page.sees("#refusal", "cannot rebuild the tree");
    assert.deepEqual(await page.texts("#tree .row"), []);
  });

  test("picks a dataDir and then its log folder, by keyboard", async (t) => {
    const [data, logs] = splitLogs();
    const page = await visit(t, staticSite);
    page.on("filechooser", () => {}); // so that the first one is already intercepted
    async function pick(button, dir) {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.press(button, "Enter")]);
      await chooser.setFiles(dir);
    }
    await pick("#open", fileURLToPath(new URL("../page", import.meta.url)));
    await page.sees("#error", "there is no log or snapshot there");
    await pick("#open", data);
    await page.sees("#problems", "There is no log here");
    await pick("#add-logs", join(logs, "version-2"));
    await page.sees("#logs button", "log.");
    const nodes = readFileSync(join(data, "expected.jsonl"), "utf8").trim().split("\n").length + 1; // and /zookeeper/config
    assert.match((await page.texts("#count"))[0], new RegExp(`^${nodes} nodes`));
    assert.deepEqual(await page.texts("#problems li"), []);
  });

  test("plays with a live server, whose HTML stays text", async (t) => {
    const page = await visit(t, await explore(t));
    const press = (name, event) => page.getByRole("button", { name, exact: true }).click().then(() => page.sees("#events li", event));
    await page.fill("#path", `/app/${HTML}`);
    await page.fill("#value", HTML);
    await press("Create", `B: watch fired, NodeCreated /app/${HTML}`);
    assert.deepEqual(await page.texts("[aria-selected=true] .path, #data, #history .preview"), [HTML, HTML, HTML]);
    assert.deepEqual([await page.locator("img").count(), await page.title()], [1, "Paddock explorer"]);
    await press("Create", "NodeExists");

    await press("Expire session", "B: watch fired, NodeDeleted /app/leader/n-0000000000");
    await page.fill("#path", "/app/config");
    for (let i = 0; i < 3; i++) await press("Write 10 times", "10 times");
    await page.sees("#data", `${HTML} 10`);
    await page.sees("#events li", "Took snapshot.");
    await press("Crash", "The server lost power");
    await press("Restart", /Restored from snapshot\.[1-9a-f]\w*, and replayed \d+/);
    await page.sees("#events li", "B: resumed session");
    await page.find("/app/config");
    assert.equal((await page.stat()).version, "30");
    await press("Delete", "B: watch fired, NodeDeleted /app/config");
  });

  test("walks 100,000 nodes by keyboard, with few of them in the document", async (t) => {
    const page = await visit(t, await explore(t, await writeManyNodes(t, 100_000)));
    await page.focus("#tree");
    await page.keys("ArrowDown", "ArrowRight", "End", "ArrowUp");
    assert.deepEqual(await page.texts("#node-path"), ["/many/n099999"]);
    assert.ok((await page.locator("#tree .row").count()) < 60);
    await page.keys("ArrowLeft", "ArrowLeft");
    assert.deepEqual(await page.texts("#tree .path"), ["/", "many", "zookeeper"]);
    await page.keys("/");
    await page.keyboard.type("N05432");
    assert.deepEqual(await page.texts("#count"), ["10 of 100,005 nodes"]);
  });
});
