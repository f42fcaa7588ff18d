// What a new user tries, in each browser at the width of a laptop and of a phone.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { after, describe, test } from "node:test";
import { pathToFileURL } from "node:url";

import * as chromium from "../../js/test/chromium.js";
import * as firefox from "../../js/test/firefox.js";
import { EPHEMERAL, connect, nativeBin, serve, tempDir } from "../../js/test/helpers.js";
import { damage, explore, hostStatically, openPage, paddock, splitLogs, startEnsemble } from "./helpers.js";

const VIEWPORTS = { laptop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };
const LONG = `/${"a-very-long-name/".repeat(5)}ends-in-7`;

const cleanups = [];
const forAll = { after: (cleanup) => cleanups.push(cleanup) };
after(() => cleanups.forEach((cleanup) => cleanup()));

/** Makes a fixture at its first use. */
function shared(make) {
  let made;
  return () => (made ??= make());
}

const written = shared(async () => {
  const dir = tempDir();
  const { address, child, exited } = await serve(forAll, [nativeBin], ["--data-dir", dir]);
  const input = [
    "create -p /app/gone first", "set /app/gone last", "rm /app/gone", `create -p ${LONG} x`, "create '/odd\u202Ename' 'some\0text'", "create /counter 0",
    ...Array.from({ length: 300 }, (_, i) => `set /counter ${i + 1}`),
    ...Array.from({ length: 20 }, (_, i) => `create -e /held-${i + 10} x`),
  ].join("\n");
  execFileSync(nativeBin, ["shell", "--server", address], { input, stdio: ["pipe", "ignore", "inherit"] });
  child.kill();
  await exited;
  const log = paddock("log", dir, "--json").trim().split("\n").map((line) => JSON.parse(line));
  return { url: await explore(forAll, dir, "--wasm-module", join(dir, "none")), log };
});
const flawed = shared(async () => {
  const dir = damage("log.130");
  return { url: await explore(forAll, dir), report: JSON.parse(spawnSync(nativeBin, ["verify", dir, "--json"]).stdout) };
});
const staticSite = shared(hostStatically);
const ensemble = shared(async () => {
  const members = await startEnsemble(forAll);
  return { members, url: await explore(forAll, "--server", members[0], "--write") };
});

/** Whether the last character of an element's text lies inside the element, and inside the window. */
const showsItsEnd = (page, selector) => page.locator(selector).first().evaluate((node) => {
  const text = document.createTreeWalker(node, NodeFilter.SHOW_TEXT).nextNode();
  const range = new Range();
  range.setStart(text, text.length - 1);
  range.setEnd(text, text.length);
  return range.getBoundingClientRect().right <= Math.min(node.getBoundingClientRect().right + 1, innerWidth);
});

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

async function goTo(page, moment, zxid) {
  await page.fill("#zxid", moment);
  await page.keyboard.press("Enter");
  await page.waitForFunction((want) => location.hash.includes(`zxid=${want}&`), zxid);
}

