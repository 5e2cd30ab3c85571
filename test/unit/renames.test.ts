import { Text } from "@codemirror/state";
import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { shallowLines } from "../../service/syntax/shallow-lines";
import { Author } from "../support/next-edits";

/** The user renames «this», and Tab must carry that to ‹these› and nowhere else. `‹old→new›` spells out what one becomes. */
async function check(path, marked, name = "fresh_name", save = (text) => text) {
  const plain = (text) => text.replaceAll(/[«»‹›]|→[^›]*/g, "");
  using author = new Author(path, save(plain(marked)));
  const { length } = save(plain(marked.slice(0, marked.indexOf("«")))).replaceAll("\r", "");
  author.typeOver(length, /«(.*?)»/.exec(marked)[1].length, name);
  await author.acceptAll();
  const wanted = marked.replaceAll(/[«‹][^»›→]*(?:→([^›]*))?[»›]/g, (_, spelt = "$") => spelt.replace("$", name));
  expect(author.text).toBe(save(wanted).replaceAll("\r", ""));
}

const TRAIN = `def train(data, «bs», cfg):
    """Uses bs."""
    for i in range(0, len(data), ‹bs›):  # bs at a time
        step(data[i : i + ‹bs›], bs=cfg.bs, name="bs")
    log(f"{‹bs›} of bs")
    return [bs for bs in sizes(‹bs›)], lambda bs=‹bs›: bs


def evaluate(data, bs):
    return data[:bs]
`;

const CASES = {
  "a Python parameter": ["a.py", TRAIN],
  "a Python global": [
    "a.py",
    `«rate» = 1\n@scaled(‹rate›)\ndef f():\n    return ‹rate›\ndef g():\n    print(rate)\n    rate = 2\ndef h():\n    global ‹rate›\n    ‹rate› = 3\nclass C:\n    rate = 4\n    twice = 2 * rate\n    def m(self):\n        return ‹rate›, self.rate\nTEXT = """\nrate\n"""\n`,
  ],
  "a variable that is assigned again": [
    "a.py",
    `def f(x):\n    «h» = g(x)\n    if x:\n        ‹h› = relu(‹h›)\n    ‹h› += 1\n    return ‹h›\n`,
  ],
  "a later assignment, which is no declaration": ["a.py", `def f(x):\n    h = g(x)\n    «h» = relu(h)\n    return h\n`],
  "a line that was just duplicated": ["a.py", `def f():\n    «a» = g()\n    a = g()\n    return a\n`],
  "a member that __init__ sets": [
    "a.py",
    `class A:\n    def __init__(self, bs):\n        self.«bs» = bs\n    def f(self, other):\n        return self.‹bs› + other.bs\nclass B:\n    def f(self):\n        return self.bs\n`,
  ],
  "a Python method": [
    "a.py",
    `class A:\n    def «run»(self):\n        run()\n    def go(self):\n        self.‹run›()\n`,
  ],
  "an import's alias": ["a.py", `import numpy as «np»\nfrom np import x\n‹np›.zeros(1)\n`],
  "an imported name, which is not the user's to choose": ["a.py", `from os import «getcwd»\ngetcwd()\n`],
  "with and except": ["a.py", `with open(p) as «f»:\n    ‹f›.read()\n`],
  "a TypeScript parameter": [
    "a.ts",
    "function f(«bs»: number, each: (bs: number) => void): [bs: number] {\n  const o = { ‹bs→bs: $›, k: ‹bs›, bs2: { bs: 1 } };\n  o?.bs;\n  { const bs = 2; use(bs); }\n  try {} catch (bs) { bs; }\n  return [`${‹bs›} bs`, (bs) => bs, () => ‹bs›];\n}\nconst bs = 1;\n",
  ],
  "a function that is used above": [
    "a.js",
    `‹go›();\nfunction «go»() { ‹go›(); }\nexport { ‹go› as go2 };\nx.go = ‹go›;\n`,
  ],
  "var, which leaves its block": ["a.js", `function f() {\n  if (a) { var «n» = 1; }\n  return ‹n›;\n}\nn;\n`],
  "a destructured name": ["a.js", `for (const [k, { v: «v» }] of all) {\n  use(k, ‹v›);\n}\nv;\n`],
  "a type": [
    "a.ts",
    `interface «Row» { Row: 1 }\nlet a: ‹Row›[] = x as ‹Row›[];\nfunction f<Row>(r: Row) {}\nlet b: db.Row;\n`,
  ],
  "a private field": ["a.ts", `class A {\n  #«n» = 1;\n  f(n) { return this.#‹n› + n; }\n}\n`],
  "a component, and not a tag": ["a.tsx", `const «label» = 1;\nconst x = <label label={‹label›}>label</label>;\n`],
  "both tags of an element": ["a.tsx", `function «B»() {}\nconst x = <‹B› a="1">\n  <‹B› />\n</‹B›>;\n`, "Box"],
  "a field, and not another object's this": [
    "a.js",
    `class A {\n  «n» = 0;\n  f() {\n    return { get() { return this.n; }, g: function () { this.n; }, h: () => this.‹n› };\n  }\n}\n`,
  ],
  "a name that the new one ends with": ["a.py", `def f(«id»):\n    return ‹id›\n`, "uid"],
  "a Rust macro": ["a.rs", `fn f(«n»: u32) {\n    vec![S { ‹n→n: $› }, g(‹n›)];\n    println!("{n}", n = ‹n›);\n}\n`],
  "a Java class": ["A.java", `class «A» {\n  ‹A›() {}\n  ‹A› copy() { return new ‹A›(); }\n}\n`],
  "a C# property that is named as its type": [
    "a.cs",
    `class A {\n  Row «Row» { get; set; }\n  List<Row> F(Row r) { ‹Row› = new Row(); }\n}\n`,
  ],
  "an overload": ["a.ts", `function «f»(a: 1): void;\nfunction f(a) {}\nf(1);\n`],
  Go: [
    "a.go",
    `package p\n\nfunc f(«n» int) T {\n\tif n := ‹n› + 1; n > 0 {\n\t\tg(n)\n\t}\n\treturn T{n: ‹n›, m: t.n}\n}\n\nfunc g(n int) { use(n) }\n`,
  ],
  Rust: [
    "a.rs",
    `fn f(«n»: u32) -> S {\n    println!("n {}", ‹n› + a.n);\n    let s = S { ‹n→n: $› };\n    match ‹n› { Some(n) => n, None => ‹n› };\n    let n = ‹n› + 1;\n    S { n }\n}\n`,
  ],
  Java: [
    "A.java",
    `class A {\n  int «size»;\n  A(int size) { this.‹size› = size; }\n  int size() { return ‹size› + other.size + size(); }\n}\n`,
  ],
  "C#": [
    "a.cs",
    `class A {\n  T F(int «n») {\n    G(n: ‹n›, x.n, x?.n);\n    return new T { n = ‹n› };\n  }\n  int G(int n) => n;\n}\n`,
  ],
  C: [
    "a.c",
    `int g(int n);\nint f(const char *«n», struct s *p) {\n  for (int n = 0; n < 3; n++) g(n);\n  return p->n + *‹n›;\n}\n`,
  ],
};

