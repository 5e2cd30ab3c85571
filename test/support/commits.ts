// Real changes, and the ways in which a model would show them. Lezer finds the definitions, since the product does not use it.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { diffArrays } from "diff";
import { PARSERS } from "../../scripts/lib/second-opinion";

const RECORDED = join(__dirname, "..", "fixtures", "commits.json.gz");
const FILES_MAX = 120;
const FILE_CHARACTERS_MAX = 15_000;

/** Each changed file of a repository's latest commits, before and after. */
export function changedFilesIn(repository, paths = []) {
  const git = (...args) => execFileSync("git", ["-C", repository, ...args], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const log = git("log", "-500", "--no-merges", "--diff-filter=M", "--raw", "--no-abbrev", "--format=", "--", ...paths);
  const files = [];
  for (const [, old, fresh, path] of log.matchAll(/^:\d+ \d+ (\w+) (\w+) M\t(.*\.(?:ts|js|py|go))$/gm)) {
    const [before, after] = [old, fresh].map((blob) => git("cat-file", "blob", blob));
    if (before.length <= FILE_CHARACTERS_MAX && files.push({ path, before, after }) === FILES_MAX) break;
  }
  return files;
}

export const recordCommits = () =>
  writeFileSync(RECORDED, gzipSync(JSON.stringify(changedFilesIn(".", ["service", "extension"]))));
export const recordedCommits = () => JSON.parse(gunzipSync(readFileSync(RECORDED)).toString());

/**
 * One change for each definition that the commit edited or added, as if it had touched no other. One that it deleted
 * stays, since no block could show that.
 */
export function changesIn({ path, before, after }) {
  const extension = extname(path).slice(1);
  const [old, fresh] = [before, after].map((text) => text.split("\n"));
  const [were, are] = [before, after].map((text) => definitionsIn(text, extension));
  const only = (definitions, { name }) => {
    const [found, another] = definitions.filter((each) => each.name === name);
    return another ? undefined : found;
  };
  return are.flatMap((definition, index) => {
    const { from, to, scope, hasMembers } = definition;
    const isNew = !were.some(({ name }) => name === definition.name);
    const previous = are.slice(0, index).findLast((each) => each.scope === scope && only(were, each));
    const end = previous && only(were, previous).to;
    const place = isNew ? { from: end, to: end } : only(were, definition);
    if (place?.from === undefined || !only(are, definition) || (hasMembers && !isNew)) return [];

    const lines = fresh.slice(from, to);
    const gap = isNew && fresh[from - 1].trim() === "" ? [""] : [];
    const hunks = hunksOf(old.slice(place.from, place.to), [...gap, ...lines], place.from);
    return hunks.length > 0
      ? { path, extension, old, hunks, lines, isNew, header: (isNew ? only(were, previous) : place).header }
      : [];
  });
}

export function withHunks(lines, hunks, start = 0) {
  return hunks.reduceRight(
    (all, { oldAt, removed, added }) => all.toSpliced(oldAt - start, removed.length, ...added),
    lines,
  );
}

const PLACEHOLDERS = ["... existing code ...", "...", "rest of the function", "unchanged", "(the rest stays the same)"];
const indentOf = (line) => /^\s*/.exec(line)[0];
const dedented = (lines) => {
  const depth = Math.min(...lines.filter((line) => line.trim()).map((line) => indentOf(line).length));
  return lines.map((line) => line.slice(depth));
};
const commentIn = ({ extension }, random) => `${extension === "py" ? "#" : "//"} ${random.pick(PLACEHOLDERS)}`;

/** Each gives a block, and the hunks that it means. Undefined where the change cannot be shown so. */
export const WAYS = {
  "whole definitions": (change, random) => ({ lines: random.chance(0.5) ? dedented(change.lines) : change.lines }),

  placeholders(change, random) {
    const { lines, hunks, header, extension, isNew } = change;
    const comment = commentIn(change, random);
    if (header && random.chance(0.5)) {
      const gap = indentOf(lines[0]) + comment;
      return { lines: [header, gap, "", ...lines, "", gap, ...(extension === "py" ? [] : ["}"])] };
    }
    const first = lines.findIndex((line) => !/^\s*(?:\/[/*]|\*|#|@)/.test(line));
    const isShown = (index) =>
      index <= first ||
      (index === lines.length - 1 && extension !== "py") ||
      isNew ||
      hunks.some(({ freshAt, added }) => index >= freshAt - 2 && index < freshAt + added.length + 2);
    if (lines.every((_, index) => isShown(index))) return { lines: [comment, "", ...lines, "", comment] };
    const depth = (index) => indentOf(lines.slice(index).find((line) => line.trim()) ?? "");
    return {
      lines: lines.flatMap((line, index) => (isShown(index) ? line : isShown(index - 1) ? depth(index) + comment : [])),
    };
  },

  fragments({ old, hunks }, random) {
    const hunk = random.pick(hunks);
    const [above, below] = [random.int(1, 3), random.int(1, 3)];
    const end = hunk.oldAt + hunk.removed.length;
    const lines = [
      ...old.slice(Math.max(0, hunk.oldAt - above), hunk.oldAt),
      ...hunk.added,
      ...old.slice(end, end + below),
    ];
    return { lines: random.chance(0.5) ? dedented(lines) : lines, hunks: [hunk] };
  },

  "old and new text"({ old, hunks }, random) {
    const hunk = random.pick(hunks);
    const [from, to] = [Math.max(0, hunk.oldAt - 2), hunk.oldAt + hunk.removed.length + 2];
    const lines = old.slice(from, to);
    return {
      lines: ["<<<<<<< OLD", ...lines, "=======", ...withHunks(lines, [hunk], from), ">>>>>>> NEW"],
      hunks: [hunk],
    };
  },
};

function hunksOf(old, fresh, start) {
  const hunks = [];
  let [oldAt, freshAt, open] = [start, 0, undefined];
  for (const { added, removed, value } of diffArrays(old, fresh)) {
    if (added || removed) {
      if (!open) hunks.push((open = { oldAt, freshAt, removed: [], added: [] }));
      open[added ? "added" : "removed"] = value;
    } else open = undefined;
    if (!added) oldAt += value.length;
    if (!removed) freshAt += value.length;
  }
  return hunks;
}

const NAME = /^(?:(?:Variable|Property|PrivateProperty|Type)Definition|VariableName|DefName|FieldName)$/;

/** Top-level definitions, each followed by its members if it is a class. They include the comments above them. */
function definitionsIn(text, extension) {
  const lines = text.split("\n");
  const lineAt = (offset) => text.slice(0, offset).split("\n").length - 1;
  const nameOf = (node) => {
    const own = text.slice(node.from, node.to);
    if (node.name.startsWith("Import")) return /from\s+\S+/.exec(own)?.[0] ?? own.replace(/\([^]*/, "");
    if (node.name === "MethodDecl") return /(\w+\) \w+)/.exec(own)?.[1];
    for (let child = node.firstChild; child; child = child.nextSibling) {
      const name = NAME.test(child.name)
        ? text.slice(child.from, child.to)
        : /Decl|Definition$|Spec$/.test(child.name) && nameOf(child);
      if (name) return name;
    }
  };
  const within = (parent, scope = "", header) => {
    const found = [];
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      const name = /Decl|Definition$|^(?:Import|Assign|Decorated)Statement$/.test(node.name) && nameOf(node);
      if (!name) continue;
      let from = lineAt(node.from);
      while (/^\s*(?:\/[/*]|\*|#)/.test(lines[from - 1] ?? "")) from--;
      const code = text.slice(node.from, node.to).replace(/(?:\n\s*#.*)*\s*$/, "");
      const type = [node, node.lastChild].find((each) => /^Class(?:Declaration|Definition)$/.test(each?.name));
      const hasMembers = type !== undefined && !header;
      found.push({ name: scope + name, scope, from, to: lineAt(node.from + code.length) + 1, header, hasMembers });
      if (hasMembers)
        found.push(
          ...within(
            type.lastChild,
            `${name}.`,
            lines.slice(lineAt(type.from), lineAt(type.lastChild.from) + 1).join("\n"),
          ),
        );
    }
    return found;
  };
  return within(PARSERS[extension].parse(text).topNode);
}
