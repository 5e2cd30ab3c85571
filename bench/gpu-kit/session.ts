import { setTimeout as delay } from "node:timers/promises";
import { type LspClient, type OpenDocument, suggestionOf } from "../../scripts/lib/lsp-client";
import { Sandbox } from "../../scripts/lib/sandbox";
import type { CompletionReport } from "../../service/protocol/completion";
import { DrmReader } from "../../service/residency/gpu/drivers/drm";
import { readNvidia } from "../../service/residency/gpu/drivers/nvidia";
import type { CardReading } from "../../service/residency/gpu/drivers/reading";

/** What a check runs on. The test suite and the GPU kit run the same checks. */
export interface CheckSetup {
  settings: Record<string, unknown>;
  env?: NodeJS.ProcessEnv;
}

/** Thrown by a check that this machine cannot run. */
export class NotRun extends Error {}

/** It ends in a comment, where what random weights write breaks nothing and so is shown. */
export function sourceOf(lines: number): string {
  return `${Array.from({ length: lines }, (_, line) => `total_${line} = add(items, ${line * 37})\n`).join("")}# total = item`;
}

/** A service of its own, with one document open in it. */
export class Session implements AsyncDisposable {
  private constructor(
    readonly sandbox: Sandbox,
    readonly client: LspClient,
    readonly document: OpenDocument,
  ) {}

  static async open({ settings, env }: CheckSetup, text: string = sourceOf(8)): Promise<Session> {
    const sandbox = new Sandbox({ "completion.maxTokens": 4, "idle.evictSeconds": 0, ...settings }, env);
    const client = await sandbox.connect();
    return new Session(sandbox, client, await client.open("a.py", text));
  }

  async press(key: string): Promise<CompletionReport & { suggestion: string }> {
    await this.document.type(key);
    const answer = await this.document.complete();
    if (!answer.report) throw new Error(`There was no suggestion: ${String(answer.declined?.reason)}`);
    return { ...answer.report, suggestion: suggestionOf(answer) };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.sandbox[Symbol.asyncDispose]();
  }
}

async function readCards(): Promise<CardReading[]> {
  const nvidia = await readNvidia();
  return nvidia.length > 0 ? nvidia : new DrmReader().read();
}

/** All memory in use on all cards, as the driver has it. Undefined where no driver says. */
export async function driverBytes(): Promise<number | undefined> {
  const cards = await readCards();
  const usedOf = ({ usedBytes, processes }: CardReading): number =>
    usedBytes ?? processes.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  return cards.length > 0 ? cards.reduce((sum, card) => sum + usedOf(card), 0) : undefined;
}

/** Resolves to the milliseconds that it took. */
export async function until(
  what: string,
  condition: () => Promise<boolean>,
  limitMs: number = 30_000,
): Promise<number> {
  const start = performance.now();
  while (!(await condition())) {
    if (performance.now() - start > limitMs) throw new Error(`It never happened that ${what}.`);
    await delay(20);
  }
  return performance.now() - start;
}
