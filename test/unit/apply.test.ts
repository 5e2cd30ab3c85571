import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { mergeSnippet, replaceWithSnippet } from "../../extension/chat/apply/merge";
import { definedBy, linesOf, outline } from "../../extension/chat/apply/outline";

const PYTHON = `import os
import sys


def add(a, b):
    return a + b


class Store:
    # Opens it.
    def open(self):
        self.file = open(self.path)
        self.count = 0
        return self

    @property
    def size(self):
        return self.count

    def close(self):
        self.file.close()
`;

const SCRIPT = `export function total(items) {
\tlet sum = 0;
\tfor (const item of items) {
\t\tsum += item.price;
\t}
\treturn sum;
}

export function first(items) {
\treturn items[0];
}
`;

const CASES = [
  [
    "a function gains a docstring",
    PYTHON,
    'def add(a, b):\n    """Sums."""\n    return a + b',
    "b):\n",
    'b):\n    """Sums."""\n',
  ],
  [
    "a body is rewritten",
    PYTHON,
    "def add(a, b):\n    total = sum([a, b])\n    print(total)",
    "return a + b",
    "total = sum([a, b])\n    print(total)",
  ],
  ["a function is renamed", PYTHON, "def plus(a, b):\n    return a + b", "def add", "def plus"],
  [
    "a method comes without its class or indentation",
    PYTHON,
    "def close(self):\n  self.file.flush()\n  self.file.close()",
    "self.file.close()",
    "self.file.flush()\n        self.file.close()",
  ],
  [
    "methods that are not mentioned stay",
    PYTHON,
    "class Store:\n    def size(self):\n        return len(self.file)",
    "return self.count",
    "return len(self.file)",
  ],
  [
    "a comment stands for the rest",
    PYTHON,
    "def open(self):\n    check(self.path)\n    # ... rest unchanged ...",
    "self.file = open",
    "check(self.path)\n        self.file = open",
  ],
  [
    "a comment stands for the start",
    PYTHON,
    "def open(self):\n    # existing code\n    log.info('opened')\n    return self",
    "return self\n",
    "log.info('opened')\n        return self\n",
  ],
  [
    "what lies between two changes stays",
    PYTHON,
    "import os\nimport re\n\ndef add(a, b):\n    return a + b",
    "import os\n",
    "import os\nimport re\n",
  ],
  ["one line changes", PYTHON, "self.count = 1", "self.count = 0", "self.count = 1"],
  [
    "a line is deleted",
    PYTHON,
    "def open(self):\n    self.file = open(self.path)\n    return self",
    "        self.count = 0\n",
    "",
  ],
  [
    "spaces become the file's tabs",
    SCRIPT,
    "export function total(items) {\n  // ... existing code ...\n  if (sum < 0) {\n    return 0;\n  }\n  return sum;\n}",
    "\treturn sum",
    "\tif (sum < 0) {\n\t\treturn 0;\n\t}\n\treturn sum",
  ],
  ["a snippet breaks off", SCRIPT, "export function total(items) {\n  let sum = 10;", "sum = 0", "sum = 10"],
  [
    "a new function follows a known one",
    SCRIPT,
    "export function first(items) {\n  return items[0];\n}\n\nfunction none() {\n  return [];\n}",
    "[0];\n}\n",
    "[0];\n}\n\nfunction none() {\n\treturn [];\n}\n",
  ],
  [
    "a comment is added",
    SCRIPT,
    "/** The first. */\nexport function first(items) {\n  return items[0];\n}",
    "export function first",
    "/** The first. */\nexport function first",
  ],
  [
    "names are in another script",
    "def сумма(а):\n    return а\n",
    "def сумма(а):\n    return 2 * а",
    "return а",
    "return 2 * а",
  ],
  ...[
    "pass  # rest unchanged",
    "#rest unchanged",
    "# code omitted for brevity",
    "# no changes below",
    "# keep the rest",
    "# more code...",
    "# [...]",
    "# etc.",
  ].map((comment) => [
    `${comment} stands for the rest`,
    PYTHON,
    `def open(self):\n    check()\n    ${comment}`,
    "self.file = open",
    "check()\n        self.file = open",
  ]),
  [
    "an ordinary comment stands for nothing",
    PYTHON,
    "def add(a, b):\n    # Remove the existing file\n    return 2",
    "return a + b",
    "# Remove the existing file\n    return 2",
  ],
  [
    "a placeholder is a whole body",
    SCRIPT,
    "function total(items) { ... }\n\nfunction first(items) {\n  return items[1];\n}",
    "[0]",
    "[1]",
  ],
  [
    "new code goes before the return",
    SCRIPT,
    "function total(items) {\n  // ...\n  audit();\n}",
    "\treturn sum",
    "\taudit();\n\treturn sum",
  ],
  [
    "a new return takes the old one's place",
    PYTHON,
    "def open(self):\n    # ...\n    return wrap(file, count)",
    "return self\n",
    "return wrap(file, count)\n",
  ],
  [
    "a comment leaves decorators alone",
    PYTHON,
    "# How many.\ndef size(self):\n    return self.count",
    "@property",
    "# How many.\n    @property",
  ],
  [
    "a file's name replaces no header",
    "#!/bin/python\n# Copyright A\ndef f():\n    return 1\n",
    "# app.py\ndef f():\n    return 2",
    "1",
    "2",
  ],
  [
    "a class keeps its fields",
    "class A {\n  n = 0;\n  on = (e) => {\n    go(e);\n  };\n  f() {\n    a();\n  }\n}\n",
    "class A {\n  f() {\n    b();\n  }\n}",
    "a()",
    "b()",
  ],
  [
    "a signature is broken into lines",
    SCRIPT,
    "function first(\n  items: Item[],\n): Item {\n  // ... rest unchanged\n}",
    "first(items) {",
    "first(\n\titems: Item[],\n): Item {",
  ],
  ["a signature is joined", "def f(\n    a,\n):\n    return a\n", "def f(a, b):\n    # ...", "\n    a,\n", "a, b"],
  [
    "a test joins the others",
    'describe("a", () => {\n  it("b", () => {\n    b();\n  });\n});\n',
    'describe("a", () => {\n  it("c", () => {\n    c();\n  });\n});',
    "b();\n",
    'b();\n  });\n  it("c", () => {\n    c();\n',
  ],
  [
    "an import is added",
    "from t import A, B\ndef f():\n    pass\n",
    "from t import C\ndef f():\n    pass",
    "def f",
    "from t import C\ndef f",
  ],
  [
    "a branch that is not shown stays",
    "if (a) {\n  one();\n} else {\n  two();\n}\n",
    "if (a) {\n  one();\n  more();\n}",
    "one();",
    "one();\n  more();",
  ],
];

