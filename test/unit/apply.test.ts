import { describe, expect, test } from "vitest";
import { codeIn } from "../../service/protocol/apply";
import { MASK } from "../../service/protocol/privacy";
import { apply } from "../support/applying";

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

const LOAD = `def load(path):
    with open(path) as file:
        text = file.read()
    data = json.loads(text)
    check(data)
    return data
`;
const COMPOSE =
  "services:\n  web:\n    image: nginx\n    ports:\n      - 80\n      - 443\n  db:\n    image: postgres\n";
const MANIFEST = '{\n  "name": "shop",\n  "scripts": {\n    "test": "vitest"\n  },\n  "private": true\n}\n';
const PETS =
  'class Dog:\n    def speak(self):\n        return "woof"\n\n\nclass Cat:\n«    def speak(self):\n        return "meow"»\n';
const COMPONENT = `export function Profile({ id }) {
  useEffect(() => {
    load(id);
  }, [id]);
  const onClick = () => {
    save(id);
  };
  return <Button onClick={onClick}>It's done</Button>;
}
`;
const EFFECT = "useEffect(() => {\n  track(id);\n}, [id]);";
const JAVA = "class Sums {\n    @Override\n    int add(int a, int b) {\n        return a + b;\n    }\n}\n";
const GO = 'package pets\n\nimport (\n\t"fmt"\n)\n\nfunc (c *Cat) Name() string {\n\treturn c.n\n}\n';

const oldAndNew = (old, fresh) => `<<<<<<< OLD\n${old}\n=======\n${fresh}\n>>>>>>> NEW`;
const CONFLICT = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other";
const COMMAND = '@click.command()\n@click.option("--a")\n@click.option("--b")\ndef cli(a, b):\n    go()\n';
const GUARDED = 'def a():\n    return 1\n\n\nif __name__ == "__main__":\n    main()\n';
const FACTORY = "class A {\n  static make() {\n    return new A();\n  }\n}\n";
const PAGE = "function Page() {\n  return (\n    <div>\n      <Head />\n      <Body />\n    </div>\n  );\n}\n";

const edited = (marked, old, fresh) => {
  const text = marked.replace(/[«»]/g, "");
  expect(text).toContain(old);
  return text.replace(old, () => fresh);
};

