// What `pilotlight models … --json` prints. docs/commands.md describes it for other programs.
import type { Problem } from "../base/errors";
import { type Role, ROLES } from "./roles";

/** Only the first two are Pilotlight's own, and one of those is deleted only if its hash confirms that. */
export const SOURCE_TITLES = {
  catalogue: "catalogue",
  hub: "downloaded",
  added: "added by you",
  folder: "models folder",
  huggingface: "Hugging Face cache",
  "llama.cpp": "llama.cpp cache",
  ollama: "Ollama",
  "lm-studio": "LM Studio",
} as const;
export type Source = keyof typeof SOURCE_TITLES;

export function isOwned(source: Source): boolean {
  return source === "catalogue" || source === "hub";
}

/** Every setting that can name a model on this machine. */
export const MODEL_SETTINGS = [
  ...ROLES.map((role) => `${role}.model` as const),
  "engine.draftModel",
  "engine.chatDraftModel",
] as const;
export type ModelSetting = (typeof MODEL_SETTINGS)[number];

export interface ModelListing {
  name: string;
  source: Source;
  summary: string;
  licence: string | null;
  /** Null outside the catalogue. */
  downloadBytes: number | null;
  /** Whether its file is here. `problem` says whether it can be used. */
  installed: boolean;
  path: string | null;
  bytes: number;
  /** What an unfinished download has on disk. */
  partialBytes: number;
  /** The folder that holds it. `models remove` takes this too. */
  partialPath: string | null;
  /** The roles that a catalogue model is meant for. Any other may take either. */
  suits: Role[];
  usedFor: Role[];
  /** The settings that name it, which removing it clears. */
  namedBy: ModelSetting[];
  /** Whether llama.cpp has had its say on `problem`. */
  checked: boolean;
  problem: Problem | null;
}

/** Judged by size alone, since the file is not here yet. */
export const FIT_TITLES = {
  gpu: "fits the GPU",
  partly: "runs partly on the CPU",
  cpu: "fits in memory",
  no: "too large for this machine",
} as const;
export type RoughFit = keyof typeof FIT_TITLES;

/** One model of a hub repository, which may be several shards. */
export interface Offer {
  /** What `models pull` takes. */
  name: string;
  file: string;
  quantisation: string | null;
  bytes: number;
  fit: RoughFit;
}

export interface Advice {
  /** The card or processor, and its memory, in words. */
  detected: string;
  recommended: Record<Role, string>;
  /** By catalogue name. */
  fits: Record<string, RoughFit>;
}

export interface PullProgress {
  /** `wait` is for the hub, which asked for a pause. `join` follows another process's download of the same model. */
  phase: "download" | "wait" | "join" | "verify" | "convert";
  bytes: number;
  totalBytes: number;
  secondsLeft: number | null;
}

/** What a command that changes something prints last. */
export interface Outcome {
  message: string;
  /** The model's file, where there is one. */
  path?: string;
  /** The keys that it wrote to settings.json. */
  settings: Record<string, string>;
}
