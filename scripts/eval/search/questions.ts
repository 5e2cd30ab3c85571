// Questions with known answers, from a repository's history. No rule here looks at what a search finds.
import { execFileSync } from "node:child_process";
import { extract } from "tar";
import { languageOf } from "../../../service/syntax/languages";

/** The tree is from so many commits ago, so that no question's own change is in it. */
const COMMITS_BACK = 1000;
const QUESTIONS_MAX = 300;
/** More is a sweep through the project, which nearly any search would hit. */
const FILES_MAX = 10;
const WORDS_MIN = 3;
const DATA = /^(?:|json|jsonc|yaml|toml|xml)$/;

export interface Question {
  subject: string;
  /** With the body, less its trailers. */
  message: string;
  /** What the commit changed, of the files in the tree. */
  files: string[];
}

export interface History {
  commit: string;
  fileCount: number;
  questions: Question[];
}

/** Writes an old tree into `folder`, and takes questions from the commits that followed it. */
export function readHistory(repository: string, folder: string): History {
  const bytes = (...args: string[]): Buffer => execFileSync("git", ["-C", repository, ...args], { maxBuffer: 2 ** 31 });
  const git = (...args: string[]): string => bytes("-c", "core.quotePath=false", ...args).toString();
  const commit =
    git("rev-list", "--first-parent", `--max-count=${COMMITS_BACK + 1}`, "HEAD")
      .trim()
      .split("\n")
      .at(-1) ?? "";
  // A partial clone lacks its largest files, which no index would take.
  const absent = git("ls-tree", "-r", "--long", commit).match(/(?<= BAD\t).*/g) ?? [];
  extract({ cwd: folder, sync: true }).end(bytes("archive", commit, ".", ...absent.map((path) => `:!${path}`)));
  const tree = new Set(git("ls-tree", "-r", "--name-only", commit).trim().split("\n"));

  const format = "--format=%x01%an%x02%s%x02%b%x02";
  const log = git("log", "--reverse", "--no-merges", "--no-renames", "--name-only", format, `${commit}..HEAD`);
  const questions = log.split("\x01").flatMap((entry) => {
    const [author = "", title = "", body = "", names = ""] = entry.split("\x02");
    const changed = names.trim().split("\n");
    const files = changed.filter((path) => tree.has(path));
    const subject = title.replaceAll(/\(?#\d+\)?/g, "").trim();
    const isUsable =
      !author.endsWith("[bot]") &&
      changed.length <= FILES_MAX &&
      files.some(isCode) &&
      subject.split(/\s+/).length >= WORDS_MIN;
    return isUsable ? { subject, message: `${subject}\n${body.replaceAll(/^[\w-]+-by:.*$/gim, "")}`, files } : [];
  });
  return { commit, fileCount: tree.size, questions: questions.slice(0, QUESTIONS_MAX) };
}

function isCode(path: string): boolean {
  const { id, isProse } = languageOf({ language: "", uri: path });
  return !isProse && !DATA.test(id);
}

/** What people also type into a chat, and no project answers. A model wrote them, and nothing was tuned on them. */
export const OFF_TOPIC = [
  "thanks",
  "what is a monad?",
  "great, cheers",
  "good evening",
  "no, that's wrong",
  "who painted the Mona Lisa?",
  "write a limerick about a cat",
  "how long should I boil an egg?",
  "what is the tallest mountain in Africa?",
  "explain the Pythagorean theorem",
  "how does photosynthesis work?",
  "is Lisp older than Fortran?",
  "what are the rules of chess?",
  "suggest a name for my puppy",
  "what causes the seasons?",
  "how do neural networks learn?",
  "plan a weekend in Rome",
  "what does a mortgage cost?",
  "summarize Hamlet",
  "are you a robot?",
];
