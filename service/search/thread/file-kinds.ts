import { languageOf } from "../../syntax/languages";

/** Tests, prose and change logs repeat the words of the code that a question is about, and would crowd it out. */
export type FileKind = "code" | "test" | "prose" | "test data" | "changes";

const TEST =
  /(?:^|\/)(?:(?:__)?tests?(?:__)?|specs?|fixtures?|testdata|examples?|samples?|playground|e2e|bench(?:es|marks?)?|vendor|third_party)\/|[._-](?:test|spec)s?\.\w+$|(?:^|\/)test_/i;
const CHANGES = /(?:^|\/)(?:change(?:log|s)|history|news|releases?)\b/i;
const DATA = /^(?:jsonc?|yaml|toml|xml)$/;
/** Of those that have no language here. Any other is more likely a language that is not known. */
const NO_CODE = /(?:^|\/)[^.]*$|\.(?:po|pot|csv|ini|cfg|conf|snap|patch|diff|adoc|properties)$/i;

export function kindOf(path: string): FileKind {
  const { id, isProse } = languageOf({ language: "", uri: path });
  const isCode = !isProse && !DATA.test(id) && (id !== "" || !NO_CODE.test(path));
  if (isCode) return TEST.test(path) ? "test" : "code";
  if (CHANGES.test(path)) return "changes";
  return TEST.test(path) ? "test data" : "prose";
}