describe("a rename is carried to its uses", () => {
  test.for(Object.keys(CASES))("%s", (name) => check(...CASES[name]));

  test.for(
    Object.entries({
      CRLF: (text) => text.replaceAll("\n", "\r\n"),
      BOM: (text) => `\uFEFF${text}`,
      tabs: (text) => text.replaceAll("    ", "\t"),
    }),
  )("in a file with %s", ([, save]) => check("a.py", TRAIN, "批次", save));

  test("in a class too long to be parsed whole", async () => {
    const methods = (from, use) =>
      Array.from(
        { length: 150 },
        (_, n) => `  m${from + n}(${n % 2 ? "limit" : "x"}) {\n    return ${n % 2 ? "limit" : use};\n  }\n`,
      ).join("");
    await check("a.js", `const «limit» = 1;\nclass A {\n${methods(0, "‹limit›")}}\n`);
    await check(
      "a.js",
      `class A {\n${methods(0, "limit")}  own(«limit») {\n    return ‹limit›;\n  }\n${methods(200, "limit")}}\n`,
    );
    await check(
      "a.js",
      `const «limit» = 1;\ndescribe(() => {\n${"  f(limit);\n".repeat(400)}  const limit = 2;\n});\nf(‹limit›);\n`,
    );
  });
});