// A name, the file's extension and text, the block, what changes into what, and options.
const WITHOUT_A_MODEL = [
  [
    "a fix that is only an import adds it",
    "py",
    "«def f(p):\n    return json.loads(p)»\n",
    "import json",
    "def f",
    "import json\n\n\ndef f",
    { mode: "fix" },
  ],
  [
    "a fix that is only a new function adds it",
    "py",
    "«print(half(2))»\n",
    "def half(n):\n    return n / 2",
    "print",
    "def half(n):\n    return n / 2\n\n\nprint",
    { mode: "fix" },
  ],
  [
    "an edit's import goes with the imports",
    "py",
    "import os\n\nclass A:\n«    def f(self):\n        return 1»\n",
    "import re\n\ndef f(self):\n    return re",
    "os\n\nclass A:\n    def f(self):\n        return 1",
    "os\nimport re\n\nclass A:\n    def f(self):\n        return re",
    { mode: "replace" },
  ],
  [
    "so does a method's",
    "ts",
    'import a from "a";\n\nclass A {\n  f() {\n    a();\n  }\n}\n',
    'import b from "b";\n\nf() {\n  b();\n}',
    '"a";\n\nclass A {\n  f() {\n    a',
    '"a";\nimport b from "b";\n\nclass A {\n  f() {\n    b',
  ],
  [
    "an example of use is left out",
    "py",
    PYTHON,
    "def add(a, b):\n    return b + a\n\n# Example usage:\nprint(add(1, 2))",
    "a + b",
    "b + a",
  ],
  [
    "a function for another platform is added",
    "rs",
    "#[cfg(unix)]\nfn f() {\n    a();\n}\n",
    "#[cfg(windows)]\nfn f() {\n    b();\n}",
    "a();\n}\n",
    "a();\n}\n\n#[cfg(windows)]\nfn f() {\n    b();\n}\n",
  ],
  [
    "so is a const overload",
    "cpp",
    "struct A {\n    int at(int i) { return 1; }\n};\n",
    "int at(int i) const { return 2; }",
    "1; }\n",
    "1; }\n\n    int at(int i) const { return 2; }\n",
  ],
  [
    "so is another font",
    "css",
    "@font-face {\n  font-family: A;\n}\n",
    "@font-face {\n  font-family: B;\n}",
    "}\n",
    "}\n\n@font-face {\n  font-family: B;\n}\n",
  ],
  [
    "a body is rewritten",
    "py",
    PYTHON,
    "def add(a, b):\n    total = sum([a, b])\n    return total",
    "return a + b",
    "total = sum([a, b])\n    return total",
  ],
  [
    "a line is deleted",
    "py",
    PYTHON,
    "def open(self):\n    self.file = open(self.path)\n    return self",
    "        self.count = 0\n",
    "",
  ],
  [
    "a method comes without its class or its indentation",
    "py",
    PYTHON,
    "def close(self):\n  self.file.flush()\n  self.file.close()",
    "self.file.close()",
    "self.file.flush()\n        self.file.close()",
  ],
  [
    "members and decorators that are not mentioned stay",
    "py",
    PYTHON,
    "class Store:\n    def size(self):\n        return len(self.file)",
    "return self.count",
    "return len(self.file)",
  ],
  [
    "a comment goes above the decorators",
    "py",
    PYTHON,
    "# How many.\ndef size(self):\n    return self.count",
    "@property",
    "# How many.\n    @property",
  ],
  [
    "a setter joins its getter",
    "py",
    PYTHON,
    "@size.setter\ndef size(self, n):\n    self.count = n",
    "file.close()\n",
    "file.close()\n\n    @size.setter\n    def size(self, n):\n        self.count = n\n",
  ],
  [
    "a function is not the method of its name",
    "py",
    PYTHON,
    "def close(file):\n    file.close()",
    "file.close()\n",
    "file.close()\n\n\ndef close(file):\n    file.close()\n",
  ],
  [
    "a docstring moves with its method, and a string does not",
    "py",
    PYTHON,
    'def close(self):\n    """Ends it.\n\n    For good.\n    """\n    log("""a\nb""")\n    self.file.close()',
    "self.file.close()",
    '"""Ends it.\n\n        For good.\n        """\n        log("""a\nb""")\n        self.file.close()',
  ],
  [
    "a signature and a docstring leave the body",
    "py",
    LOAD,
    'def load(path):\n    """Reads it."""\n    ...',
    "path):\n",
    'path):\n    """Reads it."""\n',
  ],
  [
    "the old body goes where the placeholder is",
    "py",
    LOAD,
    "def load(path):\n    try:\n        # ... existing code ...\n    except OSError:\n        return None",
    LOAD.slice(16),
    `    try:\n${LOAD.slice(16).replace(/^ /gm, "     ")}    except OSError:\n        return None\n`,
  ],
  ...[
    "pass  # rest unchanged",
    "# code omitted for brevity",
    "# no changes below",
    "# [...]",
    "# 其余代码保持不变",
    "# der Rest wie gehabt",
    "pass",
  ].map((comment) => [
    `${comment} stands for the rest`,
    "py",
    PYTHON,
    `def open(self):\n    check()\n    ${comment}`,
    "self.file = open",
    "check()\n        self.file = open",
  ]),
  [
    "an ordinary comment stands for nothing",
    "py",
    PYTHON,
    "def add(a, b):\n    # Remove the existing file\n    return 2",
    "return a + b",
    "# Remove the existing file\n    return 2",
  ],
  [
    "a placeholder is a whole body",
    "js",
    SCRIPT,
    "function total(items) { ... }\n\nfunction first(items) {\n  return items[1];\n}",
    "[0]",
    "[1]",
  ],
  [
    "a new function takes the file's tabs",
    "js",
    SCRIPT,
    "function none() {\n  return [];\n}",
    "[0];\n}\n",
    "[0];\n}\n\nfunction none() {\n\treturn [];\n}\n",
  ],
  [
    "a remark does not replace documentation",
    "js",
    "/** The answer. */\nfunction f() {\n  return 1;\n}\n",
    "// Updated\nfunction f() {\n  return 2;\n}",
    "/** The answer. */\nfunction f() {\n  return 1",
    "// Updated\n/** The answer. */\nfunction f() {\n  return 2",
  ],
  [
    "a class keeps its fields and its base",
    "js",
    "class A extends B {\n  n = 0;\n  f() {\n    a();\n  }\n}\n",
    "class A {\n  f() {\n    b();\n  }\n}",
    "a()",
    "b()",
  ],
  [
    "a function inside a component is found",
    "jsx",
    COMPONENT,
    "const onClick = () => {\n  send(id);\n};",
    "save(id)",
    "send(id)",
  ],
  [
    "a test joins the others",
    "js",
    'describe("a", () => {\n  it("b", () => {\n    b();\n  });\n});\n',
    'describe("a", () => {\n  it("c", () => {\n    c();\n  });\n});',
    "b();\n",
    'b();\n  });\n\n  it("c", () => {\n    c();\n',
  ],
  [
    "another route is another definition",
    "js",
    'app.get("/a", () => {\n  a();\n});\n\napp.listen(80);\n',
    'app.get("/b", () => {\n  b();\n});',
    "app.listen",
    'app.get("/b", () => {\n  b();\n});\n\napp.listen',
  ],
  [
    "names are in another script",
    "py",
    "def сумма(а):\n    return а\n",
    "def сумма(а):\n    return 2 * а",
    "return а",
    "return 2 * а",
  ],
  [
    "a service joins the others",
    "yml",
    COMPOSE,
    "services:\n  cache:\n    image: redis",
    "postgres\n",
    "postgres\n  cache:\n    image: redis\n",
  ],
  ["a nested key changes", "yml", COMPOSE, "db:\n  image: mysql", "postgres", "mysql"],
  [
    "a rule is not the one that it resembles",
    "css",
    ".button {\n  color: red;\n}\n",
    ".button:hover {\n  color: blue;\n}",
    "}\n",
    "}\n\n.button:hover {\n  color: blue;\n}\n",
  ],
  [
    "a rule keeps its other properties",
    "css",
    ".a {\n  color: red;\n  top: 0;\n}\n",
    ".a { color: blue; left: 0; }",
    "red;",
    "blue;\n  left: 0;",
  ],
  [
    "another module is required",
    "js",
    'const fs = require("fs");\n\nrun();\n',
    'const path = require("path");',
    '"fs");',
    '"fs");\nconst path = require("path");',
  ],
  ["an import gains a name", "ts", 'import { a, b } from "m";\n', 'import { a, c } from "m";', "a, b", "a, b, c"],
  ["an import joins its group", "go", GO, 'import (\n\t"os"\n)', '"fmt"', '"fmt"\n\t"os"'],
  [
    "another type's method is added",
    "go",
    GO,
    "func (d *Dog) Name() string {\n\treturn d.n\n}",
    "c.n\n}\n",
    "c.n\n}\n\nfunc (d *Dog) Name() string {\n\treturn d.n\n}\n",
  ],
  [
    "an overload is added",
    "java",
    JAVA,
    "int add(int a) {\n    return a;\n}",
    "b;\n    }\n",
    "b;\n    }\n\n    int add(int a) {\n        return a;\n    }\n",
  ],
  [
    "an annotation stays",
    "java",
    JAVA,
    "int add(int x, int y) {\n    return x + y;\n}",
    "a, int b) {\n        return a + b",
    "x, int y) {\n        return x + y",
  ],
  [
    "a method finds its impl",
    "rs",
    "impl A {\n    #[inline]\n    fn f(&self) -> u8 {\n        1\n    }\n}\n",
    "fn f(&self) -> u8 {\n    2\n}",
    "1",
    "2",
  ],
  [
    "a function finds its definition, not its declaration",
    "cpp",
    "int f(int a);\n\nint f(int a) {\n    return 1;\n}\n",
    "int f(int a) {\n    return 2;\n}",
    "1",
    "2",
  ],
  [
    "a method finds its class in C#",
    "cs",
    "namespace N\n{\n    class A\n    {\n        int F()\n        {\n            return 1;\n        }\n    }\n}\n",
    "int F()\n{\n    return 2;\n}",
    "1",
    "2",
  ],
  ["in Ruby", "rb", "class A\n  def f\n    1\n  end\n\n  def g\n    3\n  end\nend\n", "def f\n  2\nend", "1", "2"],
  [
    "in PHP",
    "php",
    "<?php\nclass A {\n    public function f() {\n        return 1;\n    }\n}\n",
    "public function f() {\n    return 2;\n}",
    "1",
    "2",
  ],
  [
    "an object keeps its other keys",
    "js",
    "export const config = {\n  port: 80,\n  host: 'a'\n};\n",
    "const config = {\n  debug: true,\n};",
    "'a'",
    "'a',\n  debug: true",
  ],
  [
    "members come without their object",
    "js",
    "const config = {\n  port: 80,\n  host: 'a',\n};\n",
    "port: 81,\ndebug: true,",
    "80,",
    "81,\n  debug: true,",
  ],
  [
    "an object on one line keeps its other keys",
    "js",
    "const config = { port: 80, host: 'a' };\n",
    "const config = { port: 81, debug: true };",
    "80",
    "81, debug: true",
  ],
  [
    "JSON keeps its commas",
    "json",
    MANIFEST,
    '"scripts": {\n  "test": "vitest",\n  "lint": "eslint"\n}',
    '"vitest"',
    '"vitest",\n    "lint": "eslint"',
  ],
  [
    "JSON may leave keys out",
    "json",
    MANIFEST,
    '{\n  ...\n  "scripts": {\n    "lint": "eslint",\n    ...\n  }\n}',
    '"vitest"',
    '"vitest",\n    "lint": "eslint"',
  ],
  ["a whole file brings a missing comma", "json", MANIFEST.replace('"shop",', '"shop"'), MANIFEST, '"shop"', '"shop",'],
  [
    "the selection says which namesake is meant",
    "py",
    PETS,
    'def speak(self):\n    return "woof woof"',
    '"meow"',
    '"woof woof"',
  ],
  [
    "an import goes with the imports",
    "py",
    PYTHON,
    "import logging\n\ndef close(self):\n    logging.info('bye')\n    self.file.close()",
    PYTHON.slice(10),
    PYTHON.slice(10)
      .replace("sys\n", "sys\nimport logging\n")
      .replace("self.file.close", "logging.info('bye')\n        self.file.close"),
  ],
  [
    "definitions in another order come once each",
    "py",
    "import a\n\ndef f():\n    return 1\n\ndef g():\n    return 2\n",
    "def g():\n    return 4\n\ndef f():\n    return 3",
    "1\n\ndef g():\n    return 2",
    "3\n\ndef g():\n    return 4",
  ],
  [
    "lines are added between their neighbours, in any language",
    "kt",
    "fun main() {\n    val a = read()\n    print(a)\n}\n",
    "val a = read()\ncheck(a)\nprint(a)",
    "print",
    "check(a)\n    print",
  ],
  [
    "old and new text",
    "py",
    PYTHON,
    "<<<<<<< OLD\nself.count = 0\n=======\nself.count = 1\nself.name = ''\n>>>>>>> NEW\n<<<<<<< OLD\nimport sys\n=======\n>>>>>>> NEW",
    PYTHON.slice(10),
    PYTHON.slice(21).replace("count = 0", "count = 1\n        self.name = ''"),
  ],
  ["old text is part of a line", "js", "f(max_n, n);\n", oldAndNew("n", "m"), " n)", " m)"],
  [
    "old text is part of a sentence with no spaces",
    "md",
    "这是旧的说明。\n",
    oldAndNew("旧的", "新的"),
    "旧的",
    "新的",
  ],
  [
    "old and new text have underlined headings",
    "md",
    "Install\n=======\n\nRun it.\n",
    oldAndNew("Install\n=======", "Set up\n======"),
    "Install\n=======",
    "Set up\n======",
  ],
  ["old text is a merge conflict", "py", `a()\n${CONFLICT}\n`, oldAndNew(CONFLICT, "x = 2"), CONFLICT, "x = 2"],
  ...["# other initialization", "# your existing validation"].map((comment) => [
    `${comment} stands for the start`,
    "py",
    "def f(it):\n    it.a = 1\n",
    `def f(it):\n    ${comment}\n    it.c = 3`,
    "1\n",
    "1\n    it.c = 3\n",
  ]),
  [
    "a spread of something that does not exist stands for the other keys",
    "js",
    "const config = {\n  port: 80,\n};\n",
    "const config = {\n  ...existingConfig,\n  debug: true,\n};",
    "80,",
    "80,\n  debug: true,",
  ],
  [
    "a spread of something that exists is code",
    "js",
    "function f(rest) {\n  return {\n    a,\n  };\n}\n",
    "function f(rest) {\n  return {\n    ...rest,\n    a,\n  };\n}",
    "a,",
    "...rest,\n    a,",
  ],
  [
    "a decorator joins others of its name",
    "py",
    COMMAND,
    '@click.command()\n@click.option("--c")\ndef cli(a, b, c):\n    go()',
    "def cli(a, b)",
    '@click.option("--c")\ndef cli(a, b, c)',
  ],
  [
    "one of them changes in its place",
    "py",
    COMMAND,
    '@click.option("--a", default=1)\ndef cli(a, b):\n    go()',
    '"--a"',
    '"--a", default=1',
  ],
  ["a block with all the decorators may change any", "py", COMMAND, COMMAND.replace("--b", "--B"), "--b", "--B"],
  [
    "a function named _ is told by its decorator",
    "py",
    "@f.register(int)\ndef _(x):\n    return 1\n",
    "@f.register(str)\ndef _(x):\n    return 2",
    "1\n",
    "1\n\n\n@f.register(str)\ndef _(x):\n    return 2\n",
  ],
  [
    "the main block changes",
    "py",
    GUARDED,
    'if __name__ == "__main__":\n    sys.exit(main())',
    "    main()",
    "    sys.exit(main())",
  ],
  [
    "a comment in any words stands for the start if it is about nothing below it",
    "py",
    "def f(it):\n    it.a = 1\n",
    "def f(it):\n    # Felder wie bisher setzen\n\n    it.c = 3",
    "1\n",
    "1\n\n    it.c = 3\n",
  ],
  [
    "a decorator stays while its parameter does",
    "py",
    '@click.option("--dry-run")\ndef cli(dry_run):\n    go()\n',
    '@click.option("--loud")\ndef cli(dry_run, loud):\n    go()',
    "def cli(dry_run)",
    '@click.option("--loud")\ndef cli(dry_run, loud)',
  ],
  [
    "a route changes",
    "py",
    '@app.get("/users")\ndef users(page):\n    go()\n',
    '@app.get("/people")\ndef users(page):\n    go()',
    "/users",
    "/people",
  ],
  ["a method becomes static", "js", FACTORY.replace("static ", ""), FACTORY, "make", "static make"],
  ["a module that is in a list is imported already", "py", "import os, sys\n", "import os", "os", "os"],
  ["a name is not its alias", "py", "from a import b as c\n", "from a import b", "as c", "as c, b"],
  ["nor in TypeScript", "ts", 'import { b as c } from "a";\n', 'import { b } from "a";', "as c", "as c, b"],
  ["a name is not its module", "py", "from time import sleep\n", "from time import time", "sleep", "sleep, time"],
  [
    "nor is a default import",
    "ts",
    'import { join } from "path";\n',
    'import path from "path";',
    ";\n",
    ';\nimport path from "path";\n',
  ],
  [
    "a diff",
    "js",
    SCRIPT,
    "--- a/a.js\n+++ b/a.js\n@@ -1,2 +1,2 @@\n export function total(items) {\n-\tlet sum = 0;\n+\tlet sum = 1;",
    "sum = 0",
    "sum = 1",
  ],
  [
    "a masked line keeps its secret",
    "py",
    'def f():\n    key = "s3cr3t"\n    return 1\n',
    `def f():\n    key = "${MASK}"\n    return 2`,
    "return 1",
    "return 2",
  ],
  [
    "a fix drops a decorator",
    "py",
    "class A:\n«    @staticmethod\n    def f(self):\n        return 1»\n",
    "def f(self):\n    return 1",
    "    @staticmethod\n",
    "",
    { mode: "fix" },
  ],
  [
    "a fix to a whole file does too",
    "py",
    "class A:\n    @staticmethod\n    def f(self):\n        return 1\n",
    "def f(self):\n    return 1",
    "    @staticmethod\n",
    "",
    { mode: "fix" },
  ],
  [
    "a fix replaces the selection",
    "py",
    "«import os\nfrom collections import OrderDict»\n\nrun()\n",
    "import os\nfrom collections import OrderedDict",
    "OrderDict",
    "OrderedDict",
    { mode: "fix" },
  ],
  [
    "a fix of one selected line leaves the others",
    "py",
    "«import os\nfrom collections import OrderDict»\n\nrun()\n",
    "from collections import OrderedDict",
    "OrderDict",
    "OrderedDict",
    { mode: "fix" },
  ],
  [
    "a fix of one selected function leaves the others",
    "js",
    `«${SCRIPT.trimEnd()}»\n`,
    "function first(items) {\n  return items?.[0];\n}",
    "items[0]",
    "items?.[0]",
    { mode: "fix" },
  ],
  [
    "an edit is as answered",
    "py",
    "def f(a):\n«    a.sort()\n    return a»\n",
    "# Leave the original list unchanged\nreturn sorted(a)",
    "a.sort()\n    return a",
    "# Leave the original list unchanged\n    return sorted(a)",
    { mode: "replace" },
  ],
  [
    "an edit may delete",
    "js",
    `«${SCRIPT.trimEnd()}»\n`,
    SCRIPT.slice(SCRIPT.indexOf("export function first")),
    SCRIPT.slice(0, SCRIPT.indexOf("export function first")),
    "",
    { mode: "replace" },
  ],
  [
    "an edit that gives the whole function does not nest it",
    "py",
    LOAD.replace("    data =", "«    data =").replace("(data)", "(data)»"),
    LOAD.replace("check", "verify"),
    "check",
    "verify",
    { mode: "replace" },
  ],
  [
    "nor does it with no grammar",
    "kt",
    "fun f() {\n    a()\n«    b()»\n}\n",
    "fun f() {\n    a()\n    c()\n}",
    "b()",
    "c()",
    { mode: "replace" },
  ],
  [
    "an edit's own closer is not the one below it",
    "js",
    "function f() {\n«  a();»\n}\n",
    "if (x) {\n  a();\n}",
    "a();",
    "if (x) {\n    a();\n  }",
    { mode: "replace" },
  ],
  [
    "an edit keeps what a placeholder stands for",
    "js",
    `«${SCRIPT.trimEnd()}»\n`,
    "export function total(items) {\n  check(items);\n  // ... existing code ...\n}",
    "\tlet",
    "\tcheck(items);\n\tlet",
    { mode: "replace" },
  ],
  [
    "inserted code is indented once, and its strings not at all",
    "py",
    "class A:\n    def f(self):\n        \n",
    '        s = """\n        a\n"""\n        go(s)',
    "        \n",
    '        s = """\n        a\n"""\n        go(s)\n',
    { mode: "insert", cursor: { line: 2, character: 8 } },
  ],
  [
    "inserted code takes the cursor's indentation",
    "js",
    "{\n\t\n}",
    "if (a) {\n  b(`\n  c`);\n}",
    "\t\n",
    "\tif (a) {\n\t\tb(`\n  c`);\n\t}\n",
    { mode: "insert", cursor: { line: 1, character: 1 } },
  ],
];