describe.each([
  ["LF", "\n"],
  ["CRLF", "\r\n"],
])("with %s", (_, lineEnd) => {
  test.each(CASES)("%s", (_, text, snippet, old, changed) => {
    const saved = (lines) => lines.replaceAll("\n", lineEnd);
    expect(mergeSnippet(saved(text), `${snippet}\n`)).toBe(saved(text.replace(old, changed)));
  });
});

test.each([
  ["new code", PYTHON, "def fetch(url):\n    return requests.get(url)"],
  ["a look-alike under another name", PYTHON, "def subtract(a, b):\n    return a - b"],
  [
    "another type's method",
    "func (c *Cat) Name() string {\n\treturn c.n\n}\n",
    "func (d *Dog) Name() string {\n\treturn d.n\n}",
  ],
  ["another route", 'app.get("/a", (q, r) => {\n  a();\n});\n', 'app.get("/b", (q, r) => {\n  b();\n});'],
  ["a property's setter", PYTHON, "@size.setter\ndef size(self, n):\n    self.count = n"],
  ["a shell command", SCRIPT, "npm install"],
  ["only a placeholder", SCRIPT, "// ..."],
  ["a line that occurs twice", "x = 0\ny = f(x)\nx = 0\n", "x = 1"],
  [
    "a method of two classes",
    "class A:\n  def f(s):\n    pass\nclass B:\n  def f(s):\n    pass\n",
    "def f(s):\n  return 1",
  ],
])("%s has no clear place", (_, text, snippet) => {
  expect(mergeSnippet(text, snippet)).toBeUndefined();
});

test("an edited selection keeps its indentation, and what a placeholder stands for", () => {
  const selected = "\tfor (const item of items) {\n\t\tsum += item.price;\n\t}";
  expect(replaceWithSnippet(selected, "items.forEach(() => {\n    count();\n});\n", SCRIPT)).toBe(
    "\titems.forEach(() => {\n\t\tcount();\n\t});",
  );
  expect(
    replaceWithSnippet(selected, "for (const item of items) {\n  check(item);\n  // rest of the code\n}", SCRIPT),
  ).toBe(selected.replace("{", "{\n\t\tcheck(item);"));
});

test("applying one of our own functions to its file changes nothing, and a line added to it adds only that", () => {
  let applied = 0;
  for (const path of globSync(["service/{engine,cache,residency}/*.ts", "native/*.cpp"])) {
    const text = readFileSync(path, "utf8");
    const statements = outline(text.split("\n"));
    expect(linesOf(statements).join("\n")).toBe(text);
    for (const statement of statements.filter(
      (each) => definedBy(each) && /^.*\{$/.test(each.head) && each.body.length > 1,
    )) {
      const snippet = linesOf([statement]);
      const merged = mergeSnippet(text, snippet.join("\n"));
      if (merged === undefined) continue;
      expect(merged, `${path}: ${statement.head}`).toBe(text);
      const added = `${/^\s*/.exec(statement.body[0].head)[0]}audit(4711);`;
      const longer = mergeSnippet(text, snippet.toSpliced(statement.lead.length + 1, 0, added).join("\n"));
      expect(longer.replace(`${added}\n`, ""), `${path}: ${statement.head}`).toBe(text);
      applied++;
    }
  }
  expect(applied).toBeGreaterThan(100);
});
