import { basename } from "node:path";
import { commands, Disposable, type SourceControl, window } from "vscode";
import { PilotlightError } from "../../service/base/errors";
import type { ServiceLink } from "../connection/service-link";
import { gitApi, type GitRepository } from "../editor/git";
import { registerCommands } from "../editor/register-commands";
import type { StatusItem } from "../status/status-item";
import { CommitMessageWriter } from "./writer";

export function registerCommitMessages(link: ServiceLink, statusItem: StatusItem): Disposable {
  const writer = new CommitMessageWriter(link, statusItem);
  const registered = registerCommands({
    // The button passes its repository, and the palette nothing.
    "pilotlight.writeCommitMessage": async (clicked?: Partial<SourceControl>) => {
      const { git, repositories } = await gitApi("Run `git diff --cached | pilotlight chat` in a terminal.");
      const own = repositories.find(({ rootUri }) => rootUri.toString() === clicked?.rootUri?.toString());
      const repository = own ?? (await chooseAmong(repositories));
      if (!repository) return;
      if (!own) await commands.executeCommand("workbench.view.scm");
      await writer.write(git.path, repository);
    },
  });
  return Disposable.from(writer, registered);
}

/** It asks only if staged changes do not tell. */
async function chooseAmong(repositories: GitRepository[]): Promise<GitRepository | undefined> {
  if (repositories.length === 0) {
    throw new PilotlightError("bad-argument", {
      problem: "No git repository is open.",
      remedy: "Open a folder that has one, or run `git init`.",
    });
  }
  if (repositories.length === 1) return repositories[0];
  await Promise.all(repositories.map((repository) => repository.status()));
  const staged = repositories.filter(({ state }) => state.indexChanges.length > 0);
  if (staged.length === 1) return staged[0];
  if (staged.length === 0) {
    throw new PilotlightError("bad-argument", {
      problem: "Nothing is staged in any repository.",
      remedy: "Stage the changes that the message should describe.",
    });
  }
  const items = staged.map((repository) => ({
    label: basename(repository.rootUri.fsPath),
    description: repository.rootUri.fsPath,
    repository,
  }));
  return (await window.showQuickPick(items, { title: "Write a commit message for" }))?.repository;
}
