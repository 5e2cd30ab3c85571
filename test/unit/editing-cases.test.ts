// From a cursor and a model's output to the document after accepting, through the whole completer.
// The cases that one filter decides alone are in filters.test.ts.
import { describe, expect, test } from "vitest";
import { Document } from "../../service/workspace/document";
import { suggest, suggester } from "../support/suggesting";

const TABS = { extension: "go", formatting: { insertSpaces: false, tabSize: 4 } };
const limit = (tokens) => ({ settings: { "completion.maxTokens": tokens } });
const as = (extension) => ({ extension });
const halfEmoji = Buffer.concat([Buffer.from("ok"), Buffer.from("🙂").subarray(0, 2)]);

// The document, the model's output, the document after accepting or null if nothing is shown, and options.
const CASES = {
  "a closer that it opened itself is kept, counting outside strings, comments and patterns": [
    ["s.split(▮)", "/\\)/", "s.split(/\\)/)", { extension: "js" }],
    ["s.split(▮)", '/["(]/)', 's.split(/["(]/)', { extension: "js" }],
    ["f(▮)", "a /* :) */", "f(a /* :) */)", { extension: "c" }],
    ["f(▮)", "a /* :) */", "f(a /* :) */)", { extension: "kt" }],
    ["# see f(▮)", "x)", "# see f(x)"],
  ],
  "triple quotes and quotes inside an interpolation pair up": [
    ['"""▮"""', 'Say "hi" twice."""', '"""Say "hi" twice."""'],
    ['print(f"{▮}")', 'd["k"]}")', 'print(f"{d["k"]}")'],
    ['echo "$(▮)"', 'basename "$f")"', 'echo "$(basename "$f")"', { extension: "sh" }],
  ],
  "the closers around a block end up behind it": [
    ["run(▮);\n}", "() => {\n  go();\n}, []);\nnext();", "run(() => {\n  go();\n}, []);\n}", { extension: "js" }],
    ["if x {▮}\n}", "\n  go()\n}\nnext()", "if x {\n  go()\n}\n}", { extension: "js" }],
    ["x = ▮;", "{\n  a: 1,\n  b: 2,\n};", "x = {\n  a: 1,\n};", limit(12)],
  ],
  "blocks may open and end with a word": [
    ["xs.each do |x|▮", "\n  go\nend\nstop", "xs.each do |x|\n  go\nend", { extension: "rb" }],
    ["if ok; then▮\nfi", "\n  go\nfi", "if ok; then\n  go\nfi", { extension: "sh" }],
  ],
  "the rest of the line is looked for outside its own brackets": [
    ["for x in ▮:", "xs[1:]:", "for x in xs[1:]:"],
    ["f(▮, b)", "g(a, b), b)", "f(g(a, b), b)"],
    ["let v: Vec<▮> = a", "Option<u8>> = a", "let v: Vec<Option<u8>> = a"],
    ["if ▮ > 0:", "len(a) > len(b):", "if len(a) > 0:"],
    ["x = ▮  # note", "5  # five", "x = 5  # note"],
  ],
  "closers that it runs past are replaced": [
    ["if (ready(▮))", "job)) {\n  go();\n}\nnext();", "if (ready(job)) {\n  go();\n}", as("js")],
  ],
  "an echo of the line is dropped": [["const port = ▮", "const port = 8080;", "const port = 8080;"]],
  "the word at the cursor is healed": [
    ["items.app▮", "end(x)", "items.append(x)"],
    ["x = ▮", "5", "x = 5"],
  ],
  "it indents once, and may step out of the block": [
    ["if ok:\n    ▮", "    run()", "if ok:\n    run()"],
    ["if a:\n    f()\n    ▮", "else:", "if a:\n    f()\nelse:"],
    ["if a:\n    f()\n    ▮", "else:\n    g()\nh()", "if a:\n    f()\nelse:"],
    ["if a:\n  if b:\n    f()\n    ▮", "  g()\nh()", "if a:\n  if b:\n    f()\n  g()"],
    ["if a:\n    f()\n    ▮", "\n\ndef g():", null],
  ],
  "it follows the file's tabs or spaces, but not inside a string": [
    ["if x {▮", "\n    go()\n}", "if x {\n\tgo()\n}", TABS],
    ["func a() {\n\tb()\n\t▮\n}", "    c(1,    2)", "func a() {\n\tb()\n\tc(1,    2)\n}", { extension: "go" }],
    ["if x {▮", "\n    s := `\n    a\n`\n}", "if x {\n\ts := `\n    a\n`\n}", TABS],
    ["if a:\n    b()\nif c:▮", "\n\td()", "if a:\n    b()\nif c:\n    d()"],
  ],
  "it ends with the block": [
    ["fn a() {\n    ▮\n}", "    go();\n}\n\nfn b() {", "fn a() {\n    go();\n}", { extension: "rs" }],
  ],
  "a limit drops the unfinished line": [
    ["def f():\n    ▮", "    open()\n    write(header)", "def f():\n    open()", limit(16)],
  ],
  "loops are cut": [
    ["def f():\n    ▮", "    log(a)\n".repeat(4), "def f():\n    log(a)"],
    ["origin = ▮", `[${"0, ".repeat(30)}0]`, null, limit(200)],
    ["# ▮", "-".repeat(60), `# ${"-".repeat(60)}`],
  ],
  "marker text in the file is text": [['END = "<|endoftext|>"\nprint(▮)', "END", 'END = "<|endoftext|>"\nprint(END)']],
  "a marker in the output ends it": [["return ▮", "n + 1<|im_end|>b.py", "return n + 1"]],
  "a fence ends code, and not Markdown": [
    ["import os\n▮", "n = 3\n```\nThis sets n.", "import os\nn = 3"],
    ["# Use\n▮", "```\nn = 3\n```", "# Use\n```\nn = 3\n```", { extension: "md" }],
  ],
  "half a character is never shown": [['s = "▮"', halfEmoji, 's = "ok"']],
  "columns count UTF-16 units": [
    ['f("🙂字", ▮)', "2)", 'f("🙂字", 2)'],
    ["# \ud83d\nx = ▮", "1", "# \ud83d\nx = 1"],
  ],
  "an untitled document works": [["for i in ▮", "range(3):", "for i in range(3):", { uri: "untitled:Untitled-1" }]],
  "what it opens it closes, by writing on": [
    ["const o = ▮", "{\n  a: 1,\n};\nnext();", "const o = {\n  a: 1,\n};", as("js")],
    ["f(▮)", "g(1,\n    2))\nnext()", "f(g(1,\n    2))"],
    ["if (x) {▮}", "\n  a();\n} else {\n  b();\n}\nc();", "if (x) {\n  a();\n} else {\n  b();\n}", as("js")],
    ["s = ▮", '"""a\nb"""\nc', 's = """a\nb"""'],
    ["x = 1; /▮", "* a\nb */\nc", "x = 1; /* a\nb */", as("c")],
    ["local f = ▮", "function()\n  go()\nend\nnext()", "local f = function()\n  go()\nend", as("lua")],
    ["\\beg▮", "in{itemize}\n\\item a\n\\end{itemize}\nb", "\\begin{itemize}\n\\item a\n\\end{itemize}", as("tex")],
    ["x = a▮;", " &&\n  b;\nc();", "x = a &&\n  b;", as("js")],
  ],
  "or by adding the closer": [
    ["raise Val▮", 'ueError("no such file")', 'raise ValueError("no")', limit(14)],
    ["f(▮)", "g(1, h[2", "f(g(1, h[2]))"],
    ["const o = ▮", "{", "const o = {}", as("js")],
    ["if (x) {▮}", "\n  a();\n} else {\n  b();", "if (x) {\n  a();\n} else {\n  b();\n}", as("js")],
    ["if (x) {▮}", "\n  a();\n  b(", "if (x) {\n  a();\n}", as("js")],
    ["<p>▮</p>", '<a href="/">Ho', '<p><a href="/">Ho</a></p>', as("html")],
    ["let a: ▮", "Map<string, Set<number", "let a: Map<string, Set<number>>", as("ts")],
    ["xs.each ▮", "do |x|\n  go x", "xs.each do |x|\n  go x\nend", as("rb")],
    ["a: ▮", "[1, {b: 2", "a: [1, {b: 2}]", as("yml")],
    ["See ▮", "[the docs](https://a.b", "See [the docs](https://a.b)", as("md")],
    ["f ▮", "(g [1", "f (g [1])", as("unknown")],
  ],
  "or by ending earlier": [
    ["raise Val▮", 'ueError("', "raise ValueError"],
    ["x = ▮", "f(a, b=", "x = f(a, b)"],
    ["for ▮", "(let i = 0; i", null, as("js")],
    ["f(▮)", "a  # why", "f(a)"],
    ["x = ▮, 2", "1  # one", "x = 1, 2"],
    ['s = "▮"', "a\\", 's = "a"'],
    ["x = 1▮", " + 2 +", "x = 1 + 2"],
    ['{\n  "a": 1,\n  ▮\n  "c": 3\n}', '  "b": 2,\n  "bb":', '{\n  "a": 1,\n  "b": 2,\n  "c": 3\n}', as("json")],
    ["a {\n  top: 0;\n  ▮\n}", "  left: 0;\n  color:", "a {\n  top: 0;\n  left: 0;\n}", as("css")],
  ],
  "an opener stays alone where the file has its closer": [
    [
      "function f() {\n  if ▮\n    a();\n  }\n}",
      "(x) {\n    b();\n  }",
      "function f() {\n  if (x) {\n    a();\n  }\n}",
      as("js"),
    ],
    [
      "{\n  if (x) {\n    a();\n  ▮\n    b();\n  }\n}",
      "  } else {\n    b();",
      "{\n  if (x) {\n    a();\n  } else {\n    b();\n  }\n}",
      as("js"),
    ],
    ["f(a▮", ").then(", "f(a).then", as("js")],
  ],
  "the user's own quotes keep their meaning": [
    ['print("▮")', '""', null],
    ["s = '▮'", "'''", null],
    ["x = `▮`;", "a ${b", "x = `a ${b}`;", as("js")],
    ['x = 1▮\n\ndef f():\n    """Doc."""', ' + y + """', 'x = 1 + y\n\ndef f():\n    """Doc."""'],
  ],
  "a closer on a later line counts": [
    ["run(\n  a,\n  ▮\n);", "  b);", "run(\n  a,\n  b\n);", as("js")],
    ["xs = [\n  1,\n  2▮\n]", ", 3]", "xs = [\n  1,\n  2, 3\n]"],
    ["<ul>\n  ▮\n</ul>", "  <li>a</li></ul>", "<ul>\n  <li>a</li>\n</ul>", as("html")],
    ['"""\nAbout ▮\n"""', 'it."""', '"""\nAbout it.\n"""'],
  ],
  "a quote is a string only where the language says so": [
    ["(require '▮)", "seq)", "(require 'seq)", as("el")],
    ["$f'(▮)$", "x)$", "$f'(x)$", as("tex")],
    ['<p>A 27" (▮)</p>', "wide)", '<p>A 27" (wide)</p>', as("html")],
    ["name: it's (▮)", "mine)", "name: it's (mine)", as("yml")],
    ["f x' (▮)", "g y')", "f x' (g y')", as("hs")],
    ["y = a' * (▮)", "b')", "y = a' * (b')", as("m")],
    ["x = <p>It's {▮}</p>;", "a}</p>;", "x = <p>It's {a}</p>;", as("jsx")],
  ],
  "tags and other pairs are closers too": [
    ["<a ▮></a>", 'href="/">Home</a>', '<a href="/">Home</a>', as("html")],
    ["<a ▮></a>", 'href="/">Home', '<a href="/">Home</a>', as("xml")],
    ["x = <b>▮</b>;", "bold</b>;", "x = <b>bold</b>;", as("tsx")],
    ["<p>{{ ▮ }}</p>", "name }}</p>", "<p>{{ name }}</p>", as("vue")],
    ["Let $▮$ be small.", "x$ be real.", "Let $x$ be small.", as("tex")],
    ["Let $▮$ be small.", "x$ be real.", "Let $x$ be small.", as("md")],
    ["So \\(▮\\)", "x\\)", "So \\(x\\)", as("tex")],
    ["Use `▮` or **not**", "npm` here", "Use `npm` or **not**", as("md")],
    ["/* ▮ */", "why */", "/* why */", as("c")],
  ],
  "a tab that is syntax stays, and levels are kept": [
    ["S = a \\\n    b\nall:\n\t▮", "\tcc a", "S = a \\\n    b\nall:\n\tcc a", as("mk")],
    ["S = a \\\n    b\nall:▮", "\n\tcc a", "S = a \\\n    b\nall:\n\tcc a", as("mk")],
    ["func a() {\n\tb()\n\t▮\n}", "  if c {\n    d()\n  }", "func a() {\n\tb()\n\tif c {\n\t\td()\n\t}\n}", as("go")],
    ["func a() {\n\tif c {▮\n\t}\n}", "\n    d()", "func a() {\n\tif c {\n\t\td()\n\t}\n}", as("go")],
  ],
  "a body may be level with its opener": [
    ["ports:▮", "\n- 80\n- 443\nname: a", "ports:\n- 80\n- 443", as("yml")],
    [
      "func f() {\n\tswitch x {▮}\n}",
      "\n\tcase 1:\n\t\ta()\n\t}\n\tb()",
      "func f() {\n\tswitch x {\n\tcase 1:\n\t\ta()\n\t}\n}",
      as("go"),
    ],
    ["<body>▮\n</body>", "\n<p>a</p>\n</body>", "<body>\n<p>a</p>\n</body>", as("html")],
    ["def f():▮", "\ndef g():", null],
  ],
  "so are angle brackets and bars": [
    ["useState<▮>();", "string>('');", "useState<string>();", as("ts")],
    ["impl<▮> Foo {\n}", "t: A<b>> Foo<T> {", "impl<t: A<b>> Foo {\n}", as("rs")],
    ["a.map(|▮|);", "x| x + 1);", "a.map(|x|);", as("rs")],
    ["a.each do |▮|\nend", "x|\n  puts x\nend", "a.each do |x|\nend", as("rb")],
    ["<▮>", 'div class="a">', '<div class="a"></div>', as("html")],
    ["a { b: url(▮); }", '"a.png");', 'a { b: url("a.png"); }', as("css")],
  ],
  "a repair makes nothing worse": [
    ["x = ▮count", "len(count) + 1", null],
    ["x = ▮f(a)", "list(f(a))", null],
    ["▮\nc()", "a()\ntry:\n    b()", "a()\nc()"],
    ["▮\n    b()\nexcept E:\n    pass", "try:\n    a()", "try:\n    a()\n    b()\nexcept E:\n    pass"],
    ['{\n  "b": ▮\n}', '2,\n  "c": 3', '{\n  "b": 2\n}', as("json")],
    ["▮", "if a; then\n  b\nfi", null, { ...limit(12), extension: "sh", isManual: true }],
    ["def f():\n    ▮", "    a()\n    if b:\n        call(it)", "def f():\n    a()", limit(16)],
  ],
  "a later comment's closer is not its own": [
    ["▮\na();\n/* b */", "/* note", "/* note */\na();\n/* b */", as("js")],
    ["/▮\na();\n/**\n * B.\n */", "**", null, as("js")],
    ["/*▮\na();\n/* b */", "*\n * A.\n */\nc();", "/**\n * A.\n */\na();\n/* b */", as("js")],
    ["a() ▮\nb() /* b */", "/* note", "a() /* note */\nb() /* b */", as("kt")],
    ["▮\n<p>a</p>\n<!-- b -->", "<!-- note", "<!-- note -->\n<p>a</p>\n<!-- b -->", as("html")],
    ["▮\nb\ncat <<END\nc\nEND", "cat <<END\na", "cat <<END\na\nEND\nb\ncat <<END\nc\nEND", as("sh")],
  ],
  "Python's statements stay level with their neighbours": [
    ["def f():\n    a()\n    ▮\n    return 1", "b()", null],
    ["def f():\n    a()\n    ▮\n    return 1", "        b()", null],
    ["def f():\n    a()\n    ▮", "  b()", null],
    ["def f():\n    a()\n    ▮", "b()", "def f():\n    a()\nb()"],
    ["def f():\n    ▮\n    return 1", "    a(); b()\n      c()", "def f():\n    a(); b()\n    return 1"],
    ["a()\n▮\n    c()", "if b:", "a()\nif b:\n    c()"],
    ["a()\n▮\n    c()", "b()", "a()\nb()\n    c()"],
  ],
  "what a grammar does not know is not cut": [
    ["<p>▮</p>", "Tom & Jerry > all</p>", "<p>Tom & Jerry > all</p>", as("html")],
    ["{% ▮ %}", "if a < b %}", "{% if a < b %}", as("html")],
    ["image: ▮", "{{ .a }}:{{ .b }}", "image: {{ .a }}:{{ .b }}", as("yml")],
    ["So ▮", "$x \\in [0, 1)$", "So $x \\in [0, 1)$", as("tex")],
  ],
  "words are not only English": [
    ["今天天气▮很好。", "真的很好。", "今天天气真的很好。", as("md")],
    ["สวัสดี▮ครับ", "นะ", "สวัสดีนะครับ", as("md")],
    ...["count", "数量", "счёт"].flatMap((name) => [
      [`x = ▮${name}`, `a + ${name} * 2`, `x = a + ${name}`],
      [`x = ▮${name}`, "total", null],
    ]),
  ],
};

