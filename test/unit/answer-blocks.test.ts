import { expect, test } from "vitest";
import { mayGoInto } from "../../extension/chat/apply/block-language";
import { partOfLines, withRestOfLines } from "../../extension/chat/apply/part-of-line";
import { asOneLine } from "../../extension/chat/apply/shell-line";
import { latestSubjectAt, subjectsOf, taskOf } from "../../extension/chat/apply/subject";
import { testNamesFor } from "../../extension/chat/apply/test-files";
import { PRESET_QUESTIONS } from "../../extension/chat/guidance";
import { fileReferenceIn } from "../../webview/file-names";
import { blocksIn } from "../support/applying";

/** With ~ for a fence. */
const blocksOf = (answer, isComplete) => blocksIn(answer.replaceAll("~", "```"), isComplete);

test.each([
  ["cli.py\n~python\nx\n~", "cli.py"],
  ["**File: `src/cli.py`**\n\n~python\nx\n~", "src/cli.py"],
  ["### 2. src\\cli.py (new)\n\nThis parses the arguments.\n\n~\nx\n~", "src\\cli.py"],
  ["cli.py:3-7:\n~python\nx\n~", "cli.py"],
  ["~python\n# cli.py\nx\n~", "cli.py"],
  ["~html\n<!-- my pages/índice/a.html -->\nx\n~", undefined],
  ["~html\n<!-- src/my pages/índice.html -->\nx\n~", "src/my pages/índice.html"],
  ["~python:src/cli.py\nx\n~", "src/cli.py"],
  ['~js title="a.js"\nx\n~', "a.js"],
  ["~Dockerfile\nx\n~", undefined],
  ["~diff\n--- a/cli.py\n+++ b/cli.py\n@@\n-x\n~", "cli.py"],
  ["Add this to `cli.py`:\n~\nx\n~", "cli.py"],
  ["Here is the updated calc.py:\n~\nx\n~", "calc.py"],
  ["Do it as in `cli.py`:\n~\nx\n~", undefined],
  ...[
    "Update `cli.py` as follows:",
    "### 1. Update cli.py\n\nSo:",
    "In **cli.py**, change `main`:",
    "修改 `cli.py`：",
    "Edit cli.py. Here is the code:",
    "Move it from `a.py` to `cli.py`:",
  ].map((words) => [`${words}\n~\nx\n~`, "cli.py"]),
  ["Switch to `os.path` in Node.js:\n~\nx\n~", undefined],
  ["Run the tests in `test_a.py`:\n~bash\npytest\n~", undefined],
  ["~python\n# Uses json.load\nx\n~", undefined],
])("in %j the path is %s", (answer, path) => expect(blocksOf(answer)[0].path).toBe(path));

test("a path holds for one block, or for several changes in a row", () => {
  const change = "~\n<<<<<<< OLD\na\n=======\nb\n>>>>>>> NEW\n~\n";
  expect(blocksOf("a.py\n~\nx\n~\nUse it so:\n~\ny\n~").map(({ path }) => path)).toEqual(["a.py", undefined]);
  expect(blocksOf(`a.py\n${change}${change}`).map(({ path }) => path)).toEqual(["a.py", "a.py"]);
});

test("a comment that names the file is not part of the code", () => {
  expect(blocksOf("~python\n# cli.py\nx = 1\n~")[0].parts).toMatchObject([{ code: "x = 1\n" }]);
  expect(blocksOf("~python\n# a.py\nx\n# b.py\ny\n~")[0].parts).toMatchObject([
    { path: "a.py", code: "x\n" },
    { path: "b.py", code: "y\n" },
  ]);
});

test("an edit to part of a line keeps the rest of it, whether or not the model repeats that", () => {
  const part = partOfLines("  t = price * (1 + rate) + fee;", 14, "(1 + rate)");
  for (const answer of ["tax(rate)\n", "t = price * tax(rate) + fee;\n"])
    expect(withRestOfLines(answer, part).trim()).toBe("t = price * tax(rate) + fee;");
  expect(partOfLines("  t = 1", 2, "t = 1")).toBeUndefined();
});

test.each([
  ["~markdown\nRun:\n~sh\nmake\n~\nDone.\n~\nAnd:\n~\nx\n~", ["Run:\n```sh\nmake\n```\nDone.\n", "x\n"]],
  ["~\n<<<<<<< OLD\n~\n=======\n~sh\n>>>>>>> NEW\n~", ["<<<<<<< OLD\n```\n=======\n```sh\n>>>>>>> NEW\n"]],
])("fences inside %j stay inside", (answer, codes) =>
  expect(blocksOf(answer).map(({ parts }) => parts[0].code)).toEqual(codes),
);

