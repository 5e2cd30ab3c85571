import { describe, expect, test } from "vitest";
import { changesBetween } from "../../service/next-edit/changes";
import { Author } from "../support/next-edits";

/**
 * Each line is `old`, `old ⇒ new` for an edit that the user makes, or `old → new` for one that Tab must make. With nothing
 * after the arrow, the line is deleted.
 */
async function check(path, lines, { upward = false } = {}) {
  const rows = lines.map((line) => line.split(/ ([⇒→]) ?/));
  using author = new Author(path, rows.map(([old]) => `${old}\n`).join(""));
  const made = [...rows.entries()].filter(([, [, arrow]]) => arrow === "⇒");
  let deleted = 0;
  for (const [index, [old, , fresh]] of upward ? made.reverse() : made) {
    const { from } = author.document.text.line(index + 1 - deleted);
    const changes = fresh ? changesBetween(old, fresh, from) : [{ from, to: from + old.length + 1, insert: "" }];
    for (const { from, to, insert } of changes.reverse()) author.typeOver(from, to - from, insert);
    deleted += Number(!fresh);
  }
  await author.acceptAll();
  expect(author.text).toBe(rows.flatMap(([old, , fresh = old]) => (fresh === "" && old ? [] : `${fresh}\n`)).join(""));
}

const CASES = {
  "another function": [
    'console.log("a"); ⇒ logger.info("a");',
    'console.log("b"); ⇒ logger.info("b");',
    "console.error(c);",
    "// console.log(d)",
    'f("console.log(e)");',
    "if (x) console.log(1, [2]); → if (x) logger.info(1, [2]);",
  ],
  "a keyword": ["var a = 1; ⇒ let a = 1;", "var b = f(); ⇒ let b = f();", "variable = 2;", "  var c; →   let c;"],
  "a further argument": [
    "save(a); ⇒ save(a, ctx);",
    "save(b.c); ⇒ save(b.c, ctx);",
    "load(a);",
    "save(d, ctx);",
    "save();",
    "save(f(1, 2)); → save(f(1, 2), ctx);",
  ],
  "a word in front": [
    "a = get(1); ⇒ a = await get(1);",
    "b = get(x); ⇒ b = await get(x);",
    "c = await get(2);",
    "d = put(3);",
    "e = get(y, z); → e = await get(y, z);",
  ],
  "a call around a value": [
    "a = row.x; ⇒ a = Number(row.x);",
    "b = row.y; ⇒ b = Number(row.y);",
    "c = row.z; → c = Number(row.z);",
    "d = other.z;",
  ],
  "other brackets": [
    'a = cfg["x"]; ⇒ a = cfg.get("x");',
    'b = cfg["y z"]; ⇒ b = cfg.get("y z");',
    'c = cfg["w"]; → c = cfg.get("w");',
    'd = map["w"];',
  ],
  "an operator": [
    "if (a == 1) f(); ⇒ if (a === 1) f();",
    "if (b == c) g(); ⇒ if (b === c) g();",
    "if (d === 2) h();",
    "if (e == 3) i(); → if (e === 3) i();",
  ],
  "deleted lines": ["debug(1); ⇒", "a();", "debug(x, y); ⇒", "b();", "debug(z); →", "debug(w); →", "c();"],
  "a line that is all of a body": [
    "debug(1); ⇒",
    "a();",
    "debug(2); ⇒",
    "if (x)",
    "  debug(3);",
    "b();",
    "debug(4); →",
  ],
  "a function, and not a method": [
    "print(a); ⇒ log(a);",
    "print(b); ⇒ log(b);",
    "doc.print(c);",
    "print(d); → log(d);",
  ],
  "a file's own declarations": [
    "const a = 1; ⇒ export const a = 1;",
    "const b = 2; ⇒ export const b = 2;",
    "{",
    "  const c = 3;",
    "}",
    "const d = 4; → export const d = 4;",
  ],
  "a copied line that is adapted": ["h = a.width + b.width; ⇒ h = a.height + b.height;", "use(a.width);"],
  "one edit, which is no pattern": ["alpha(1); ⇒ beta(1);", "alpha(2);"],
  "two unlike edits": ["alpha(1); ⇒ beta(1);", "alpha(2); ⇒ gamma(2);", "alpha(3);"],
  "a place that the user passed over": ["alpha(1); ⇒ beta(1);", "alpha(2);", "alpha(3); ⇒ beta(3);", "alpha(4);"],
  "edits that share only their new text": ["a = one; ⇒ a = null;", "b = two; ⇒ b = null;", "c = three;"],
};

