import { expect, test } from "vitest";
import { LANGUAGES } from "../../service/completion/syntax/languages";
import { kindAt } from "../../service/completion/syntax/syntax";
import { syntaxOf } from "../support/suggesting";

const kindIn = async (extension, marked) =>
  kindAt((await syntaxOf(extension)).literalsIn(marked.replace("▮", "")), marked.indexOf("▮"));

test.each([
  ["py", "x = 1  # it's ▮", "comment"],
  ["py", "x = 1  # it's\ny = ▮", undefined],
  ["py", 'def f():\n    """Say "hi"\n    # or ▮', "string"],
  ["py", 'x = "🙂字" + ▮', undefined],
  ["py", 'x = "open\ny = ▮', undefined],
  ["js", 'const quote = /"/; f(▮', undefined],
  ["js", "const url = /a\\/*▮b/;", "pattern"],
  ["js", "const s = `a\n// b ▮", "string"],
  ["js", "/* a */▮", undefined],
  ["js", "f();\n/* a\n b ▮", "comment"],
  ["ts", "let a: str▮ing;", undefined],
  ["rs", 'let s = r#"a " b"#; f(▮', undefined],
  ["rs", "fn f<'a>(x: &'a str, ▮", undefined],
  ["rs", "/// doc\nfn ▮", undefined],
  ["cpp", 'auto s = R"(a " \n b▮)";', "string"],
  ["sh", "cat <<END\n# it ▮is\nEND\n", "string"],
  ["sh", "echo ${#items} ▮", undefined],
  ["lua", "x = 1 -- so ▮", "comment"],
  ["lua", 'x = "--" .. ▮', undefined],
  ["lua", "--[[ a\n b ▮", "comment"],
  ["vue", "<!-- a\n▮", "comment"],
  ["vue", "<!-- a -->▮", undefined],
  ["md", 'He said "so ▮', undefined],
])("in %s, %j is in %s", async (extension, marked, kind) => expect(await kindIn(extension, marked)).toBe(kind));

test.each(LANGUAGES.filter(({ grammar }) => grammar))(
  "$id has its strings and comments",
  async ({ extensions, lineComment }) => {
    const { literalsIn } = await syntaxOf(extensions[0]);
    expect(literalsIn(`${lineComment} a\nx="b";\n`).map(({ kind }) => kind)).toEqual(["comment", "string"]);
  },
);
