import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { nativeBin, tempDir } from "../../js/test/helpers.js";

export function unpack(name) {
  const dir = tempDir();
  execFileSync("tar", ["xzf", fileURLToPath(new URL(`../../../conformance/testdata/${name}.tar.gz`, import.meta.url)), "-C", dir]);
  return dir;
}

export const paddock = (...args) => execFileSync(nativeBin, args, { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] });

export async function explore(t, ...args) {
  const child = spawn(nativeBin, ["explore", ...args], { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill());
  return (await once(createInterface(child.stdout), "line"))[0];
}

/** Serves an export below a path, and adds no header of its own. */
export async function hostStatically() {
  const dir = tempDir();
  paddock("explore", "--export", dir);
  const types = { ".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml" };
  const site = createServer(({ url }, response) => {
    const path = join(dir, url.replace("/tools/", "") || "index.html");
    if (!existsSync(path)) return response.writeHead(404).end();
    return response.writeHead(200, { "content-type": types[extname(path)] ?? "application/octet-stream" }).end(readFileSync(path));
  });
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${site.address().port}/tools/`;
}

/** Returns a data directory with one byte of a log changed. */
export function damage(name) {
  const dir = unpack("standalone");
  const bytes = readFileSync(join(dir, "version-2", name));
  bytes[1000] ^= 0xff;
  writeFileSync(join(dir, "version-2", name), bytes);
  return dir;
}

/** Returns a dataDir and its dataLogDir. */
export function splitLogs() {
  const [data, logs] = [unpack("snappy"), tempDir()];
  mkdirSync(join(logs, "version-2"));
  for (const name of readdirSync(join(data, "version-2")).filter((file) => file.startsWith("log."))) {
    renameSync(join(data, "version-2", name), join(logs, "version-2", name));
  }
  return [data, logs];
}

async function dropByDevTools(page, dir) {
  const devtools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await devtools.send("Input.dispatchDragEvent", { type, x: 200, y: 20, data: { items: [], files: [dir], dragOperationsMask: 1 } });
  }
}

/** Firefox has no command that drags a folder, so this makes the event, and the entries in it. */
function dropByEvent(page, dir) {
  const files = readdirSync(join(dir, "version-2")).map((name) => [name, readFileSync(join(dir, "version-2", name), "base64")]);
  return page.evaluate(([folder, contents]) => {
    const batches = [contents.map(([name, data]) => ({ isFile: true, name, file: (use) => use(new File([Uint8Array.fromBase64(data)], name)) }))];
    const entry = { fullPath: `/${folder}/version-2`, createReader: () => ({ readEntries: (use) => use(batches.pop() ?? []) }) };
    document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { types: ["Files"], items: [{ webkitGetAsEntry: () => entry }] } }));
  }, [basename(dir), files]);
}

/** A page that fails its test by an exception, a breach of its policy, or a request that is not for its own files. */
export async function openPage(t, browser, url, viewport = { width: 1100, height: 760 }) {
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(60_000); // for a starved machine
  const faults = [];
  let tookPicture = false;
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url.split("#")[0]) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    // Taking a screenshot adds a style, which Firefox reports.
    assert.deepEqual(faults.filter((fault) => !(tookPicture && fault.includes("an inline style"))), []);
  });
  const idle = () => page.locator("#panes[aria-busy=false]").waitFor({ state: "attached" });
  await page.goto(url);
  await idle();
  return Object.assign(page, {
    idle,
    sees: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor().then(idle),
    texts: (selector) => idle().then(() => page.locator(selector).allTextContents()),
    async keys(...keys) {
      for (const key of keys) await page.keyboard.press(key).then(idle);
    },
    async find(path) {
      await page.fill("#search", path);
      await idle();
      await page.keys("Enter", "Home");
    },
    drop: (dir) => (browser.browserType().name() === "chromium" ? dropByDevTools(page, dir) : dropByEvent(page, dir)),
    picture(options) {
      tookPicture = true;
      return page.screenshot(options);
    },
    /** Fails if the page scrolls sideways. With PADDOCK_SCREENSHOTS it also saves a picture in that folder. */
    async fits(name) {
      const folder = process.env.PADDOCK_SCREENSHOTS;
      if (folder) await page.picture({ path: join(folder, `${name}-${browser.browserType().name()}-${viewport.width}.png`), fullPage: true });
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than the window`);
    },
    async stat() {
      const [names, values] = [await page.texts("#stat dt"), await page.texts("#stat dd")];
      return Object.fromEntries(names.map((name, i) => [name, values[i]]));
    },
  });
}

/** Returns the addresses of three members. */
export async function startEnsemble(t) {
  const args = ["serve", "--local-ensemble=3", "--listen=127.0.0.1:0", "--data-dir", tempDir()];
  const child = spawn(nativeBin, args, { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill("SIGKILL"));
  return (await once(createInterface(child.stdout), "line"))[0].split(",");
}
