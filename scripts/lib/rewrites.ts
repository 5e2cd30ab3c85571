import type { Token } from "../../service/engine/engine";
import type { Recital } from "./scripted-card";

export const REGION_TOKENS = 200;

/**
 * Requests like Apply's, to write a region out again with a change merged in. The region is the first lines that have
 * 200 tokens. Each of its lines that has a name in it is changed in turn: by renaming that, and by a whole new line.
 */
export async function rewritesOf(lines: string[], tokenize: (text: string) => Promise<Token[]>): Promise<Recital[]> {
  let count = 1;
  while (count < lines.length && (await tokenize(lines.slice(0, count).join("\n"))).length < REGION_TOKENS) count++;
  const region = lines.slice(0, count);
  const fenced = (text: string[]): string => `\`\`\`js\n${text.join("\n")}\n\`\`\``;

  const rewrites: Recital[] = [];
  for (const [index, line] of region.entries()) {
    if (!/[a-z]{2}/i.test(line)) continue;
    for (const changed of [line.replace(/\w+(?=\W*$)/, "renamed"), line.replace(/\S.*/, "total += weigh(entry, 2)")]) {
      const after = region.with(index, changed);
      const change = after.slice(Math.max(0, index - 1), index + 2);
      const question = `The code:\n${fenced(region)}\n\nThe change:\n${fenced(change)}\n\nMerge it in.\nassistant\n`;
      rewrites.push({ prompt: await tokenize(question), answer: await tokenize(fenced(after)) });
    }
  }
  return rewrites;
}
