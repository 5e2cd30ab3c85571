// Each check returns what it found wrong.
import { join } from "node:path";
import type { History } from "../../extension/chat/history";
import { Parsers } from "../../service/syntax/parsers";
import { startBareEngine } from "../lib/bare-engine";
import { distFolder } from "../paths";
import type { FromWindow, Suggested } from "./plan";
import type { Kind } from "./processes";
import { Reference } from "./reference";

/** Heaps swing by a few MiB between collections, and an engine's cache may yet fill. */
const GROWTH_MAX = { mib: 12, descriptors: 8 };
/** Of a process's samples: the first are its warm-up, and the next are compared with the last. */
const SHARE = 1 / 4;

export interface Sample {
  pid: number;
  kind: Kind;
  mib: number;
  descriptors: number;
}

export interface Trend {
  kind: Kind;
  samples: number;
  mib: [number, number];
  descriptors: [number, number];
}

export type Kept = Extract<FromWindow, { type: "kept" }>["messages"];

export async function checkSuggestions(
  seen: Suggested[],
  modelPaths: Record<string, string>,
): Promise<{ failures: string[]; ties: number }> {
  const parsers = new Parsers((name) => join(distFolder, "grammars", name));
  const unexplained = new Set(seen);
  const expected = new Map<Suggested, string>();
  let ties = 0;
  for (const [model, path] of Object.entries(modelPaths)) {
    await using running = await startBareEngine(path, { contextTokens: 2048 });
    const reference = new Reference(running, parsers);
    for (const each of [...unexplained].filter(({ models }) => models.includes(model))) {
      expected.set(each, await reference.greedyAt(each));
      if (expected.get(each) === each.suggestion) {
        unexplained.delete(each);
        continue;
      }
      for await (const suggestion of reference.tiesAt(each)) {
        if (suggestion !== each.suggestion) continue;
        unexplained.delete(each);
        ties++;
        break;
      }
    }
  }
  const failures = [...unexplained].map(
    (each) => `Wrong suggestion: ${JSON.stringify(each)}, and not ${JSON.stringify(expected.get(each))}.`,
  );
  return { failures, ties };
}

/** Every conversation that a window saw saved is the start of one on disk, under its own name or as a copy. */
export async function checkChats(kept: Kept[], history: History): Promise<string[]> {
  const { conversations, unreadable } = await history.list();
  const isStored = (messages: Kept): boolean =>
    conversations.some((stored) => messages.every(({ text }, index) => stored.messages[index]?.text.startsWith(text)));
  return [
    ...unreadable.map((path) => `Lost chat: ${path} cannot be read.`),
    ...kept.filter((messages) => !isStored(messages)).map((messages) => `Lost chat: ${JSON.stringify(messages)}.`),
  ];
}

/** For the one that grew most, of the processes of this kind that were seen at least half as often as any. */
export function trendOf(samples: Sample[], kind: Kind): Trend | undefined {
  const pids = new Set(samples.filter((sample) => sample.kind === kind).map(({ pid }) => pid));
  const trends = [...pids].flatMap(
    (pid) =>
      trendIn(
        samples.filter((each) => each.pid === pid),
        kind,
      ) ?? [],
  );
  const most = Math.max(...trends.map((trend) => trend.samples));
  const growthOf = ({ mib, descriptors }: Trend): number =>
    Math.max((mib[1] - mib[0]) / GROWTH_MAX.mib, (descriptors[1] - descriptors[0]) / GROWTH_MAX.descriptors);
  return trends.filter((trend) => trend.samples >= most / 2).sort((a, b) => growthOf(b) - growthOf(a))[0];
}

function trendIn(own: Sample[], kind: Kind): Trend | undefined {
  const count = Math.floor(own.length * SHARE);
  if (count === 0) return undefined;
  const medians = (field: "mib" | "descriptors"): [number, number] => {
    const median = (part: Sample[]): number => part.map((each) => each[field]).sort((a, b) => a - b)[count >> 1] ?? 0;
    return [median(own.slice(count, 2 * count)), median(own.slice(-count))];
  };
  return { kind, samples: own.length, mib: medians("mib"), descriptors: medians("descriptors") };
}

/** An engine gains about 15 MiB over its first half minute of work, and a short run watches one for only seconds. */
export function checkFlat(kind: Kind, trend: Trend | undefined, { isShort }: { isShort: boolean }): string[] {
  if (!trend) return [`Memory: no ${kind} lived long enough to be measured.`];
  const fields = isShort && kind === "engine" ? (["descriptors"] as const) : (["mib", "descriptors"] as const);
  return fields
    .filter((field) => trend[field][1] - trend[field][0] > GROWTH_MAX[field])
    .map((field) => `Memory is not flat: the ${kind} went from ${trend[field].map(Math.round).join(" to ")} ${field}.`);
}

/** The service logs a stack only for what nobody foresaw. */
export function checkLog(log: string): string[] {
  return (log.match(/^.*\n {4}at .*/gm) ?? [])
    .filter((lines) => !lines.startsWith("    at "))
    .map((lines) => `The service logged an error: ${lines}`);
}