describe.each(Object.entries(CASES))("%s", (_, cases) => {
  test.each(cases)("%j with %j", async (marked, raw, expected, options) => {
    expect((await suggest(marked, raw, options)).result).toBe(expected);
  });
});

test("a loop or a fence stops generation at once", async () => {
  for (const raw of ["a\n".repeat(99), `[${"0, ".repeat(99)}`, `a\n\`\`\`${"word ".repeat(99)}`]) {
    expect((await suggest("x = 1\n▮", raw, limit(300))).usage.tokensGenerated, raw).toBeLessThan(52);
  }
});

test("with the editor's list open, each selected item is a new question", async () => {
  const ask = suggester();
  const range = { start: { line: 0, character: 5 }, end: { line: 0, character: 7 } };
  const first = await ask("user.na▮", ".trim()", { selected: { range, text: "name" } });
  expect(first.items).toEqual([{ range, insertText: "name.trim()" }]);
  expect(first.fed).toContain("user.name");
  expect((await ask("user.na▮", "()", { selected: { range, text: "nap" } })).result).toBe("user.nap()");
});

describe("typing through a suggestion", () => {
  const rest = async (ask, marked, options) => {
    const { text, result, steps } = await ask(marked, "other", options);
    return steps === 0 ? { text, result } : "asked again";
  };

  test("needs no request, through Backspace and auto-closing", async () => {
    const ask = suggester();
    await ask("x = ▮", "max(a, b)");
    const result = "x = max(a, b)";
    expect(await rest(ask, "x = ma▮")).toEqual({ text: "x(a, b)", result });
    expect(await rest(ask, "x = m▮")).toEqual({ text: "ax(a, b)", result });
    expect(await rest(ask, "x = max(▮)")).toEqual({ text: "a, b", result });
    expect(await rest(ask, "x = max(c▮)")).toBe("asked again");
  });

  test("replaces an auto-closed bracket that the rest runs past", async () => {
    const ask = suggester();
    await ask("if ▮", "ready(job) and ok:");
    expect(await rest(ask, "if ready(▮)")).toMatchObject({ result: "if ready(job) and ok:" });
  });

  test.each([
    ["if a:\n    f()\n    ▮", "else:", "if a:\n    f()\n    el▮", "py"],
    ["def f(▮)", "a, b):", "def f(a, b▮)", "py"],
    ["<p>▮</p>", "<b>a</b> c", "<p><b>▮</b></p>", "html"],
  ])("from %j ends where Tab would have", async (marked, raw, typed, extension) => {
    const ask = suggester();
    const { result } = await ask(marked, raw, as(extension));
    expect(await rest(ask, typed, as(extension))).toMatchObject({ result });
  });

  test("keeps the rest of several lines after a partial accept", async () => {
    const ask = suggester();
    await ask("a\r\n▮", "let n = 0;\nnext();", as("js"));
    expect(await rest(ask, "a\r\nlet▮", as("js"))).toMatchObject({ text: " n = 0;\r\nnext();" });
    expect(await rest(ask, "a\r\nlet n = 0;\r\n▮", as("js"))).toMatchObject({ text: "next();" });
  });

  test.each([
    ["another character", 'p\na = "▮ + 1\nz'],
    ["a change above", "q\na = 4▮ + 1\nz"],
    ["a change below", "p\na = 4▮ + 1\ny"],
    ["a change after the cursor", "p\na = 4▮\nz"],
    ["deleting what it followed", "p\na▮ + 1\nz"],
  ])("ends with %s", async (_, marked) => {
    const ask = suggester();
    await ask("p\na = ▮ + 1\nz", "42");
    expect(await rest(ask, "p\na = 4▮ + 1\nz")).toMatchObject({ text: "2" });
    expect(await rest(ask, marked)).toBe("asked again");
  });
});

