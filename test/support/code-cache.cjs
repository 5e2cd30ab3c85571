// The service layer starts the built programs hundreds of times, and compiling them was a third of each start.
// Preloaded through NODE_OPTIONS, this keeps V8's bytecode for them. Node has such a cache only from version 22.
const { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { basename, dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script } = require("node:vm");

const distFolder = join(__dirname, "../../dist");
const cacheFolder = join(__dirname, "../../build/code-cache");

/** A script that comes from cached bytecode cannot call `import()`, so it calls this. */
globalThis.importModule = (name) => import(name.startsWith(".") ? pathToFileURL(join(distFolder, name)) : name);

function compile(filename) {
  const text = readFileSync(filename, "utf8").replace(/^#!/, "//");
  const source = Module.wrap(text.replaceAll("await import(", "await importModule("));
  // Bytecode fits one build, on one version of V8 with one set of flags.
  const key = [basename(filename), statSync(filename).mtimeMs, process.version, ...process.execArgv].join("");
  const path = join(cacheFolder, key);
  if (existsSync(path)) return new Script(source, { filename, cachedData: readFileSync(path) });

  // V8 would otherwise compile each function only when it is first called.
  const { setFlagsFromString } = require("node:v8");
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  mkdirSync(cacheFolder, { recursive: true });
  writeFileSync(`${path}.${process.pid}`, script.createCachedData());
  renameSync(`${path}.${process.pid}`, path);
  return script;
}

const loadAsUsual = Module._extensions[".js"];
Module._extensions[".js"] = (module, filename) => {
  if (dirname(filename) !== distFolder) return loadAsUsual(module, filename);
  const run = compile(filename).runInThisContext();
  run.call(module.exports, module.exports, Module.createRequire(filename), module, filename, distFolder);
};
