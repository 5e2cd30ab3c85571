// A model's output is untrusted. Its HTML is never parsed, what we render is sanitised, and the page's policy blocks the rest.
import DOMPurify from "dompurify";
import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { JSX } from "preact";
import { memo } from "preact/compat";
import type { CodeAction } from "../service/protocol/panel";
import { send } from "./host";

const WEB_ADDRESS = /^https?:\/\//i;
/** Highlighting is repeated for each token that arrives. */
const HIGHLIGHTED_CHARACTERS_MAX = 20_000;
const ACTIONS: Record<CodeAction, { icon: string; label: string }> = {
  apply: { icon: "git-pull-request-go-to-changes", label: "Apply" },
  insert: { icon: "insert", label: "Insert at Cursor" },
  copy: { icon: "copy", label: "Copy" },
};
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br button code div em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul".split(
      " ",
    ),
  ALLOWED_ATTR: ["class", "href", "title", "start", "tabindex", "aria-label"],
};

const parser = new MarkdownIt({ html: false }).disable("image");
parser.validateLink = (address) => WEB_ADDRESS.test(address);
parser.renderer.rules.link_open = (tokens, index, options, _env, renderer) => {
  // Where it really leads, whatever it says.
  tokens[index]?.attrSet("title", String(tokens[index].attrGet("href")));
  return renderer.renderToken(tokens, index, options);
};
parser.renderer.rules.fence = parser.renderer.rules.code_block = (tokens, index, _options, env) => {
  const { content = "", info = "" } = tokens[index] ?? {};
  const isCutOff = tokens[index] === env?.cutOff;
  const [language = ""] = info.trim().split(/[\s:]/);
  const { escapeHtml } = parser.utils;
  const isHighlighted = highlighter.getLanguage(language) && content.length <= HIGHLIGHTED_CHARACTERS_MAX;
  const code = isHighlighted ? highlighter.highlight(content, { language }).value : escapeHtml(content);
  // Half a block would delete the other half of what it replaces.
  const actions = isCutOff ? { copy: ACTIONS.copy } : ACTIONS;
  const buttons = Object.entries(actions).map(
    ([action, { icon, label }]) =>
      `<button class="icon codicon codicon-${icon}" data-action="${action}" title="${label}" aria-label="${label}"></button>`,
  );
  const caption = [language, isCutOff && "unfinished"].filter(Boolean).join(" · ");
  const bar = `<div class="row"><span class="note grows">${escapeHtml(caption)}</span>${buttons.join("")}</div>`;
  return `<div class="code">${bar}<pre tabindex="0"><code>${code}</code></pre></div>`;
};

type Token = ReturnType<typeof parser.parse>[number];

interface BlockProps {
  source: string;
  tokens: Token[];
  /** The code in it that the answer broke off in. */
  cutOff?: Token;
}

/** Drawn a top-level block at a time, so that while an answer grows only its last block is drawn again. */
export function Markdown({ text, isComplete }: { text: string; isComplete: boolean }): JSX.Element {
  const lines = text.split(/\r\n?|\n/);
  const blocks: BlockProps[] = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.map) blocks.push({ source: lines.slice(...token.map).join("\n"), tokens: [] });
    blocks.at(-1)?.tokens.push(token);
  }
  const last = blocks.at(-1);
  if (last && !isComplete) last.cutOff = openCodeAtEnd(last.tokens);
  return (
    <div class="markdown" onClick={onClick}>
      {blocks.map((block, index) => (
        <Block key={index} {...block} />
      ))}
    </div>
  );
}

const Block = memo(
  (block: BlockProps): JSX.Element => {
    const html = DOMPurify.sanitize(
      parser.renderer.render(block.tokens, parser.options, { cutOff: block.cutOff }),
      ALLOWED,
    );
    return <div dir="auto" dangerouslySetInnerHTML={{ __html: html }} />;
  },
  (before, after) => before.source === after.source && !before.cutOff === !after.cutOff,
);

function openCodeAtEnd(tokens: Token[]): Token | undefined {
  const last = tokens.findLast(({ nesting }) => nesting === 0);
  if (last?.type === "code_block") return last;
  if (last?.type !== "fence" || !last.map) return undefined;
  const [firstLine, endLine] = last.map;
  const codeLines = last.content.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
  const hasBothFences = endLine - firstLine === codeLines + 2;
  return hasBothFences ? undefined : last;
}

function onClick({ target }: MouseEvent): void {
  if (!(target instanceof HTMLButtonElement)) return;
  const code = target.closest(".code")?.querySelector("pre")?.textContent ?? "";
  send({ type: "code", action: target.dataset.action as CodeAction, code });
}