describe("when not to ask", () => {
  const codes = async (marked, options = {}) =>
    Promise.all([false, true].map(async (isManual) => (await suggest(marked, "x", { ...options, isManual })).declined));

  test.each([
    ["inside a word", "cou▮nter", {}],
    ["inside a word of another script", "счёт▮чик", {}],
    ["in an empty file", "▮", {}],
    ["in manual mode", "x = ▮", { "completion.trigger": "manual" }],
    ["in a comment", "x = 1  # so ▮\ny = 2", { "completion.inComments": false }],
    ["in a string", 'x = """\nso ▮\n"""', { "completion.inStrings": false }],
    ["in an unfinished string", 'x = "so ▮', { "completion.inStrings": false }],
  ])("%s, unless the user asks", async (_, marked, settings) => {
    expect(await codes(marked, { settings })).toEqual(["quiet", undefined]);
  });

  test.each([
    ["completion is off", "disabled", { settings: { "completion.enabled": false } }],
    ["its language is off", "disabled", { settings: { "completion.disabledLanguages": ["python"] } }],
    ["its file is off", "disabled", { settings: { "completion.disabledFiles": ["project/"] } }],
    ["it is secret", "secret-file", { exclusion: { kind: "secret", because: "it holds a private key" } }],
    ["it is ignored", "ignored-file", { exclusion: { kind: "git-ignored", because: ".gitignore excludes it" } }],
  ])("not even then if %s", async (_, code, options) => {
    expect(await codes("TOKEN=canary123▮", options)).toEqual([code, code]);
  });

  test("silence in comments and strings leaves code alone", async () => {
    const settings = { "completion.inComments": false, "completion.inStrings": false };
    for (const marked of ['x = "#" + ▮', '# "\nx = ▮', 'x = "a"▮'])
      expect(await codes(marked, { settings }), marked).toEqual([undefined, undefined]);
  });

  test("an empty file's prompt has its name", async () => {
    const settings = { "completion.layout": "plain" };
    expect((await suggest("▮", "x", { isManual: true, settings })).fed).toContain("main.py");
  });

  test("a huge line gets no request, and is left out of the prompts around it", async () => {
    expect((await suggest(`${"a=1;".repeat(5e5)}a=b(▮);`)).declined).toBe("too-large");
    const { fed } = await suggest(`up\n${"m;".repeat(1500)}\nx = ▮\n${"m;".repeat(1500)}\ndown`, "1");
    expect(fed).toMatch(/up\n\n.*\n\ndown/s);
    expect(fed).not.toContain("m;");
  });
});

test("a notebook's other cells are prefix and suffix, and the range is the cell's own", async () => {
  const [above, below] = ["import math", "print(r)"].map((text) => [
    Document.create("file:///a.ipynb", "python", text),
  ]);
  const { fed, result } = await suggest("r = ▮", "math.sqrt(2)", { cells: { above, below } });
  expect(fed).toContain("<|fim_prefix|>import math\n\n<|fim_suffix|>\n\nprint(r)<|fim_middle|>r =");
  expect(result).toBe("r = math.sqrt(2)");
});
