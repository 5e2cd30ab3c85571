import { describe, expect, test } from "vitest";
import { isOnlyIndentation } from "../../service/completion/excerpt";
import { isComplete, itemOf, suggestionOf } from "../../service/completion/suggestion";
import { accept, requestAt } from "../support/cursor";

const MARKERS = ["<EOT>"];

/** On a line of only indentation the model writes from column 0. */
function asked(marked, raw) {
  const extension = marked.startsWith("fn ") ? "rs" : /^(?:log|f\(|\{)|;$/.test(marked) ? "js" : "py";
  const request = requestAt(marked, {}, { uri: `file:///main.${extension}`, isManual: true });
  return { request, output: isOnlyIndentation(request.excerpt) ? request.excerpt.before + raw : raw };
}

function isEnough(marked, raw) {
  const { request, output } = asked(marked, raw);
  return isComplete(output, request, MARKERS);
}

function accepted(marked, raw, ending = "natural") {
  const { request, output } = asked(marked, raw);
  const suggestion = suggestionOf({ output, ending }, request, MARKERS);
  return accept(marked, suggestion ? [itemOf(suggestion, request)] : []);
}

// The document, the model's output, and the document after accepting. Null: nothing is shown.
const CASES = {
  "closers are not doubled": [
    ["load(▮)", "path)", "load(path)"],
    ["load(▮)", "path", "load(path)"],
    ["load(▮);", "path);", "load(path);"],
    ["load(▮)", ")", null],
    ["print(▮)", "len(xs)", "print(len(xs))"],
    ["print(▮)", "len(xs))", "print(len(xs))"],
    ["print(len(▮))", "f(x))", "print(len(f(x)))"],
    ["print(▮)", '")"', 'print(")")'],
    ['s = "▮"', 'say \\"hi\\""', 's = "say \\"hi\\""'],
    ['print("▮")', `it's ok")`, `print("it's ok")`],
    ["print(f'▮')", "{x}')", "print(f'{x}')"],
    ['print(f"Hello {▮}")', 'name}!")', 'print(f"Hello {name}!")'],
    ["log(`Hi ${▮}`)", "name}`);", "log(`Hi ${name}`);"],
    ['print("a (see ▮)")', 'below)");', 'print("a (see below)");'],
    ['print("a (see ▮)")', 'below");', 'print("a (see below)")'],
    ["print('▮')", "1) one')", "print('1) one')"],
    ["fn f<'a>(▮) {", "a, b)", "fn f<'a>(a, b) {"],
    ["fn f<'a, 'b>(x: &'a str, ▮) {", "y: &'b str) -> bool {", "fn f<'a, 'b>(x: &'a str, y: &'b str) {"],
    ["if (ready(▮))", "job)) and ok:", "if (ready(job)) and ok:"],
    ["if (ready(▮))", "job) && ok", "if (ready(job) && ok)"],
    ["get(▮);", "url).then(show);", "get(url).then(show);"],
    ["f({ ▮ })", "a: 1 })", "f({ a: 1 })"],
    ["  ▮,", "1, 2", "  1, 2,"],
    ["m = [▮]", "[1], [2]", "m = [[1], [2]]"],
  ],
  "code after the cursor is not repeated": [
    ["total = ▮ * rate;", "hours * rate;", "total = hours * rate;"],
    ["ret▮urn a + b  # sum", "urn a + b", null],
    ["import os\n▮import sys", "import os", null],
    ["import numpy as n▮p", "umpy", null],
    ["x = ▮total + 1", "self.total * 2", "x = self.total + 1"],
    ["sum(▮) / n", "xs) / len(xs)", "sum(xs) / n"],
  ],
  "copying the following lines ends it": [
    ["▮\nsave(doc)", "check(doc)\nsave(doc)", "check(doc)\nsave(doc)"],
    ["▮\nsave(doc)", "save(doc)", null],
    ["▮\nsave(doc)", "save(log)", "save(log)\nsave(doc)"],
    ["▮\n\n  \nsave(doc)", "a()\nsave(doc)\nb()", "a()\n\n  \nsave(doc)"],
    ["{\n  ▮\n}", "if (a) {\n    b();\n  }", "{\n  if (a) {\n    b();\n  }\n}"],
  ],
  "the file's line ending is inserted": [
    ["a = 1\r\n▮", "b = 2\nc = 3", "a = 1\r\nb = 2\r\nc = 3"],
    ["▮\r\nz = 1", "b = 2\nc = 3", "b = 2\r\nc = 3\r\nz = 1"],
    ["a = 1\n▮", "b = 2\r\nc = 3", "a = 1\nb = 2\nc = 3"],
  ],
  "one line, unless a block starts": [
    ["sum(▮) / n", "xs\nprint(n)", "sum(xs) / n"],
    ["n = ▮", "0\nm = 1", "n = 0"],
    [
      "def sign(n):▮",
      "\n    if n < 0:\n        return -1\n    return 1",
      "def sign(n):\n    if n < 0:\n        return -1\n    return 1",
    ],
  ],
  "it ends with the block": [
    ["fn a() {\n    ▮\n}", "go();\n}\n\nfn b() {", "fn a() {\n    go();\n}"],
    ["fn a() {▮", "\n    go();\n}\n\nfn b() {", "fn a() {\n    go();\n}"],
    ["def f():▮", "\n    pass\n\ndef g():", "def f():\n    pass"],
  ],
  "an echo or a fence is left out": [
    ["total = add(▮)", "total = add(a, b)", "total = add(a, b)"],
    ["total = add(▮) * 2", "total = add(a, b) * 2", "total = add(a, b) * 2"],
    ["total_cost = ▮", "total_cost + 1", "total_cost = total_cost + 1"],
    ["def f():\n    ▮", '"""Use:\n```\nf()\n```\n    """', 'def f():\n    """Use:\n```\nf()\n```\n    """'],
  ],
  "nothing blank is shown": [
    ["x = 1▮", " \n\n", null],
    ["y = ▮", "2\n\n", "y = 2"],
    ["▮", "a\n\n\n", "a"],
  ],
  "loops are cut": [
    ["▮", "log(a)\nlog(a)\nlog(a)\nlog(a)", "log(a)"],
    ["▮", "go()\na\nb\na\nb\na\nb\n", "go()\na\nb"],
    ["origin = ▮", "[0, 0, 0]", "origin = [0, 0, 0]"],
  ],
  "a spelled-out marker ends it": [
    ["return ▮", "n + 1<|file_sep|>b.py", "return n + 1"],
    ["return ▮", "n<EOT> more", "return n"],
    ['A = "<|endoftext|>"\nB = ▮', '"<|endoftext|>"', 'A = "<|endoftext|>"\nB = "<|endoftext|>"'],
    ["x = ▮", "f(<|cursor|>)", "x = f()"],
    ["x = ▮", "ok\uFFFDno", "x = ok"],
  ],
};

describe.each(Object.entries(CASES))("%s", (_, cases) => {
  test.each(cases)("%j with %j", (marked, raw, expected) => expect(accepted(marked, raw)).toBe(expected));

  test("stopping as soon as the filters say so changes nothing", () => {
    for (const [marked, raw, expected] of cases) {
      const prefixes = Array.from(raw, (_, length) => raw.slice(0, length + 1));
      const needed = prefixes.find((prefix) => isEnough(marked, prefix)) ?? raw;
      expect(accepted(marked, needed), marked).toBe(expected);
    }
  });
});

test("a limit drops an unfinished last line or half a marker, but keeps an only line", () => {
  expect(accepted("▮", "open()\nwrite(hea", "limit")).toBe("open()");
  expect(accepted("x = ▮", "[1, 1, 1, 1, 1, 1, 1,", "limit")).toBeNull();
  expect(accepted("x = ▮", "n<|file_", "limit")).toBe("x = n");
  expect(accepted("x = ▮", "compute(a, wid", "limit")).toBe("x = compute(a)");
  expect(accepted("print(▮)", "compute(a,", "limit")).toBe("print(compute(a))");
});
