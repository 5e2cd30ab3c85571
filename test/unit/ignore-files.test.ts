import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { URI } from "vscode-uri";
import { seeded } from "../../scripts/lib/random";
import { IgnoreFiles } from "../../service/privacy/ignore-files";
import { cleanUser } from "../support/clean-user";
import { gitIn, writeAll } from "../support/git";

let home;
let project;
let git;
beforeEach(() => {
  home = cleanUser().folder;
  for (const [name, value] of Object.entries({ HOME: home, USERPROFILE: home, XDG_CONFIG_HOME: "" }))
    vi.stubEnv(name, value);
  git = gitIn((project = join(home, "project")));
  git("init");
  return vi.unstubAllEnvs;
});

const exclusionOf = (path, workspace = ".") =>
  new IgnoreFiles().matchOf(URI.file(join(project, path)), workspace ? URI.file(join(project, workspace)) : undefined);

test("whatever the rules and wherever the workspace, a file is ignored exactly if git says so", async () => {
  const random = seeded(1);
  const folders = ["", "a/", "b/", "a/b/", "a/b/a/", "B/"];
  const files = folders.flatMap((folder) => ["x.py", "y.log", "X.LOG"].map((name) => folder + name));
  const patterns = [
    "*.log",
    "x.py",
    "/x.py",
    "a/",
    "b",
    "a/b/",
    "a/**",
    "**/b/*",
    "*",
    "*/",
    "b/x.py",
    "/a/*",
    "[xy].*",
  ];
  const ruleFiles = [".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", "../.config/git/ignore"];
  writeAll(project, Object.fromEntries(files.map((file) => [file, ""])));
  const counts = { true: 0, false: 0 };
  for (let round = 0; round < 40; round++) {
    const rule = () => `${random.chance(0.4) ? "!" : ""}${random.pick(patterns)}`;
    const rules = Object.fromEntries(
      ruleFiles.map((file) => [file, Array.from({ length: random.int(0, 2) }, rule).join("\n")]),
    );
    writeAll(project, rules);
    const seen = git("ls-files", "--others", "--exclude-standard").split("\n");
    for (const file of files) {
      const workspace = random.pick([
        null,
        ...folders.filter((folder) => file.startsWith(folder)).map((each) => each || "."),
      ]);
      const isIgnored = (await exclusionOf(file, workspace)) !== undefined;
      expect(isIgnored, JSON.stringify({ file, workspace, rules })).toBe(!seen.includes(file));
      counts[isIgnored]++;
    }
  }
  expect(Math.min(counts.true, counts.false)).toBeGreaterThan(100);
});

test("core.excludesFile counts as soon as it is set, through an include, and where git is not installed", async () => {
  writeAll(home, {
    "my ignores": "mine.py",
    "work.ignore": "work.py",
    "work.config": "[core]\nexcludesFile = ~/work.ignore",
  });
  expect(await exclusionOf("mine.py")).toBeUndefined();
  git("config", "--global", "core.excludesFile", "~/my ignores");
  expect(await exclusionOf("mine.py")).toEqual({ by: URI.file(join(home, "my ignores")).path, isOwn: false });
  git("config", "--global", "includeIf.gitdir:project/.path", "work.config");
  expect([await exclusionOf("mine.py"), await exclusionOf("work.py")].map(Boolean)).toEqual([false, true]);

  git("config", "--global", "user.name", "B");
  vi.stubEnv("PATH", "");
  expect(await exclusionOf("mine.py")).toBeDefined();
});

test("a linked working tree has its repository's excludes, and a repository inside another has its own rules", async () => {
  git("commit", "--allow-empty", "-m", "First");
  git("worktree", "add", "../linked");
  writeAll(project, { ".git/info/exclude": "notes.py", ".gitignore": "vendor/\n*.gen.py" });
  for (const inner of ["vendor/lib", "module"]) gitIn(join(project, inner))("init");
  expect(await exclusionOf("../linked/notes.py", "../linked")).toBeDefined();
  expect(await exclusionOf("module/a.gen.py")).toBeUndefined();
  expect(await exclusionOf("vendor/lib/a.py")).toBeDefined();
  expect(await exclusionOf("vendor/lib/a.py", "vendor/lib")).toBeUndefined();
});

