// For this package and the explorer. ESLint runs in hosts/, so the paths start there.
import js from "@eslint/js";
import globals from "globals";

const onNode = ["js/bin/**", "*/test/**", "js/src/{node,directory,lock,wasi-files}.js"];

export default [
  { ignores: ["js/types/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals["shared-node-browser"] },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: onNode, languageOptions: { globals: globals.node } },
  { files: ["explorer/**"], languageOptions: { globals: globals.browser } },
  // The rest must also load in a browser.
  { ignores: onNode, rules: { "no-restricted-imports": ["error", { patterns: ["node:*"] }] } },
];