describe("no use is offered", () => {
  test.for([
    ["for a name that would hide one in use", "def f(«a»):\n    return max(a, 1)\n", "max"],
    ["for a name that the scope has", "def f(«a», b):\n    return a + b\n", "b"],
    ["for a keyword", "def f(«a»):\n    return a\n", "if"],
    ["for a parameter that is marked unused", "def f(«a»):\n    return a\n", "_a"],
    ["where the new name means something else", "def f(«a»):\n    return ‹a›, lambda b: a + b\n", "b"],
  ])("%s", ([, marked, name]) => check("a.py", marked, name));

  test.for(["new", "new_"])("once %s has become a parameter of its own, before an old one", async (typed) => {
    using author = new Author("a.py", "def f(bs):\n    return bs\n");
    author.retype("f(", "", typed);
    expect((await author.offer())?.text).toBe(typed === "new" ? undefined : "new_bs");
    for (const key of "one, ") author.type(key);
    expect(await author.offer()).toBeUndefined();
  });

  test("if the value changes too, or the old name is declared again", async () => {
    for (const more of [
      ["", "one()", "two()"],
      ["one();", "", "\nconst a = wrap(b);"],
    ]) {
      using author = new Author("a.js", "const a = one();\nuse(a);\n");
      author.retype("const ", "a", "b");
      expect(await author.offer()).toBeDefined();
      author.retype(...more);
      expect(await author.offer()).toBeUndefined();
    }
  });

  test("after several cursors have renamed them all", async () => {
    using author = new Author("a.js", "function f(n) {\n  return n + n;\n}\nuse(n);\n");
    author.change(...[29, 25, 11].map((from) => ({ from, to: from + 1, insert: "m" })));
    expect(author.text).toContain("f(m) {\n  return m + m;");
    expect(await author.offer()).toBeUndefined();
  });
});

test("uses that are retyped by hand lead on to the others, and to no namesake", async () => {
  using author = new Author(
    "a.py",
    "def f(total):\n    a(total)\n    a(total)\n    a(total)\ndef g(total):\n    a(total)\n",
  );
  for (const lead of ["f(", "a(", "a("]) author.retype(lead, "total", "amount");
  expect(await author.acceptAll()).toBe(1);
  expect(author.text).toMatch(/a\(amount\)\ndef g\(total\):\n {4}a\(total\)\n$/);
});

test("a rename may begin at a use", async () => {
  using author = new Author("a.py", "def f(n):\n    a(n)\n    b(n)\n");
  for (const lead of ["a(", "f("]) author.retype(lead, "n", "count");
  await author.acceptAll();
  expect(author.text).toBe("def f(count):\n    a(count)\n    b(count)\n");
});

test("two parameters that are renamed one after the other both follow", async () => {
  using author = new Author("a.py", "def f(a, b):\n    return a + b\n");
  author.retype("f(", "a", "left");
  author.retype(", ", "b", "right");
  await author.acceptAll();
  expect(author.text).toBe("def f(left, right):\n    return left + right\n");
});

test("the editor's references reach what the tree cannot, if they are of the text before the rename", async () => {
  const run = async (path, text, staleBy = 0) => {
    using author = new Author(path, text.replaceAll("@", ""));
    const [declaration, ...references] = [...text.matchAll(/@/g)].map(({ index }, before) =>
      author.document.positionAt(index - before),
    );
    author.session.noteReferences({
      textDocument: { uri: author.uri, version: author.version - staleBy },
      declaration,
      references,
    });
    author.typeOver(author.document.offsetAt(declaration), 2, "size");
    await author.acceptAll();
    return author.text;
  };
  const member = "interface O { @bs: 1 }\nconst o: O = { @bs };\nuse(o.@bs, p.bs);\n";
  expect(await run("a.ts", member)).toBe("interface O { size: 1 }\nconst o: O = { size: bs };\nuse(o.size, p.bs);\n");
  expect(await run("a.ts", member, 1)).toContain("o.bs");
  expect(await run("a.kt", "fun f(@bs: Int) = @bs\nfun g(bs: Int) = bs\n")).toBe(
    "fun f(size: Int) = size\nfun g(bs: Int) = bs\n",
  );
});

test("the rope gives the same shallow lines as reading them all", () => {
  const random = seeded(1);
  const lines = Array.from({ length: 3000 }, () => (random.int(0, 60) ? random.pick(["", " ", "\t\tx"]) : " x"));
  const shallow = lines.flatMap((line, index) => (line === " x" ? [index] : []));
  const text = Text.of(lines);
  for (const first of [0, 1, 1500, 2999, 3000, ...shallow]) {
    expect([...shallowLines(text, 1, first, 1)]).toEqual(shallow.filter((line) => line >= first));
    expect([...shallowLines(text, 1, first, -1)]).toEqual(shallow.filter((line) => line <= first).reverse());
  }
});