const scenarios = {
  async "a directory, with no module"(t, visit) {
    const { url, log } = await written();
    const page = await visit(url);
    await page.click("#log >> text=and 12 more");
    assert.equal(await page.locator("#log li").first().locator(".path").count(), 20);

    await page.find("/app/gone");
    await page.sees("#absent", /Deleted at zxid 0x\w+ by session/);
    assert.deepEqual(await page.texts("#data, #history b"), ["last", "delete", "setData", "create"]);
    await page.fits("deleted");
    await page.find("/app");
    assert.deepEqual(await page.texts("#history .path"), ["/app/gone", "/app/gone"]);

    await page.find("ends-in-7");
    for (const selector of ["#tree .path", "#history .who"]) assert.ok(await showsItsEnd(page, selector), selector);
    await page.fits("long");
    await page.find("/odd");
    assert.deepEqual(await page.texts("#node-path, #data"), ["/odd\\u{202E}name", "some\\u{0}text"]);

    await page.find("/counter");
    await goTo(page, "116", "0x116");
    await goTo(page, "log.2b", "0x2b");
    await goTo(page, "2a", "0x2a");
    assert.deepEqual(await page.texts("#history .current button"), ["0x2a"], "History follows, though that is not among its last 200");
    await page.reload();
    await page.sees("#node-path", "/counter");
    assert.equal(await page.inputValue("#zxid"), "0x2a");
    const { time } = log[200];
    await goTo(page, new Date(time).toISOString().replace("T", " "), `0x${log.findLast((entry) => entry.time <= time).zxid.toString(16)}`);

    await page.evaluate(() => {
      const [{ fetch }, held] = [window, new Promise((resolve) => (window.release = resolve))];
      window.fetch = (...args) => held.then(() => fetch(...args));
    });
    await page.press("#slider", "End");
    await page.locator("#busy").waitFor();
    await page.evaluate(() => window.release());
    await page.sees("#history .current", "300");
    await page.locator("#busy").waitFor({ state: "hidden" });
  },

  async "an older log that is damaged"(t, visit) {
    const { url, report: { restorable: [earlier, later] } } = await flawed();
    const page = await visit(url);
    await page.sees("#outcome", "A server still starts");
    await page.sees("#problems li", `${later.from - earlier.to - 1} moments from 0x${(earlier.to + 1).toString(16)} to 0x${(later.from - 1).toString(16)}`);
    const [lost, gap] = await Promise.all([".lost", ".gap"].map((name) => page.locator(`#logs ${name}`).boundingBox()));
    assert.ok(lost.width > 3 * gap.width);
    await page.fits("flawed");
    assert.ok(await page.locator("#problems").evaluate((list) => list.scrollHeight <= list.clientHeight), "all three problems show");
    const farEnd = () => page.picture({ clip: { x: lost.x + lost.width - 12, y: lost.y, width: 10, height: lost.height } });
    const hatched = await farEnd();
    await page.locator("#logs .lost").evaluate((span) => span.remove());
    assert.ok(!hatched.equals(await farEnd()), "the hatching is painted to its end");
  },

  async "the playground, and then dropped folders"(t, visit) {
    const page = await visit(await staticSite());
    const act = (name, event) => press(page, name).then(() => page.sees("#events li", event));
    await press(page, "Write 10 times");
    await page.sees("#data", "world 10");
    await page.find("/app/config");
    await page.selectOption("#watch-kind", "one-time");
    await act("Watch", "one-time watch on /app/config");
    assert.deepEqual(await page.texts("#watches li"), ["A: one-time /app/config remove", "B: recursive /app remove"]);
    await page.fits("playground");
    await press(page, "Delete");
    await page.sees("#events li", "A: watch fired, NodeDeleted /app/config");
    await act("remove", "B: removed the recursive watch");
    assert.deepEqual(await page.texts("#watches li"), []);
    await page.fill("#path", "app/config");
    await act("Watch", "BadArguments: a path starts with a slash");
    await page.fill("#path", "/zookeeper");
    await act("Delete", "belongs to the server");
    await press(page, "Expire session");
    await page.sees("#log li", /session A, 0x.*closeSession\s*expired/);
    await page.sees("#log li", "session B, 0x");
    await page.dblclick("#crash");
    await page.sees("#events li", "lost power");

    const [data, logs] = splitLogs();
    await page.drop(data);
    await page.sees("#problems", "There is no log here");
    assert.equal((await page.texts("#events li")).filter((text) => /lost power|Restored/.test(text)).length, 1);
    await page.locator("#log-picker").dispatchEvent("change"); // as for a folder that has none of the files
    await page.sees("#error", "there is no log in that folder");
    await page.drop(logs);
    await page.sees("#logs button", "log.");
    assert.notEqual(await page.locator("#snapshots button").count(), 0);
    assert.deepEqual(await page.texts("#verdict, #problems li"), ["sound"]);

    const broken = damage("log.1c1");
    await page.drop(broken);
    await page.sees("#verdict", "refused");
    const [, command] = /`paddock (repair .*)`/.exec((await page.texts("#problems li")).at(-1));
    const { stdout } = spawnSync("sh", ["-c", `"$0" ${command}`, nativeBin], { cwd: dirname(broken), encoding: "utf8" });
    assert.match(stdout, /log\.1c1/);
    await page.fits("refused");
  },

  async "an export that is opened as a file"(t, visit, browser, viewport) {
    const dir = tempDir();
    paddock("explore", "--export", dir);
    const page = await browser.newPage({ viewport });
    t.after(() => page.close());
    await page.goto(pathToFileURL(join(dir, "index.html")).href);
    await page.getByText("from a file:// address").waitFor();
  },

  async "three members under load"(t, visit) {
    const { members: [, second, third], url } = await ensemble();
    const top = `/app-${Date.now()}`;
    const [worker, other] = [await connect(t, { address: third }), await connect(t, { address: second })];
    const id = `0x${worker.session.toString("hex").replace(/^0+/, "")}`;
    for (const path of ["", "/hot", "/lock", "/doomed"]) await worker.create(top + path, Buffer.from('{"n":9007199254740993,"a":[]}'));
    await worker.create(`${top}/lock/holder`, Buffer.from(""), EPHEMERAL);
    const load = setInterval(() => worker.setData(`${top}/hot`, Buffer.from("x")).catch(() => {}), 20);
    t.after(() => clearInterval(load));

    const page = await visit(`${url}#path=${top}/lock`);
    await page.sees("#holders li", new RegExp(`${id}127.0.0.1:\\d+ on member 3`));
    assert.deepEqual((await page.texts("#members .badge")).sort(), ["follower", "follower", "leader"]);
    assert.deepEqual(await page.texts("#data"), ['{\n  "n": 9007199254740993,\n  "a": []\n}']);
    await page.fits("live");
    await worker.remove(`${top}/doomed`);
    await page.locator("#tree .path", { hasText: "doomed" }).waitFor({ state: "detached" });
    await page.evaluate(() => {
      const [{ fetch }, held] = [window, Promise.withResolvers()];
      window.fetch = (name, request) => (name === "api/history" && request.body.includes("doomed") ? held.promise : fetch(name, request));
      window.failOnce = () => {
        window.fetch = fetch;
        held.resolve(new Response("no leader", { status: 500 }));
      };
    });
    await page.fill("#search", `${top}/doomed`);
    await page.keyboard.press("Enter");
    await page.getByText("There is no such node now.").waitFor();
    assert.equal(await page.locator("#history li").count(), 0, "the last node's history is gone while this one's is awaited");
    await page.evaluate(() => window.failOnce());
    await page.sees("#history li", new RegExp(`^delete.*${id}127.0.0.1`));
    await new Promise((resolve) => worker.raw.transaction().create(`${top}/doomed`).remove(`${top}/doomed`).commit(resolve));
    await page.sees("#history li:nth-child(4)", "create");

    // The page reads, and so has a row, only while it shows the nodes.
    await page.locator("#top-sessions tr", { hasText: "this explorer" }).waitFor({ state: "attached" });
    await press(page, "Activity");
    await page.click("#top-sessions >> text=Writes/s");
    await page.sees("#top-sessions tr:nth-child(2)", id);
    await page.sees("#top-paths tr", `${top}/hot`);
    await page.fits("activity");
    await press(page, id);
    await page.sees("#session-list tr:nth-child(2)", "connected");
    await page.fits("sessions");

    await page.evaluate((path) => (location.hash = `path=${path}`), top);
    await page.sees("#node-path", new RegExp(`^${top}$`));
    await press(page, "Edit data");
    await page.fill("#editor-text", "mine");
    await other.setData(top, Buffer.from("theirs"));
    await press(page, "Save");
    await page.sees("#editor-current", "theirs");
    assert.equal(await other.read(top), "theirs");
    await page.fits("conflict");
    await press(page, "Replace that change");
    await page.sees("#data", "mine");
    await press(page, "Edit ACL");
    await page.fill("#editor-text", "world:anyone:cdrwa\nip:127.0.0.1:r");
    await press(page, "Save");
    await page.sees("#acl li", "ip:127.0.0.1");
    await press(page, "New child");
    await page.fill("#editor-name", "new");
    await press(page, "Create");
    await page.sees("#node-path", `${top}/new`);

    clearInterval(load);
    await worker.exists(top); // so that no write is under way
    await page.click(`#tree [title="${top}"]`);
    await page.sees("#data", "mine");
    await press(page, "Delete");
    await press(page, "Delete 5 nodes");
    await page.locator(`#tree [title="${top}"]`).waitFor({ state: "detached" });
  },
};

/** To save time, this gets one width in each browser. */
const ONCE_A_BROWSER = "three members under load";

for (const [browserName, { launch, skip }] of Object.entries({ Chromium: chromium, Firefox: firefox })) {
  describe(browserName, { skip }, () => {
    let browser;
    after(() => browser?.close());
    for (const [width, viewport] of Object.entries(VIEWPORTS)) {
      for (const [name, scenario] of Object.entries(scenarios)) {
        if (name === ONCE_A_BROWSER && (browserName === "Firefox") !== (width === "phone")) continue;
        test(`${browserName} on a ${width}: ${name}`, async (t) => {
          browser ??= await launch();
          await scenario(t, (url) => openPage(t, browser, url, viewport), browser, viewport);
        });
      }
    }
  });
}
