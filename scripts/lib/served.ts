import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Serving } from "../../service/protocol/serving";
import { distFolder } from "../paths";

/** A running `pilotlight serve`, on a free port. */
export class Served implements AsyncDisposable {
  private constructor(
    readonly child: ChildProcess,
    readonly closed: Promise<unknown>,
    readonly url: string,
    readonly key: string,
  ) {}

  static async start({ env }: { env: NodeJS.ProcessEnv }, ...flags: string[]): Promise<Served> {
    const args = [join(distFolder, "cli.js"), "serve", "--json", "--port", "0", ...flags];
    const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "ignore"] });
    const closed = once(child, "close");
    for await (const line of createInterface(child.stdout)) {
      const { url, key } = JSON.parse(line) as Partial<Serving>;
      if (url === undefined) throw new Error(`pilotlight serve failed: ${line}`);
      return new Served(child, closed, url, key ?? "");
    }
    throw new Error("pilotlight serve ended before it gave its address.");
  }

  /** `path` starts at the root, as in /infill. */
  post(path: string, body: object, signal?: AbortSignal): Promise<Response> {
    const headers = { authorization: `Bearer ${this.key}` };
    return fetch(new URL(path, this.url), { method: "POST", headers, body: JSON.stringify(body), signal });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.child.kill("SIGKILL");
    await this.closed;
  }
}
