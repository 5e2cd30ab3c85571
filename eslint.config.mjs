import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["build/", "dist/", ".vscode-test/"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: { console: "readonly" } } },
  {
    files: ["**/*.cjs"],
    languageOptions: { globals: { __dirname: "readonly", process: "readonly" } },
  },
  { files: ["test/**/*.ts", "*.mts"], extends: [ts.configs.recommended] },
  {
    files: ["{extension,service,webview,scripts,bench}/**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: ["tsconfig.json", "webview/tsconfig.json"] } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/no-unused-vars": [
        "error",
        { ignoreRestSiblings: true, ignoreUsingDeclarations: true, argsIgnorePattern: "^_" },
      ],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            ":matches(ForStatement, ForOfStatement, WhileStatement, DoWhileStatement) TryStatement[handler] VariableDeclaration[kind=/using/]",
          message:
            "As esbuild compiles it, an error caught in one turn of the loop is thrown again in the next. Move the `using` into a function.",
        },
      ],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
