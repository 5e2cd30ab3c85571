// The part of the built-in Git extension's API that is used here.
import { extensions, type Uri } from "vscode";
import { PilotlightError } from "../../service/base/errors";

export interface GitRepository {
  rootUri: Uri;
  inputBox: { value: string };
  state: Record<"indexChanges" | "workingTreeChanges", { uri: Uri; originalUri: Uri }[]>;
  status(): Promise<void>;
  diffWith(ref: string, path: string): Promise<string>;
  log(options: { maxEntries: number; maxParents: number }): Promise<{ message: string }[]>;
}

export interface GitApi {
  git: { path: string };
  repositories: GitRepository[];
}

interface GitExtension {
  enabled: boolean;
  getAPI(version: 1): GitApi;
}

/** `remedy` is what to do if the Git extension cannot be reached. */
export async function gitApi(remedy: string): Promise<GitApi> {
  const git = await extensions.getExtension<GitExtension>("vscode.git")?.activate();
  if (git?.enabled) return git.getAPI(1);
  throw new PilotlightError("bad-argument", {
    problem: "The Git extension is off, or runs on another machine than Pilotlight.",
    remedy,
  });
}
