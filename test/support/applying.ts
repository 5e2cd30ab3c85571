import MarkdownIt from "markdown-it";
import { applyCode } from "../../service/edits/apply";
import { blocksAmong, withNestedFences } from "../../webview/blocks";
import { syntaxOf } from "./suggesting";

export const blocksIn = (answer, isComplete = true) => [
  ...blocksAmong(new MarkdownIt().parse(withNestedFences(answer), {}), isComplete).values(),
];

/** `«` and `»` in `marked` stand around the selection. Unless there is a `rewriter`, the model answers with nothing. */
export async function apply(extension, marked, code, { rewriter = async () => "", ...order } = {}) {
  const [above, selected] = marked.split(/[«»]/);
  const selection = selected === undefined ? undefined : { text: selected, line: above.split("\n").length - 1 };
  const text = marked.replace(/[«»]/g, "");
  return applyCode({ text, code, mode: "merge", selection, ...order }, await syntaxOf(extension), rewriter);
}
