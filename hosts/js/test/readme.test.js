import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { installed, project } from "./helpers.js";

test("the test in the package's README passes", () => {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(installed, "README.md"), "utf8"));
  const file = join(project, "readme.js");
  writeFileSync(file, example.replace(`"node-zookeeper-client"`, JSON.stringify(import.meta.resolve("node-zookeeper-client"))));
  execFileSync(process.execPath, [file], { env: { ...process.env, NODE_TEST_CONTEXT: undefined }, encoding: "utf8" });
});
