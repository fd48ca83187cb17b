import js from "@eslint/js";

// The type checker knows the browser's globals, so undefined names are left to it.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error" } }];
