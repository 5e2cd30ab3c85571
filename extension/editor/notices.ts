// Notifications. Ours quote file names and other people's text, so nothing in them may become a link.
import { commands, window } from "vscode";
import { isTemporary, problemOf } from "../../service/base/errors";
import { fromResponseError } from "../../service/protocol/messages";
import { inEditorTerms } from "./editor-terms";

type Buttons = Record<string, () => Thenable<unknown>>;

/** The editor would turn `[label](command:…)` into a link that runs the command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function inform<Button extends string>(text: string, ...buttons: Button[]): Thenable<Button | undefined> {
  return window.showInformationMessage(shown(text), ...buttons);
}

export function warn<Button extends string>(text: string, ...buttons: Button[]): Thenable<Button | undefined> {
  return window.showWarningMessage(shown(text), ...buttons);
}

export async function showError<Button extends string>(
  error: unknown,
  ...buttons: Button[]
): Promise<Button | undefined> {
  const { code, problem, remedy } = problemOf(fromResponseError(error));
  if (code !== "runtime-unsuitable") return window.showErrorMessage(shown(`${problem} ${remedy}`), ...buttons);
  // Any command that starts an engine can fail this way, and the cure is always the same download.
  await offerRuntime(problem);
  return undefined;
}

/** Shows a failure, with a button to try again if that may help. `moreButtons` adds alternatives to that. */
export async function withTryAgain(attempt: () => unknown, moreButtons?: (error: unknown) => Buttons): Promise<void> {
  try {
    await attempt();
  } catch (error) {
    const isWorthRetrying = isTemporary(problemOf(fromResponseError(error)));
    const buttons: Buttons = isWorthRetrying
      ? { "Try Again": () => withTryAgain(attempt, moreButtons), ...moreButtons?.(error) }
      : {};
    // A command does not wait for its message to be dismissed.
    void showError(error, ...Object.keys(buttons)).then((choice) =>
      choice ? withTryAgain(() => buttons[choice]?.()) : undefined,
    );
  }
}

export async function offerRuntime(problem: string): Promise<void> {
  const text = `${problem} Pilotlight can use a Node of its own instead, a download of up to 50 MiB from the npm registry.`;
  if (await window.showErrorMessage(withoutLinks(text), "Download Node")) {
    await commands.executeCommand("pilotlight.installRuntime");
  }
}

function shown(text: string): string {
  return withoutLinks(inEditorTerms(text));
}