describe.each([
  ["LF", (text) => text],
  ["CRLF and a byte order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
])("with no model, and %s", (_, saved) => {
  test.each(WITHOUT_A_MODEL)("%s", async (_, extension, marked, code, old, fresh, options) => {
    expect(await apply(extension, saved(marked), `${code}\n`, options)).toEqual({
      text: saved(edited(marked, old, fresh)),
      usedModel: false,
    });
  });
});

// The same, and a wrong change that the model may make in place of the right one.
test.each([
  [
    "one line changes",
    "py",
    PYTHON,
    "self.count = 1",
    ["self.count = 0", "self.count = 1"],
    ["self.file = open(self.path)", "self.count = 1"],
  ],
  [
    "a comment stands for the start",
    "py",
    PYTHON,
    "def open(self):\n    # existing code\n    log()\n    return self",
    ["return self\n", "log()\n        return self\n"],
    ["self.count = 0", "log()"],
  ],
  [
    "a function's first lines are not all of it",
    "py",
    LOAD,
    "def load(path, mode):\n    with open(path) as file:",
    ["load(path)", "load(path, mode)"],
    [LOAD, "def load(path, mode):\n    with open(path) as file:\n        pass\n"],
  ],
  [
    "a block that stops short",
    "js",
    SCRIPT,
    "export function total(items) {\n  let sum = 10;",
    ["sum = 0", "sum = 10"],
    ["0;\n\tfor (const item of items) {\n\t\tsum += item.price;\n\t}", "10;"],
  ],
  [
    "a signature is not all of its function",
    "go",
    GO,
    "func (c *Cat) Name() Label",
    undefined,
    ["string {\n\treturn c.n\n}", "Label"],
  ],
  [
    "a second effect",
    "jsx",
    COMPONENT,
    EFFECT,
    ["  const onClick", `${EFFECT.replace(/^/gm, "  ")}\n  const onClick`],
    ["load(id)", "track(id)"],
  ],
  [
    "an element of a list",
    "yml",
    COMPOSE,
    "web:\n  ports:\n    - 8080",
    ["- 80\n", "- 8080\n      - 80\n"],
    ["- 80\n      - 443", "- 8080"],
  ],
  [
    "an entry that is like a list's only one",
    "yml",
    "env:\n  - name: A\n    value: 1\n",
    "env:\n  - name: B\n    value: 2",
    ["value: 1", "value: 1\n  - name: B\n    value: 2"],
    ["A\n    value: 1", "B\n    value: 2"],
  ],
  [
    "a key with no parent",
    "yml",
    COMPOSE,
    "cache:\n  image: redis",
    ["  db:", "  cache:\n    image: redis\n  db:"],
    ["db:\n    image: postgres", "cache:\n    image: redis"],
  ],
  [
    "a language with no grammar",
    "kt",
    "class A(val n: Int) {\n    fun f() = 1\n}\n",
    "class A(val n: Int) {\n    fun g() = 2\n}",
    undefined,
    ["f() = 1", "g() = 2"],
  ],
])("with the model, %s", async (_, extension, text, code, right, wrong) => {
  const answering = ([old, fresh]) =>
    apply(extension, text, code, { rewriter: async (region) => region.replace(old.trimEnd(), fresh.trimEnd()) });
  if (right) expect(await answering(right)).toEqual({ text: edited(text, ...right), usedModel: true });
  expect(edited(text, ...wrong)).not.toBe(text);
  expect(await answering(wrong)).toEqual({ refusal: expect.stringMatching(/^the model/) });
});

test.each([
  ["a new entry under its heading", "toml", "[deps]\na = 1\n\n[dev]\n", "[deps]\nb = 2", ["a = 1", "a = 1\nb = 2"]],
  [
    "a new element after dots",
    "py",
    'APPS = [\n    "a",\n    "b",\n]\n',
    'APPS = [..., "c"]',
    ['"b",', '"b",\n    "c",'],
  ],
  ["a fix to a line's first word", "py", "a = 1\nprnt(a + 1)\n", "print(a + 1)", ["prnt", "print"], "fix"],
])("the model may place %s", async (_, extension, text, code, change, mode = "merge") => {
  const rewriter = async (region) => region.replace(...change);
  expect(await apply(extension, text, code, { rewriter, mode })).toEqual({
    text: edited(text, ...change),
    usedModel: true,
  });
});

test.each([
  [
    "dots for arguments",
    "py",
    "def f():\n    return get(url, 3)\n",
    "def f():\n    log()\n    return get(...)",
    /leaves code out of the line/,
  ],
  ["dots for children", "jsx", COMPONENT, COMPONENT.replace("It's done", "..."), /leaves code out of the line/],
  ["a second listener", "js", 'a.on("x", () => {\n  b();\n});\n', 'a.on("x", () => {\n  c();\n});', /may be a second/],
  [
    "another kind of document",
    "yml",
    "kind: Deployment\nspec:\n  n: 2\n",
    "kind: Service\nspec:\n  port: 80",
    /another kind/,
  ],
  ["only a placeholder", "js", SCRIPT, "// ...", /no code/],
  [
    "old text that is not there",
    "js",
    SCRIPT,
    "<<<<<<< OLD\nlet total;\n=======\nlet all;\n>>>>>>> NEW",
    /not in the file/,
  ],
  [
    "old text that is there twice",
    "py",
    "x = 0\ny = 1\nx = 0\n",
    "<<<<<<< OLD\nx = 0\n=======\nx = 1\n>>>>>>> NEW",
    /more than once/,
  ],
  ["old text that ends inside a number", "yml", "port: 8080\n", oldAndNew("port: 80", "port: 443"), /not in the file/],
  ["old text that ends at a decimal point", "py", "x = 1.5\n", oldAndNew("x = 1", "x = 2"), /not in the file/],
  ["old text that starts inside a name", "py", "имя = 1\n", oldAndNew("мя = 1", "мя = 2"), /not in the file/],
  ["a diff of part of a line", "py", "# n = 3\n", "@@ -1 +1 @@\n-n = 3\n+n = 4", /not in the file/],
  [
    "a demonstration in place of the main block",
    "py",
    GUARDED,
    GUARDED.replace("1", "2").replace("main()", "print(a())"),
    /may be only an example/,
  ],
  [
    "new text that is indented wrongly",
    "py",
    LOAD,
    oldAndNew("    check(data)", "    check(data)\n        log(data)"),
    /syntax error/,
  ],
  ["old text with no end", "js", SCRIPT, "<<<<<<< OLD\nlet sum = 0;\n=======\nlet s", /no end/],
  [
    "new text that leaves code out",
    "js",
    SCRIPT,
    "<<<<<<< OLD\nlet sum = 0;\n=======\n// ... existing code\n>>>>>>> NEW",
    /leaves code out/,
  ],
  [
    "a change that leaves a brace open",
    "js",
    SCRIPT,
    "<<<<<<< OLD\nlet sum = 0;\n=======\nif (a) {\n>>>>>>> NEW",
    /a } too few/,
  ],
  [
    "a change that does not parse",
    "js",
    SCRIPT,
    "<<<<<<< OLD\nlet sum = 0;\n=======\nlet = = 0;\n>>>>>>> NEW",
    /syntax error/,
  ],
  ["a line with no place in a long file", "py", "work()\n".repeat(300), "x = 1", /nothing in it shows where/],
])("%s is refused", async (_, extension, text, code, reason) => {
  expect(await apply(extension, text, code)).toEqual({ refusal: expect.stringMatching(reason) });
});

