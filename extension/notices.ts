// A notification turns [label](command:…) into a link, and ours quote file names and other people's text.
import { window } from "vscode";
import { problemOf } from "../service/protocol/errors";
import { fromResponseError } from "../service/protocol/messages";

export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function inform<Button extends string>(text: string, ...buttons: Button[]): Thenable<Button | undefined> {
  return window.showInformationMessage(withoutLinks(text), ...buttons);
}

export function warn(text: string): void {
  void window.showWarningMessage(withoutLinks(text));
}

export function complain<Button extends string>(error: unknown, ...buttons: Button[]): Thenable<Button | undefined> {
  const { problem, remedy } = problemOf(fromResponseError(error));
  return window.showErrorMessage(withoutLinks(`${problem} ${remedy}`), ...buttons);
}
