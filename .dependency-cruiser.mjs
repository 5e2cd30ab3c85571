// The import rules of docs/architecture.md.

/** A folder of service/ may import only from the rows below its own. */
const LAYERS = [
  ["cli"],
  ["gateway"],
  ["app", "eval"],
  ["lsp"],
  ["next-edit", "serving"],
  ["completion", "chat", "agent"],
  ["search"],
  ["workspace", "edits"],
  ["backends"],
  ["residency"],
  ["scheduling"],
  ["cache"],
  ["settings", "models", "syntax"],
  ["privacy"],
  ["engine"],
  ["client"],
  ["protocol"],
  ["base"],
];

const layerRules = LAYERS.flatMap((row, depth) =>
  row.map((folder) => ({
    name: `${folder}-imports-downward`,
    comment: "Move the shared part down, or pass it in.",
    from: { path: `^service/${folder}/` },
    to: { path: "^service/", pathNot: `^service/(${[folder, ...LAYERS.slice(depth + 1).flat()].join("|")})/` },
  })),
);

const rules = [
  ...layerRules,
  { name: "no-cycles", from: {}, to: { circular: true } },
  {
    name: "features-use-only-the-backend-interface",
    comment: "A feature is written once, for every back end. Add what it needs to service/backends/backend.ts.",
    from: { path: "^service/(next-edit|serving|completion|chat|agent|search|workspace|edits)/" },
    to: { path: "^service/(backends/(local|remote|fallback)|residency/|scheduling/scheduler)" },
  },
  {
    name: "handlers-have-no-policy",
    comment: "A handler calls its feature. Put the logic there.",
    from: { path: "^service/lsp/" },
    to: { path: "^service/(backends|scheduling|cache|engine)/", pathNot: "^service/backends/backend\\.ts$" },
  },
  {
    name: "extension-is-only-a-client",
    comment: "Ask the service through a message in service/protocol.",
    from: { path: "^extension/" },
    to: { path: "^service/", pathNot: "^service/(client|protocol|base)/" },
  },
  {
    name: "webview-imports-only-protocol",
    comment: "The chat page runs in a browser. Ask the extension through a message in service/protocol/panel.ts.",
    from: { path: "^webview/" },
    to: { pathNot: "^(webview|service/(protocol|client/wording|base/(errors|bytes))|node_modules/(?!@types/vscode))" },
  },
  {
    name: "only-extension-imports-vscode",
    comment: "The service runs outside the editor. Put editor code in extension/.",
    from: { path: "^service/" },
    to: { path: "^extension/|^vscode$|/@types/vscode/|/vscode-languageclient/" },
  },
  {
    name: "only-worker-loads-addon",
    comment: "The addon may abort its process. Use the Engine interface.",
    from: { pathNot: "^service/engine/worker(-calls)?\\.ts$" },
    to: { path: "^service/engine/addon\\.ts$" },
  },
  {
    name: "only-index-thread-indexes",
    comment:
      "Reading a project on the service's own thread would delay keys. Add a call to service/search/index-calls.ts.",
    from: { path: "^service/", pathNot: "^service/search/thread/" },
    to: { path: "^service/search/thread/" },
  },
  {
    name: "policy-does-no-io",
    comment: "These folders are tested on a fake engine and clock. Pass the I/O in.",
    from: { path: "^service/(scheduling|cache|edits|completion/(filters|layouts))/" },
    to: { dependencyTypes: ["core"] },
  },
  {
    name: "product-imports-no-tooling",
    comment: "Tests, scripts and benchmarks are not shipped.",
    from: { path: "^(extension|service|webview)/" },
    to: { path: "^(test|scripts|bench)/" },
  },
  {
    name: "scripts-import-no-benchmark",
    comment: "Put what the two share in scripts/lib.",
    from: { path: "^scripts/" },
    to: { path: "^(bench|test)/" },
  },
];

export default {
  forbidden: rules.map((rule) => ({ severity: "error", ...rule })),
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["node", "require", "default"] },
  },
};
