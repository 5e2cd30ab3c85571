// The text that syntaxes/prompt.tmLanguage.json colours.
import type { PromptPart, PromptRecord } from "../../service/protocol/completion";

const GUTTERS: Record<PromptPart["use"], string> = { reused: "=", computed: "+", generated: ">" };

/** Every line has a gutter of ours, so no text of the user's can pass for a heading or a control token. */
export function renderPrompt({ path, layout, tokens, parts }: PromptRecord): string {
  const lines = parts.flatMap(({ use, isMarker, text }) =>
    text.split(/(?<=\n)/).map((line) => `${GUTTERS[use]}${isMarker ? "◆" : " "}${visible(line)}`),
  );
  return [
    `# ${visible(path)}, ${layout} layout`,
    `# = ${tokens.reused} tokens reused   + ${tokens.computed} computed   > ${tokens.generated} generated`,
    "# ◆ is a control token, and ⏎ a line feed",
    "",
    ...lines,
    "",
  ].join("\n");
}

function visible(text: string): string {
  return text.replaceAll("\n", "⏎").replaceAll("\r", "␍");
}
