// What the commands that download a part of the product share.
import type { UnpackOptions } from "../models/download/archives";
import { GetStatus, UnloadModel } from "../protocol/messages";
import type { Outcome } from "../protocol/models";
import { ROLES } from "../protocol/roles";
import { interruption } from "./interruption";
import { progressPrinter } from "./models/progress";
import { withRunningService } from "./service-client";

export interface InstallFlags {
  json?: boolean;
  file?: string[];
}

export function downloadOptions(
  title: string,
  totalBytes: number,
  { json = false, file }: InstallFlags,
): Omit<UnpackOptions, "command"> {
  const print = progressPrinter(title, json);
  return {
    files: file,
    signal: interruption(),
    onProgress: (phase, bytes, seconds) => print({ phase, bytes, totalBytes }, seconds),
  };
}

export function printOutcome(message: string, path: string, { json }: InstallFlags): void {
  const outcome: Outcome = { message, path, settings: {} };
  console.log(json ? JSON.stringify(outcome) : message);
}

/** A model keeps its back end and its process through sleep, and chooses afresh only when it is loaded. */
export async function unloadModels(): Promise<void> {
  await withRunningService(async (connection) => {
    const { roles } = await connection.sendRequest(GetStatus);
    for (const role of ROLES) if (roles[role].model) await connection.sendRequest(UnloadModel, { role });
  });
}
