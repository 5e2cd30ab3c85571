// The blocks of code in an answer, and the file that each is for.
import type MarkdownIt from "markdown-it";
import type { CodeBlock } from "../service/protocol/panel";
import { fileReferenceIn, pathAloneIn, pathIntroducedBy } from "./file-names";

export type Token = ReturnType<InstanceType<typeof MarkdownIt>["parse"]>[number];

export interface FoundBlock extends Omit<CodeBlock, "code"> {
  /** More than one if comments in the block divide it between several files. */
  parts: CodeBlock[];
  /** The answer broke off in it. */
  isCutOff: boolean;
  /** It is for a terminal, and not for a file. */
  isCommand: boolean;
}

const SHELLS = /^(?:bash|sh|shell|zsh|fish|console|terminal|shell-session|powershell|pwsh|ps1?|cmd|bat)$/i;
const COMMENT_LINE = /^\s*(?:#|\/\/|--|\/\*|<!--|;+)\s*(.*?)\s*(?:\*\/|-->)?\s*\n/;
const FENCE = /^(\s*)(`{3,})(.*)$/;

export function blocksAmong(tokens: readonly Token[], isComplete: boolean): Map<Token, FoundBlock> {
  const blocks = new Map<Token, FoundBlock>();
  const last = tokens.findLast(({ nesting }) => nesting === 0);
  // A path in a heading or on a line of its own holds until the next block or heading.
  let headingPath: string | undefined;
  // The path for a block that comes right now: one in the sentence above it, or else `headingPath`.
  let nextPath: string | undefined;
  for (const [index, token] of tokens.entries()) {
    if (token.type === "heading_open") headingPath = undefined;
    if (token.type === "inline") {
      const lines = token.content.split("\n");
      const inHeading = tokens[index - 1]?.type === "heading_open" ? pathIntroducedBy(token.content) : undefined;
      headingPath = lines.map(pathAloneIn).findLast(Boolean) ?? inHeading ?? headingPath;
      nextPath = pathIntroducedBy(lines.at(-1) ?? "") ?? headingPath;
    }
    if (token.type !== "fence" && token.type !== "code_block") continue;
    const [language = "", ...rest] = token.info.trim().split(/[\s:]+/);
    const inFence = [...(/[./]/.test(language) ? [language] : []), ...rest].flatMap(
      (word) => fileReferenceIn(word.replace(/^\w+=|["']/g, ""))?.path ?? [],
    )[0];
    const sections = sectionsOf(token.content);
    const inComment = sections[0]?.path;
    const inDiff = /^\+\+\+ (?:b\/)?(\S+)/m.exec(/^(?:diff|patch)?$/.test(language) ? token.content : "")?.[1];
    const isShell = SHELLS.test(language);
    // "Run it in `cli.py`'s folder" does not make a command part of that file.
    const fromText = isShell && !/\.(?:sh|bash|zsh|ps1|bat)$|rc$|file$/.test(nextPath ?? "") ? undefined : nextPath;
    const path = inFence ?? inDiff ?? inComment ?? fromText;
    // A fence may give a path in place of a language.
    const blockLanguage = language === inFence ? "" : language;
    blocks.set(token, {
      language: blockLanguage,
      path,
      parts: sections.map((section, at) => ({
        ...section,
        language: blockLanguage,
        path: at === 0 ? path : section.path,
      })),
      isCutOff: !isComplete && token === last && !isClosed(token),
      isCommand: isShell && path === undefined && !/^#!|^<{5}/.test(token.content),
    });
    // Several changes to a file may follow one path.
    headingPath = nextPath = /^<{5}/m.test(token.content) ? path : undefined;
  }
  return blocks;
}

/** Splits a block at the comments that name a file, and leaves those comments out. */
function sectionsOf(content: string): Omit<CodeBlock, "language">[] {
  const sections: Omit<CodeBlock, "language">[] = [];
  for (const line of content.split(/(?<=\n)/)) {
    const last = sections.at(-1);
    const path =
      !last || (last.path && /^\S/.test(line))
        ? pathAloneIn(COMMENT_LINE.exec(line.slice(0, 300))?.[1] ?? "")
        : undefined;
    if (last && !path) last.code += line;
    else sections.push({ path, code: path ? "" : line });
  }
  return sections;
}

function isClosed({ type, map, content }: Token): boolean {
  const codeLines = content.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
  return type === "fence" && map !== null && map[1] - map[0] === codeLines + 2;
}

/** Models put Markdown that has fences in a fence of the same length. This lengthens the outer one, as they meant it. */
export function withNestedFences(text: string): string {
  const lines = text.split(/\r\n?|\n/);
  let outer: { at: number; ticks: string; mayNest: boolean; depth: number; isLengthened: boolean } | undefined;
  let isInChange = false;
  const lengthened = (line: string = ""): string => line.replace("```", "`".repeat(9));
  for (const [at, line] of lines.entries()) {
    if (/^\s*(?:<{5,9}|>{5,9}) ?[A-Z]+$/.test(line)) isInChange = outer !== undefined && line.includes("<");
    const [, , ticks, info = ""] = FENCE.exec(line) ?? [];
    if (!ticks || info.includes("`")) continue;
    if (!outer) {
      outer = { at, ticks, mayNest: /^(?:markdown|mdx?)\b/.test(info), depth: 0, isLengthened: false };
    } else if (ticks.length < outer.ticks.length) {
      continue;
    } else if (isInChange || outer.depth > 0 || info.trim() !== "") {
      if (!isInChange && !outer.mayNest) continue;
      if (!isInChange) outer.depth += info.trim() === "" ? -1 : 1;
      if (!outer.isLengthened) lines[outer.at] = lengthened(lines[outer.at]);
      outer.isLengthened = true;
    } else {
      if (outer.isLengthened) lines[at] = lengthened(line);
      outer = undefined;
    }
  }
  return lines.join("\n");
}
