import { expect, test, vi } from "vitest";
import { grammarSource } from "../../scripts/paths";
import { LANGUAGES } from "../../service/syntax/languages";
import { Lexer } from "../../service/syntax/lexer";
import { Parsers } from "../../service/syntax/parsers";
import { Document } from "../../service/workspace/document";
import { requestAt } from "../support/cursor";
import { suggest, syntaxOf } from "../support/suggesting";

function kindIn(extension, marked) {
  const { point } = requestAt(marked, {}, { uri: `file:///a.${extension}`, isManual: true });
  return point.read(point.after).literalAt(0);
}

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
])("in %s, %j is in %s", (extension, marked, kind) => expect(kindIn(extension, marked)).toBe(kind));

test("a string is known however far up it began", () => {
  const start = `"""\n${"Long.\n".repeat(9000)}`;
  expect([kindIn("py", `${start}▮`), kindIn("py", `${start}"""\nx = ▮`)]).toEqual(["string", undefined]);
});

test("a closer is known however far down it is", async () => {
  for (const lines of [10, 30_000]) {
    const { text } = await suggest(`x = [\n  ▮\n${"  1,\n".repeat(lines)}]`, "  2, ]");
    expect(text).toBe("2,");
  }
});

// A file's start, a member that is repeated on both sides of the cursor's, its end, and the cursor's member.
test.each([
  ["py", "", "def f(a):\n    return a\n\n", "", "def g(a):\n    return a▮\n\n"],
  ["py", "class A:\n", "    def f(a):\n        return a\n\n", "", "    def g(a):\n        return a▮\n\n"],
  ["ts", "class A {\n", "  f(a) {\n    return a;\n  }\n", "}\n", "  g(a) {\n    return [a▮];\n  }\n"],
  ["cs", "class A\n{\n", "    int F()\n    {\n        return 1;\n    }\n", "}\n", "    int G() => H(a▮);\n"],
])(
  "a long %s file that starts with %j gets no syntax error, as a short one gets none",
  async (extension, start, member, end, own) => {
    for (const count of [2, 3000]) {
      const marked = start + member.repeat(count) + own + member.repeat(count) + end;
      expect((await suggest(marked, " + b +", { extension })).text, `${count} members`).toBe(" + b");
      expect((await suggest(marked, " + b(c", { extension })).text, `${count} members`).toMatch(/^ \+ b\(c\)?$/);
    }
  },
);

test("half a tag is not left before a whole one", async () => {
  const { text } = await suggest("<p>\n  ▮ <b>x</b>\n</p>", "See <", { extension: "html" });
  expect(text).toBe("See");
});

test.each(LANGUAGES.filter(({ grammar }) => grammar))("the grammar of $id loads", async ({ extensions }) => {
  const { parser } = await syntaxOf(extensions[0]);
  expect(parser.read("", (root) => root.isNamed)).toBe(true);
});

test("a key reads again only the lines near it", () => {
  const lines = vi.spyOn(Lexer.prototype, "readLine");
  const end = { line: 9000, character: 0 };
  let document = Document.create("file:///a.js", "javascript", "f(a, [1]);\n".repeat(9000));
  const counts = ["x", "y"].map((text) => {
    document = document.edited({ range: { start: end, end }, text });
    lines.mockClear();
    requestAt("▮", {}, { document, position: end, isManual: true, syntax: { language: LANGUAGES[1] } }).point.read("");
    return lines.mock.calls.length;
  });
  lines.mockRestore();
  expect(counts[0]).toBe(9000);
  expect(counts[1]).toBeLessThan(100);
});

test("a text that takes too long to parse is given up, and so are the next few", async () => {
  const { parser } = await new Parsers(grammarSource).syntaxOf(LANGUAGES[1]);
  expect(parser.errorsIn("f(")).toHaveLength(1);
  expect([parser.errorsIn(`${"f(a, [1]);\n".repeat(2e6)}f(`), parser.errorsIn("f(")]).toEqual([[], []]);
  expect(parser.read("f();", (root) => root.hasError)).toBe(false);
});
