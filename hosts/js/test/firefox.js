import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { firefox } from "playwright-core";

const candidates = process.env.PATH.split(delimiter).flatMap((dir) => [join(dir, "firefox-esr"), join(dir, "firefox")]);
const executablePath = process.env.FIREFOX ?? candidates.find(existsSync);
export const skip = !executablePath && !process.env.CI && "needs firefox-esr or firefox on PATH, or its path in FIREFOX";

const firefoxUserPrefs = {
  "network.dns.disabled": true, // so that it calls none of its maker's services
  "javascript.options.wasm_optimizingjit": false, // which takes longer than a test
  "dom.ipc.processPrelaunch.enabled": false,
};

/**
 * The channel drives a stock Firefox, by WebDriver BiDi.
 * Before raising playwright-core, check it here: 1.66 sends a command that Firefox ESR 153 lacks.
 */
export const launch = () => firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs });
