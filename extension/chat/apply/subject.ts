// What an answer is about, from the questions before it.
import type { ApplyParams } from "../../../service/protocol/apply";
import type { Attachment } from "../../../service/protocol/chat";
import { isQuestion } from "../guidance";
import type { StoredMessage } from "../history";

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
      const subjects = attachments.flatMap(subjectOf);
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

function subjectOf({ uri, label, text, language, automatic }: Attachment): Subject[] {
  // The list of a file's problems also has the file's URI. It is told apart by having no language.
  if (uri === undefined || language === undefined) return [];
  const line = /:(\d+)(?:-\d+)?$/.exec(label)?.[1];
  return [
    {
      uri,
      language,
      isChosen: !automatic,
      selection: line === undefined ? undefined : { text, line: Number(line) - 1 },
    },
  ];
}