test.each([
  ["~\na = 1\n~", [false]],
  ["- Here:\n  `~\n  a = 1\n  ~\n", [true]],
  ["Here:\n\n    a = json.lo", [true]],
  ["~\na = 1\n~\n~python\ndata = json.lo", [false, true]],
  ["~md\n~sh\nmake\n~", [true]],
])("if the answer broke off at %j, cut off are %j", (answer, cutOff) => {
  expect(blocksOf(answer, false).map(({ isCutOff }) => isCutOff)).toEqual(cutOff);
  expect(blocksOf(answer, true).some(({ isCutOff }) => isCutOff)).toBe(false);
});

test.each([
  ["src/a.ts:12", { path: "src/a.ts", line: 12 }],
  ["a.py#L3-L5", { path: "a.py", line: 3 }],
  ["C:\\work\\a.cs", { path: "C:\\work\\a.cs" }],
  ["Makefile", { path: "Makefile" }],
  ...["os.path", "python cli.py", "res.json()", "https://a.b/c.js", "a/b", "x = a.c", ".py"].map((text) => [
    text,
    undefined,
  ]),
])("%s as a file is %j", (text, reference) => expect(fileReferenceIn(text)).toEqual(reference));

test.each([
  ["npm i\n", "sh", "npm i"],
  ["# Build\ncd a\nmake \\\n  all # both\n", "bash", "cd a && make all"],
  ["$ ls |\n  wc\n3\n$ pwd\n/a\n", "console", "ls | wc && pwd"],
  ["cd a\r\ndir\r\n", "powershell", "cd a; dir"],
  ...["for a in b; do\n  c\ndone", "cat <<E\na\nE", 'echo "a\nb"', "a\rb", "a \u001b[201~"].map((block) => [
    block,
    "sh",
    undefined,
  ]),
])("%j in %s goes into a terminal as %j", (block, language, line) => expect(asOneLine(block, language)).toBe(line));

test("the subject is the latest question's file, with its selection", () => {
  const file = { label: "a.py", text: "x\ny", language: "python", uri: "file:///a.py" };
  const messages = [
    { role: "user", text: "Why?", attachments: [{ ...file, uri: "file:///b.py" }] },
    {
      role: "user",
      text: PRESET_QUESTIONS.fix,
      attachments: [{ ...file, label: "a.py:2", text: "y" }, file, { label: "Git diff", text: "" }],
    },
  ];
  expect(subjectsOf(messages)[0]).toMatchObject([{ uri: "file:///a.py", selection: { text: "y", line: 1 } }]);
  expect(taskOf(messages)).toBe("fix");
  const followUp = [...messages, { role: "user", text: "Shorter." }];
  expect([subjectsOf(followUp)[0][0].uri, taskOf(followUp)]).toEqual(["file:///a.py", "other"]);
});

test("a fix of one file never takes the place of what an earlier question selected in another", () => {
  const selected = (name) => ({ label: `${name}:2`, text: "y", language: "python", uri: `file:///${name}` });
  const subjects = subjectsOf([
    { role: "user", text: "Why?", attachments: [selected("a.py")] },
    { role: "user", text: PRESET_QUESTIONS.fix, attachments: [selected("b.py")] },
  ]);
  expect(latestSubjectAt(subjects, "file:///a.py")).toBeUndefined();
  expect(latestSubjectAt(subjects, "file:///b.py")).toMatchObject({ selection: { text: "y", line: 1 } });
});

test("tests have a file of their own, and code stays out of a file in another language", () => {
  const paths = ["/a/calc.py", "/a/test_calc.py", "/a/calc.tsx", "/a/calc.go", "/a/Calc.java", "/a/calc.rs"];
  expect(paths.map((path) => testNamesFor(path)[0])).toEqual([
    "test_calc.py",
    "test_calc.py",
    "calc.test.tsx",
    "calc_test.go",
    "CalcTest.java",
    "calc.rs",
  ]);
  expect(
    [
      ["bash", "python"],
      ["js", "typescriptreact"],
      ["js", "html"],
      ["", "python"],
    ].map((pair) => mayGoInto(...pair)),
  ).toEqual([false, true, true, true]);
});
