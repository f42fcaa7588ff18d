#!/usr/bin/env node
import { parseArgs } from "node:util";

import { start } from "../src/node.js";
import { STOPPED } from "../src/server.js";

/** @import { LogRecord, Settings } from "../src/options.js" */

const USAGE = `Run a ZooKeeper server, until SIGTERM or Ctrl-C.

Usage: paddock serve [flags]

      --listen host:port     serve clients there; port 0 picks a free one (default 127.0.0.1:2181)
      --data-dir directory   keep the files there, and purge old ones (default ./paddock-data)
      --memory               keep the data only in memory, and lose it when the server stops
  -D, --define key=value     change a setting, such as tickTime=500 or dataLogDir=/logs`;

/** JSON escapes only the first block of control characters. @param {string} text */
const printable = (text) => text.replace(/\p{Cc}/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {LogRecord} record */
function print({ level, message, fields }) {
  const pairs = Object.entries({ time: new Date().toISOString(), level: level.toUpperCase(), msg: message, ...fields });
  console.error(printable(pairs.map(([key, value]) => `${key}=${/^[^\s"=]+$/.test(`${value}`) ? value : JSON.stringify(value)}`).join(" ")));
}

/** @param {string} text */
function parseAddress(text) {
  const [, bracketed, host, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined) throw new Error(`--listen ${JSON.stringify(text)} must be host:port, such as 127.0.0.1:2181, [::1]:2181 or 0.0.0.0:2181`);
  return { host: bracketed ?? host, port: Number(port) };
}

/** @param {string} definition @returns {[string, Settings[string]]} */
function parseSetting(definition) {
  const [, key, value] = /^(?:zookeeper\.)?([^=]+)=(.*)$/s.exec(definition) ?? [];
  if (key === undefined) throw new Error("-D must be key=value");
  if (key === "dataLogDir") return [key, value];
  if (key === "4lw.commands.whitelist") return [key, value.split(",").map((word) => word.trim())];
  return [key, /^(true|false|0|-?[1-9]\d*)$/.test(value) ? JSON.parse(value) : value];
}

async function main() {
  const { values: flags, positionals: [command, ...rest] } = parseArgs({
    allowPositionals: true,
    options: {
      listen: { type: "string", default: "127.0.0.1:2181" },
      "data-dir": { type: "string" },
      memory: { type: "boolean" },
      define: { type: "string", short: "D", multiple: true, default: [] },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help || command === undefined) return console.log(USAGE);
  if (command !== "serve") throw new Error(`there is no command ${JSON.stringify(command)}; see paddock --help`);
  if (rest.length > 0) throw new Error("this package reads no zoo.cfg: pass its settings as flags, or run the native paddock; see paddock --help");
  const { dataLogDir, ...settings } = Object.fromEntries(flags.define.map(parseSetting));
  if (flags.memory && (flags["data-dir"] ?? dataLogDir) !== undefined) throw new Error("--memory would keep nothing in a directory: drop one of the two");

  /** @type {(value?: unknown) => void} */
  let stop = () => {};
  const stopped = new Promise((resolve) => {
    stop = resolve;
  });
  process.once("SIGINT", stop).once("SIGTERM", stop);
  const server = await start({
    ...parseAddress(flags.listen),
    ...(!flags.memory && { dataDir: flags["data-dir"] ?? "paddock-data", dataLogDir: dataLogDir?.toString() }),
    settings: { tickTime: 2000, maxSessionTimeout: 0, ...settings },
    recordRequests: false,
    log: (record) => (record.message === STOPPED ? stop() : print(record)),
  });
  print({ level: "info", message: "ready", fields: { address: server.address } });
  await stopped;
  await server.close();
  print({ level: "info", message: "stopped", fields: {} });
}

main().catch((error) => {
  console.error(`paddock: ${printable(error.message)}`);
  process.exitCode = 1;
});
