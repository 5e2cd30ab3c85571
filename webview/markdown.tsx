// A model's output is untrusted. Its HTML is never parsed, what we render is sanitised, and the page's policy blocks the rest.
import DOMPurify from "dompurify";
import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { JSX } from "preact";
import { memo } from "preact/compat";
import type { CodeAction } from "../service/protocol/panel";
import { blocksAmong, type FoundBlock, type Token, withNestedFences } from "./blocks";
import { fileReferenceIn } from "./file-names";
import { send } from "./host";

const WEB_ADDRESS = /^https?:\/\//i;
/** Longer blocks stay plain, since highlighting is redone for each token that arrives. */
const HIGHLIGHTED_CHARACTERS_MAX = 20_000;
const ACTIONS: Record<CodeAction | "copy", { icon: string; label: string }> = {
  apply: { icon: "git-pull-request-go-to-changes", label: "Apply" },
  insert: { icon: "insert", label: "Insert at Cursor" },
  terminal: { icon: "terminal", label: "Put in Terminal" },
  copy: { icon: "copy", label: "Copy" },
};
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br button code div em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul".split(
      " ",
    ),
  ALLOWED_ATTR: ["class", "href", "title", "start", "tabindex", "role", "aria-label"],
};

const parser = new MarkdownIt({ html: false }).disable("image");
const { escapeHtml } = parser.utils;
parser.validateLink = (address) => WEB_ADDRESS.test(address) || fileReferenceIn(address) !== undefined;
parser.renderer.rules.link_open = (tokens, index) => {
  const address = String(tokens[index]?.attrGet("href"));
  // The title says where it really leads, whatever the text says.
  if (WEB_ADDRESS.test(address)) return `<a href="${escapeHtml(address)}" title="${escapeHtml(address)}">`;
  return fileLink(parser.normalizeLinkText(address));
};
parser.renderer.rules.code_inline = (tokens, index) => {
  const { content = "" } = tokens[index] ?? {};
  const code = `<code>${escapeHtml(content)}</code>`;
  return fileReferenceIn(content) && tokens[index - 1]?.type !== "link_open" ? `${fileLink(content)}${code}</a>` : code;
};
parser.renderer.rules.fence = parser.renderer.rules.code_block = (tokens, index, _options, env) => {
  const { content = "" } = tokens[index] ?? {};
  const blocks = env?.blocks as BlockProps["blocks"];
  const { language = "", path, isCutOff, isCommand } = (tokens[index] && blocks.get(tokens[index])) ?? {};
  const isHighlighted = highlighter.getLanguage(language) && content.length <= HIGHLIGHTED_CHARACTERS_MAX;
  const code = isHighlighted ? highlighter.highlight(content, { language }).value : escapeHtml(content);
  // Half a block would delete the other half of what it replaces.
  const actions = isCutOff ? [] : [...(isCommand ? ["terminal" as const] : []), "apply" as const, "insert" as const];
  const buttons = [...actions, "copy" as const].map((action) => {
    const { icon, label } = ACTIONS[action];
    return `<button class="icon codicon codicon-${icon}" data-action="${action}" title="${label}" aria-label="${label}"></button>`;
  });
  const caption = [path ?? language, isCutOff && "unfinished"].filter(Boolean).join(" · ");
  const bar = `<div class="row"><span class="note grows">${escapeHtml(caption)}</span>${buttons.join("")}</div>`;
  return `<div class="code">${bar}<pre tabindex="0"><code>${code}</code></pre></div>`;
};

function fileLink(reference: string): string {
  return `<a role="link" tabindex="0" data-file="${escapeHtml(reference)}" title="Open ${escapeHtml(reference)}">`;
}

interface BlockProps {
  source: string;
  tokens: Token[];
  blocks: Map<Token, FoundBlock>;
  hasCutOff?: boolean;
}

interface Props {
  text: string;
  /** Its index in the conversation. */
  message: number;
  isComplete: boolean;
}

/** Drawn a top-level block at a time, so that while an answer grows only its last block is drawn again. */
export function Markdown({ text, message, isComplete }: Props): JSX.Element {
  const source = withNestedFences(text);
  const lines = source.split("\n");
  const tokens = parser.parse(source, {});
  const blocks = blocksAmong(tokens, isComplete);
  const parts: BlockProps[] = [];
  for (const token of tokens) {
    if (token.level === 0 && token.map)
      parts.push({ source: lines.slice(...token.map).join("\n"), tokens: [], blocks });
    const part = parts.at(-1);
    part?.tokens.push(token);
    if (part && blocks.get(token)?.isCutOff) part.hasCutOff = true;
  }
  const found = [...blocks.values()];
  // A block that names no file is as likely to be an example as a change.
  const changes = found
    .flatMap(({ parts }) => parts)
    .filter(({ path, code }) => path !== undefined || /^<{5}/m.test(code));

  const activate = (event: Event): void => {
    const target = event.target as HTMLElement;
    const reference = fileReferenceIn(target.closest<HTMLElement>("[data-file]")?.dataset.file ?? "");
    if (reference) return send({ type: "openFile", message, ...reference });
    const action = target.dataset.action as CodeAction | "copy" | undefined;
    const [all, own] = [(event.currentTarget as HTMLElement).querySelectorAll(".code"), target.closest(".code")];
    const index = own ? [...all].indexOf(own) : -1;
    if (action === "copy") send({ type: "copy", text: [...blocks.keys()][index]?.content ?? "" });
    else if (action) send({ type: "code", action, message, blocks: found[index]?.parts ?? [] });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && (event.target as HTMLElement).dataset.file) activate(event);
  };
  return (
    <>
      <div class="markdown" onClick={activate} onKeyDown={onKeyDown}>
        {parts.map((part, index) => (
          <Block key={index} {...part} />
        ))}
      </div>
      {isComplete && found.length > 1 && changes.length > 1 && (
        <button
          class="primary whole-answer"
          onClick={() => send({ type: "code", action: "apply", message, blocks: changes })}
        >
          Apply All
        </button>
      )}
    </>
  );
}

const Block = memo(
  ({ tokens, blocks }: BlockProps): JSX.Element => {
    const html = DOMPurify.sanitize(parser.renderer.render(tokens, parser.options, { blocks }), ALLOWED);
    return <div dir="auto" dangerouslySetInnerHTML={{ __html: html }} />;
  },
  (before, after) => before.source === after.source && before.hasCutOff === after.hasCutOff,
);
