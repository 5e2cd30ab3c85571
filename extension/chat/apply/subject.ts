// What an answer is about, from the questions before it.
import type { ApplyParams } from "../../../service/protocol/apply";
import type { Attachment } from "../../../service/protocol/chat";
import { isQuestion } from "../guidance";
import type { StoredMessage } from "../history";
import { firstLineOf, isDefinition, isHit } from "../search/hits";

export interface Subject extends Pick<ApplyParams, "selection" | "language" | "isChosen"> {
  uri: string;
}

export type Task = "fix" | "writeTests" | "other";

export function taskOf(earlier: readonly StoredMessage[]): Task {
  const { text = "" } = earlier.findLast(({ role }) => role === "user") ?? {};
  if (isQuestion("fix", text) || isQuestion("document", text)) return "fix";
  return isQuestion("writeTests", text) ? "writeTests" : "other";
}

/** The files of each question that had any, the latest question first. */
export function subjectsOf(earlier: readonly StoredMessage[]): Subject[][] {
  return earlier
    .map(({ attachments = [] }) => {
      const subjects = attachments.filter((each) => !isHit(each)).flatMap(subjectOf);
      // A selection is more specific than its whole file, so it goes last and wins.
      const distinct = new Map(
        subjects.toSorted((a, b) => Number(!!a.selection) - Number(!!b.selection)).map((each) => [each.uri, each]),
      );
      return [...distinct.values()];
    })
    .filter(({ length }) => length > 0)
    .reverse();
}

/** What an earlier question selected in that file is not what this answer is about, and must not be replaced by it. */
export function latestSubjectAt([latest = []]: Subject[][], uri: string): Subject | undefined {
  return latest.find((subject) => subject.uri === uri);
}

/** What the search brought, the latest question's first. The model has seen these, but the user did not ask about them. */
export function hitsOf(earlier: readonly StoredMessage[]): Attachment[] {
  return earlier.toReversed().flatMap(({ attachments = [] }) => attachments.filter(isHit));
}

/** The files in which the search found the line that `code` starts with. */
export function filesQuotedBy(code: string, hits: Attachment[]): string[] {
  const opening = code.trim().split("\n", 1).join("").trim();
  const isQuoted = ({ text }: Attachment): boolean => text.split("\n").some((line) => line.trim() === opening);
  return /\w/.test(opening) ? hits.filter(isQuoted).flatMap(({ uri }) => uri ?? []) : [];
}

function subjectOf(attachment: Attachment): Subject[] {
  const { uri, text, language, automatic } = attachment;
  // The list of a file's problems also has the file's URI. It is told apart by having no language.
  if (uri === undefined || language === undefined) return [];
  // A mentioned symbol is there to be read. A block must not take its place as it would a selection's.
  const line = isDefinition(attachment) ? undefined : firstLineOf(attachment);
  return [{ uri, language, isChosen: !automatic, selection: line === undefined ? undefined : { text, line } }];
}
