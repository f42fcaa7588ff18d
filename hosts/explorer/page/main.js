// Chooses what the page shows: the directory or the server that its host offers, a folder from this computer, or the playground.

import { readAddress } from "./address.js";
import { byId, inputById, showBadge, showText } from "./dom.js";
import { fetchOK } from "./files.js";
import { messageOf } from "./format.js";
import { Live } from "./live.js";
import { Sources } from "./sources.js";

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || (event.target instanceof Element && event.target.matches("textarea, input:not([type=range])"))) return;
  event.preventDefault();
  inputById("search").focus();
});

async function start() {
  byId("not-started").hidden = true;
  /** @type {{directory?: string, server?: string, writable: boolean, chroot: string} | null} */
  const offered = await (await fetchOK("source.json")).json();
  if (offered?.server) {
    showText("source", offered.server);
    showBadge("verdict", offered.writable ? "writable" : "read-only");
    new Live(offered);
  } else {
    new Sources().start(offered?.directory, readAddress());
  }
}

if (location.protocol !== "file:") start().catch((error) => showText("error", messageOf(error)));