test.each([
  ...["other components", "header and body"].map((words) => [
    "tsx",
    PAGE,
    PAGE.replace(/<Head[^]*Body \/>/, `<Menu />\n      {/* ${words} */}`),
  ]),
  ["js", FACTORY, "make() {\n  return this.copy();\n}"],
  ["js", FACTORY, "class A {\n  make() {\n    return this.copy();\n  }\n}"],
  ["go", "package a\n\nvar _ I = (*A)(nil)\n", "var _ I = (*B)(nil)"],
  ["rs", "const _: () = assert!(A > 0);\n", "const _: () = assert!(B > 0);"],
])("no line of a %s file goes without the model's word: %j with %j", async (extension, text, code) => {
  const { text: now = text } = await apply(extension, text, code);
  expect(now.split("\n")).toEqual(expect.arrayContaining(text.split("\n")));
});

test("in a file with both line endings, the lines that stay keep theirs", async () => {
  const { text } = await apply("py", "a = 1\nb = 2\r\nc = 3\nd = 4", oldAndNew("b = 2", "b = 5\ne = 6"));
  expect(text).toBe("a = 1\nb = 5\r\ne = 6\r\nc = 3\nd = 4");
});

test("an edit follows a selection that has moved, and not one that has changed", async () => {
  const order = { mode: "replace", selection: { text: "b()", line: 0 } };
  expect(await apply("py", "a()\nb()\n", "c()", order)).toMatchObject({ text: "a()\nc()\n" });
  expect(await apply("py", "a()\nd()\n", "c()", order)).toEqual({ refusal: "the selection has changed" });
});

