// Installs the packed tarball outside the checkout, and runs the tests, the explorer's too. `make test-js` calls it.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const { name, version } = JSON.parse(readFileSync(join(here, "../package.json"), "utf8"));
const project = mkdtempSync(join(tmpdir(), "paddock-js-"));
try {
  writeFileSync(join(project, "package.json"), `{"type": "module"}`);
  writeFileSync(join(project, "index.js"), `export * from "${name}";`);
  const tarball = join(here, `../../../dist/${name}-${version}.tgz`);
  execFileSync("npm", ["install", "--offline", "--no-audit", "--no-fund", "--silent", tarball], { cwd: project, stdio: "inherit" });
  const tests = [here, join(here, "../../explorer/test")].flatMap((folder) =>
    readdirSync(folder).filter((file) => file.endsWith(".test.js")).map((file) => join(folder, file)));
  const env = { ...process.env, PADDOCK_TEST_PROJECT: project };
  const flags = ["--test", "--test-reporter=spec", "--test-timeout=600000", ...process.argv.slice(2)];
  process.exitCode = spawnSync(process.execPath, [...flags, ...tests], { env, stdio: "inherit" }).status ?? 1;
} finally {
  rmSync(project, { recursive: true });
}