describe("after two like edits, Tab makes the rest", () => {
  test.for(Object.keys(CASES))("%s", (name) => check("a.js", CASES[name]));

  test("unless one would not parse", () =>
    check("a.py", [
      "fetch(a) ⇒ net.get(a)",
      "fetch(b) ⇒ net.get(b)",
      "def fetch(c):",
      "    fetch(d) →     net.get(d)",
    ]));

  test("in the direction that the user is going", () =>
    check("a.js", ["alpha(0); → beta(0);", "alpha(1); ⇒ beta(1);", "alpha(2); ⇒ beta(2);", "alpha(3);"], {
      upward: true,
    }));

  test("in prose, and in any script", () =>
    check("a.md", [
      "- цвет один ⇒ - окраска один",
      "- цвет два ⇒ - окраска два",
      "- цвет три → - окраска три",
      "- цветок",
    ]));

  test("far off only if they replace a word", async () => {
    const gap = Array(100).fill("");
    await check("a.js", ["alpha(1); ⇒ beta(1);", "alpha(2); ⇒ beta(2);", ...gap, "alpha(3); → beta(3);"]);
    await check("a.js", ["f(a); ⇒ f(a, 0);", "f(b); ⇒ f(b, 0);", ...gap, "f(c);"]);
  });
});

describe("a keyword is repeated only where its language allows it", () => {
  /** Each row is what stands around the statement, and whether the keyword may. The user edits two like the first. */
  const PLACES = [
    [
      "a.ts",
      "get(n)",
      "await get(n)",
      {
        "async function f() { § }": true,
        "function f() { § }": false,
        "async function f() { l.map(() => §) }": false,
        "class A { async f() { § } }": true,
        "class A { f() { § } }": false,
        "l.map(async () => §)": true,
        "{ § }": true,
      },
    ],
    ["a.cjs", "get(n)", "await get(n)", { "async function f() { § }": true, "{ § }": false }],
    [
      "a.js",
      "emit(n)",
      "yield (n)",
      { "function* f() { §; }": true, "function f() { §; }": false, "({ *f() { §; } })": true },
    ],
    [
      "a.js",
      "skip()",
      "continue",
      {
        "for (;;) { §; }": true,
        "if (a) { §; }": false,
        "for (;;) l.map(() => { §; })": false,
        "do { §; } while (a)": true,
      },
    ],
    [
      "a.py",
      "get(n)",
      "await get(n)",
      { "async def f(): §": true, "def f(): §": false, "if a: §": false, "async def g(): §": true },
    ],
    ["a.py", "with lock: pass", "async with lock: pass", { "async def f(): §": true, "def f(): §": false }],
    ["a.py", "finish()", "return", { "def f(): §": true, "if a: §": false, "def g(): §": true }],
    [
      "a.rs",
      "get(n)",
      "get(n).await",
      {
        "async fn f() { §; }": true,
        "fn f() { §; }": false,
        "fn f() { async { §; }; }": true,
        "pub async fn f() { §; }": true,
      },
    ],
    [
      "a.cs",
      "Get(n)",
      "await Get(n)",
      {
        "class A { async Task F() { §; } }": true,
        "class A { void F() { §; } }": false,
        "class A { void F() { R(async () => { §; }); } }": true,
      },
    ],
    [
      "a.go",
      "stop()",
      "break",
      {
        "func f() { for { § } }": true,
        "func f() { if a { § } }": false,
        "func f() { switch { case a: § } }": true,
      },
    ],
  ];

  test.for(PLACES)("%s: %s to %s", async ([path, old, fresh, places]) => {
    const [first] = Object.keys(places);
    for (const [place, isAllowed] of Object.entries(places)) {
      const textWith = (...statements) =>
        [first, first, place]
          .map((around, index) => `${around.replace(/§(;?)/, `\n  ${statements[index]}$1\n`)}\n`)
          .join("");
      using author = new Author(path, textWith(old, old, old));
      for (let count = 0; count < 2; count++) author.retype("\n  ", old, fresh);
      await author.acceptAll();
      expect(author.text).toBe(textWith(fresh, fresh, isAllowed ? fresh : old));
    }
  });
});

test("a new line is repeated after three, at each place's own indentation", async () => {
  using author = new Author("a.js", "open(a);\nopen(b);\nopen(c);\n{\n  open(d);\n}\n");
  for (const name of "abc") {
    expect(await author.offer()).toBeUndefined();
    author.retype(`open(${name});`, "", "\ncheck();");
  }
  await author.acceptAll();
  expect(author.text).toMatch(/\n {2}open\(d\);\n {2}check\(\);\n}\n$/);
});