test("nothing of git's overrules a .pilotlightignore, even one above the repository, and a ! there overrules git", async () => {
  writeAll(project, {
    "../.pilotlightignore": "*.nda.py",
    ".pilotlightignore": "src/private.py\n!build/keep.py\n!out/",
    ".gitignore": "!src/private.py\nbuild/\nout/\n*.log",
    "src/.gitignore": "!private.py\n!*.nda.py",
  });
  const paths = ["src/private.py", "src/a.nda.py", "build/keep.py", "build/a.py", "out/a.py", "out/a.log"];
  const verdicts = await Promise.all(paths.map(async (path) => (await exclusionOf(path))?.isOwn));
  expect(verdicts).toEqual([true, true, undefined, false, undefined, false]);
});

test("outside a repository a .gitignore counts too, but not the one in the home folder", async () => {
  rmSync(join(project, ".git"), { recursive: true });
  writeAll(project, { "../.gitignore": "*", ".gitignore": "b.py" });
  expect([await exclusionOf("a.py", null), await exclusionOf("b.py", null)].map(Boolean)).toEqual([false, true]);
});

test("git is asked again after it has failed to answer", async () => {
  // Only git itself follows an include.
  writeAll(project, {
    "../.gitconfig": "[include]\n\tpath = ~/more\n",
    "../more": "[core]\n\texcludesfile = ~/.all\n",
    "../.all": "b.py",
  });
  const { PATH } = process.env;
  vi.stubEnv("PATH", "");
  expect(await exclusionOf("b.py")).toBeUndefined();
  vi.stubEnv("PATH", PATH);
  vi.setSystemTime(Date.now() + 11_000);
  onTestFinished(vi.useRealTimers);
  expect(await exclusionOf("b.py")).toBeDefined();
});

test("on another machine the client reads the same files", async () => {
  writeAll(project, {
    ".git/info/exclude": "a.py",
    "../.gitconfig": '[core]\r\n\texcludesfile = "~/.all"\r\n',
    "../.all": "b.py",
  });
  const read = async ({ path }) =>
    path.startsWith("/home/me/") ? readFileSync(path.replace("/home/me", home), "utf8") : undefined;
  const files = new IgnoreFiles({ isAvailable: () => true, read });
  const remote = (path) => URI.parse(`vscode-remote://box/home/me/project/src/${path}`);
  const verdicts = await Promise.all(["a.py", "b.py", "c.py"].map((path) => files.matchOf(remote(path), remote(""))));
  expect(verdicts.map(Boolean)).toEqual([true, true, false]);
});

test.each([
  [
    "Linux",
    "/workspaces/shop",
    {
      "/proc/self/status": "Name:\tnode\nUid:\t1000\t1000\t1000\t1000\n",
      "/etc/passwd": "root:x:0:1000::/root:/bin/sh\nme:x:1000:1000:Me:/srv/me:/bin/sh\n",
      "/srv/me/.config/git/ignore": "a.py",
      "/root/.config/git/ignore": "b.py",
    },
  ],
  [
    "Windows",
    "/d:/shop",
    {
      "/c:/Users/Public/.config/git/ignore": "b.py",
      "/c:/Users/me/.vscode-server/data": "",
      "/c:/Users/me/.config/git/ignore": "a.py",
    },
  ],
])("on a remote %s machine the user's global rules hold outside their home too", async (_, folder, disk) => {
  const read = async ({ path }) => disk[path];
  const list = async ({ path }) => {
    const inside = Object.keys(disk).filter((file) => file.startsWith(`${path}/`));
    const entries = inside.map((file) => ({ name: file.slice(path.length + 1).split("/")[0], isFolder: true }));
    return entries.length > 0 ? entries : undefined;
  };
  const files = new IgnoreFiles({ isAvailable: () => true, read, list });
  const remote = (path) => URI.parse(`vscode-remote://box${folder}/${path}`);
  const verdicts = await Promise.all(["a.py", "b.py"].map((path) => files.matchOf(remote(path), remote(""))));
  expect(verdicts.map(Boolean)).toEqual([true, false]);
});