test("an edit to Markdown keeps the fences inside it", async () => {
  const text = "Run:\n\n```sh\nmake\n```\n\nThen wait.";
  const code = codeIn(`Here:\n\`\`\`markdown\n${text.replace("make", "make all")}\n\`\`\`\nDone.`, true);
  expect(await apply("md", `«${text}»\n`, code, { mode: "replace" })).toMatchObject({
    text: `${text.replace("make", "make all")}\n`,
  });
});

describe("a fix with another signature", () => {
  const OVERLOAD = "int add(int a) {\n    return a;\n}";
  const fix = (marked) => apply("java", marked, OVERLOAD, { mode: "fix" });

  test("is not put beside the method that it may be meant to replace", async () => {
    expect((await fix(JAVA)).refusal).toContain("a second add or a new version of the first");
  });

  test.each([
    ["java", "class Sums {\n    int add(int a, int b) {\n«        return a + b;»\n    }\n}\n"],
    ["cs", "class Sums {\n    int add(int a, int b) {\n        return a + b;\n    }\n}\n"],
    ["cpp", "int add(int a, int b) {\n    return a + b;\n}\n"],
  ])("nor in %s, as in %j", async (extension, marked) => {
    expect((await apply(extension, marked, OVERLOAD, { mode: "fix" })).refusal).toContain("a second add");
  });

  test("replaces the selected method", async () => {
    const { text } = await fix("class Sums {\n«    int add(int a, int b) {\n        return a + b;\n    }»\n}\n");
    expect(text).toBe("class Sums {\n    int add(int a) {\n        return a;\n    }\n}\n");
  });

  test("is an overload if the problem is in a caller", async () => {
    const { text } = await fix(JAVA.replace(/}\n$/, "\n    int one() {\n«        return add(1);»\n    }\n}\n"));
    expect(text.match(/int add\(.*\)/g).sort()).toEqual(["int add(int a)", "int add(int a, int b)"]);
  });
});
