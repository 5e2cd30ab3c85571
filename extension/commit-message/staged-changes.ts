import { execFile } from "node:child_process";
import { basename } from "node:path";
import type { Uri } from "vscode";
import { PilotlightError } from "../../service/base/errors";
import type { Attachment } from "../../service/protocol/chat";
import { screenThrough } from "../chat/ask";
import type { AttachedContext } from "../chat/attachments";
import type { ServiceLink } from "../connection/service-link";
import { changesIn, firstLineOf, shareOut, summaryOf } from "./diff-summary";

/** Far more than is sent, since what shows a line to be secret may be in a part that is not. */
const SCREENED = { files: 500, characters: 500_000 };
const DIFF_BYTES_MAX = 100_000_000;
/** The Git extension's own diff follows the user's settings, which may colour it, decrypt files or run another program. */
const PLAIN_DIFF = [
  ...["-c", "core.quotePath=false", "diff", "--cached", "--find-renames", "--submodule=short"],
  ...["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"],
];
const LABEL = "the staged changes";

/** What the privacy policy leaves of them, in about `characters`. Even the list of files is made from that. */
export async function stagedChanges(
  link: ServiceLink,
  gitPath: string,
  root: Uri,
  characters: number,
): Promise<AttachedContext> {
  const all = changesIn(await stagedDiff(gitPath, root));
  if (all.length === 0) {
    throw new PilotlightError("bad-argument", {
      problem: `Nothing is staged in ${basename(root.fsPath)}.`,
      remedy: "Stage the changes that the message should describe.",
    });
  }

  const given = shareOut(all.slice(0, SCREENED.files), SCREENED.characters);
  const text = given.map((change) => change.text).join("");
  const attachments = [{ label: LABEL, text, folder: root.toString() }];
  const { message, withheld } = await screenThrough(link)({ role: "user", text: "", attachments });
  const counts = new Map(given.map((change) => [firstLineOf(change), change.counts]));
  const passed = changesIn(message.attachments?.[0]?.text ?? "").map((change) => ({
    ...change,
    counts: counts.get(firstLineOf(change)) ?? change.counts,
  }));
  if (passed.length === 0) {
    throw new PilotlightError("bad-argument", {
      problem: ["The model may see none of the staged changes.", ...withheld].join(" "),
      remedy: "Write this message yourself.",
    });
  }

  const { list, diff } = summaryOf(passed, all.length - passed.length, characters);
  const parts: Attachment[] = [
    { label: "Staged files", text: list },
    { label: "Staged changes", text: diff, language: "diff" },
  ];
  return { attachments: parts.filter((part) => part.text !== ""), withheld };
}

function stagedDiff(gitPath: string, { fsPath: cwd }: Uri): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(gitPath, PLAIN_DIFF, { cwd, maxBuffer: DIFF_BYTES_MAX, windowsHide: true }, (error, diff, complaint) => {
      if (!error) return resolve(diff);
      if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return resolve(diff.slice(0, diff.lastIndexOf("\n") + 1));
      const problem = `Git could not show the staged changes: ${complaint.trim() || error.message}`;
      reject(new PilotlightError("bad-argument", { problem, remedy: "Check that `git diff --cached` works there." }));
    });
  });
}
