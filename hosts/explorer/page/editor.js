// The dialog that changes a live server. Each write names the version that it was begun from.

import { byId, inputById, showText } from "./dom.js";
import { bytesOf, childOf, count, hexBytes, isPath, messageOf, parentOf, textOf } from "./format.js";
import { Conflict, call } from "./host.js";

/** @import { Znode } from "./view.js" */
/** @typedef {{title: string, button: string, note?: string, name?: boolean, text?: string, save: () => Promise<string>, onConflict?: () => Promise<void>}} Form */

const PERMISSION_LETTERS = "rwcda";

/** @param {Znode} node */
const aclText = ({ acl }) =>
  acl.map(({ scheme, id, perms }) => `${scheme}:${id}:${[...PERMISSION_LETTERS].filter((_, bit) => (perms >> BigInt(bit)) & 1n).join("")}`).join("\n");

/** A text area would change a carriage return, and hide other control characters. @param {Znode} node */
function editableText({ data }) {
  const text = textOf(bytesOf(data ?? ""));
  return text === undefined || /[^\P{Cc}\t\n]/u.test(text) ? undefined : text;
}

/** @param {string} text @param {boolean} isHex */
function toBase64(text, isHex) {
  if (isHex && !/^([0-9a-f]{2})*$/i.test(text.replace(/\s/g, ""))) throw new Error("write each byte as two hex digits");
  const bytes = isHex ? (text.replace(/\s/g, "").match(/../g) ?? []).map((digits) => parseInt(digits, 16)) : new TextEncoder().encode(text);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {Znode} node */
const identify = ({ path, stat }) => ({ path, czxid: stat.czxid, version: Number(stat.version), aversion: Number(stat.aversion) });

export class Editor {
  #dialog = /** @type {HTMLDialogElement} */ (byId("editor"));
  #text = inputById("editor-text");
  #onDone;

  /** @param {(path: string) => void} onDone */
  constructor(onDone) {
    this.#onDone = onDone;
    byId("edits").hidden = false;
    byId("editor-cancel").onclick = () => this.#dialog.close();
  }

  /** Points the buttons at the node that is shown. @param {Znode | null} node */
  offer(node) {
    inputById("edits").disabled = !node;
    if (!node) return;
    byId("edit-data").onclick = () => this.#editData(node);
    byId("edit-acl").onclick = () => this.#editACL(node);
    byId("create").onclick = () => this.#create(node);
    byId("delete").onclick = () => this.#delete(node);
  }

  /** @param {Form} form */
  #open({ title, button, note = "", name = false, text, save, onConflict }) {
    const submit = inputById("editor-save");
    for (const [id, shown] of Object.entries({ title, note, save: button, error: "", current: "" })) showText(`editor-${id}`, shown);
    Object.assign(inputById("editor-name"), { hidden: !name, value: "" });
    Object.assign(this.#text, { hidden: text === undefined, value: text ?? "" });
    submit.className = text === undefined ? "danger" : "primary";
    byId("editor-form").onsubmit = async (event) => {
      event.preventDefault();
      submit.disabled = true;
      try {
        this.#onDone(await save());
        this.#dialog.close();
      } catch (error) {
        if (error instanceof Conflict) await onConflict?.().catch(() => {}); // the error below still stands
        showText("editor-error", messageOf(error));
      }
      submit.disabled = false;
    };
    if (!this.#dialog.open) this.#dialog.showModal();
  }

  /**
   * After a conflict it keeps what was typed, shows the other change, and offers to replace that one.
   * @param {Znode} node
   * @param {Pick<Form, "title" | "note">} form
   * @param {(node: Znode) => string} show
   * @param {(base: Znode) => Promise<void>} write
   */
  #replace(node, form, show, write) {
    let base = node;
    this.#open({
      ...form, button: "Save", text: show(node),
      save: () => write(base).then(() => node.path),
      async onConflict() {
        const current = await call("node", { path: node.path });
        if (!current) return;
        base = current;
        showText("editor-current", `It is now:\n${show(current)}`);
        showText("editor-save", "Replace that change");
      },
    });
  }

  /** @param {Znode} node */
  #editData(node) {
    const isHex = editableText(node) === undefined;
    /** @param {Znode} of */
    const show = (of) => (isHex ? undefined : editableText(of)) ?? hexBytes(bytesOf(of.data ?? ""));
    const form = { title: `Data of ${node.path}`, note: isHex ? "It is not plain text, so it is edited as hex." : "" };
    this.#replace(node, form, show, (base) => call("setData", { ...identify(base), data: toBase64(this.#text.value, isHex) }));
  }

  /** @param {Znode} node */
  #editACL(node) {
    const form = { title: `ACL of ${node.path}`, note: "One SCHEME:ID:PERMISSIONS a line, such as world:anyone:r. auth::cdrwa stands for your --user." };
    this.#replace(node, form, aclText, (base) => call("setACL", { ...identify(base), acl: this.#text.value.trim().split(/\s*\n\s*/).join(",") }));
  }

  /** @param {Znode} parent */
  #create(parent) {
    this.#open({
      title: `New child of ${parent.path}`, button: "Create", note: "It is persistent, and has its parent's ACL.", name: true, text: "",
      save: async () => {
        const { value: name } = inputById("editor-name");
        const path = childOf(parent.path, name);
        if (!name || name.includes("/") || !isPath(path)) throw new Error("give it a name, with no slash or control character");
        await call("create", { path, data: toBase64(this.#text.value, false) });
        return path;
      },
    });
  }

  /** @param {Znode} node */
  async #delete(node) {
    const title = `Delete ${node.path}`;
    this.#open({ title, button: "", note: "Counting the nodes…", save: () => Promise.resolve(node.path) });
    const opened = byId("editor-form").onsubmit;
    /** @type {{nodes: bigint, fingerprint: string} | Error} */
    const subtree = await call("subtree", identify(node)).catch((error) => error);
    if (!this.#dialog.open || byId("editor-form").onsubmit !== opened) return;
    if (subtree instanceof Error) {
      showText("editor-note", "");
      showText("editor-error", subtree.message);
      return;
    }
    const note = subtree.nodes > 1n ? `This deletes the node and the ${count(subtree.nodes - 1n, "node")} below it.` : "This deletes the node.";
    this.#open({
      title, note: `${note} It cannot be undone.`, button: `Delete ${count(subtree.nodes, "node")}`,
      save: () => call("delete", { ...identify(node), fingerprint: subtree.fingerprint }).then(() => parentOf(node.path)),
    });
  }
}
