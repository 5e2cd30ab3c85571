// A real Ollama on loopback, with a home and models of its own.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { developerCache } from "../../scripts/paths";
import { need } from "./needs";

const CACHED = join(developerCache, "ollama", "bin", "ollama");
const OLLAMA = process.env.PILOTLIGHT_OLLAMA ?? (existsSync(CACHED) ? CACHED : "ollama");

export function needOllama(context) {
  need(context, spawnSync(OLLAMA, ["--help"]).status === 0, "Ollama is not installed (see docs/development.md)");
}

export class Ollama {
  home = mkdtempSync(join(tmpdir(), "pilotlight-ollama-"));
  /** A line for each request that has ended, among much else. */
  log = "";

  async start(contextTokens) {
    this.url ??= `http://127.0.0.1:${await freePort()}`;
    const own = { OLLAMA_HOST: this.url, OLLAMA_CONTEXT_LENGTH: String(contextTokens), OLLAMA_NO_CLOUD: "1" };
    this.env = { PATH: process.env.PATH, HOME: this.home, ...own };
    // In a group of its own, so that its runners end with it.
    this.process = spawn(OLLAMA, ["serve"], { env: this.env, detached: true });
    this.exited = once(this.process, "exit");
    for (const stream of [this.process.stdout, this.process.stderr]) stream.on("data", (text) => (this.log += text));
    await expect.poll(() => fetch(`${this.url}/api/version`).then(({ ok }) => ok)).toBe(true);
  }

  /** One thread, since test files run side by side. */
  async create(name, path) {
    const file = join(this.home, "Modelfile");
    writeFileSync(file, `FROM ${path}\nPARAMETER num_thread 1\n`);
    await promisify(execFile)(OLLAMA, ["create", name, "-f", file], { env: this.env });
  }

  async kill() {
    if (this.process?.exitCode === null && !this.process.signalCode) process.kill(-this.process.pid, "SIGKILL");
    await this.exited;
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    rmSync(this.home, { recursive: true, force: true });
  }
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
