import js from "@eslint/js";
import globals from "globals";

const onNode = ["bin/**", "test/**", "src/node.js", "src/directory.js", "src/lock.js", "src/wasi-files.js"];

export default [
  { ignores: ["types/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals["shared-node-browser"] },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: onNode, languageOptions: { globals: globals.node } },
  { files: ["explorer/**", "test/explorer.test.js"], languageOptions: { globals: globals.browser } },
  // The rest must also load in a browser.
  { ignores: onNode, rules: { "no-restricted-imports": ["error", { patterns: ["node:*"] }] } },
];
