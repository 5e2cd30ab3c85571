// A grammar takes `await`, `break` and their like anywhere, and a language does not.
import type { Node } from "@vscode/tree-sitter-wasm";
import { SCOPINGS } from "./renaming/scoping";

const KEYWORDS = ["async", "await", "yield", "return", "break", "continue"];
const ANY_KEYWORD = new RegExp(`\\b(?:${KEYWORDS.join("|")})\\b`);
const LOOP = /^(?:for|foreach|enhanced_for|while|do|loop)_(?:\w+_)?(?:statement|expression|loop)$/;
const BREAKABLE = /switch|^select_statement$|^labeled_statement$/;
/** Python's statements that `async` makes wait. */
const WAITING_STATEMENT = /^(?:for_statement|with_statement|for_in_clause)$/;
/** A module or a notebook's cell may wait outside any function, and these files may not. */
const SCRIPT = /\.(?:py|cjs)$/;

export function holdsBoundKeyword(text: string): boolean {
  return ANY_KEYWORD.test(text);
}

/** How many keywords stand outside the function or loop that they need. */
export function countStrayKeywords(root: Node, grammar: string, uri: string): number {
  const functions = SCOPINGS[grammar]?.functions.split(/\s+/);
  if (!functions) return 0;

  const isAllowed = (keyword: Node): boolean => {
    const around: string[] = [];
    let owner = keyword.parent;
    for (; owner && !functions.includes(owner.type) && owner.type !== "async_block"; owner = owner.parent)
      around.push(owner.type);
    const mayWait = owner ? hasModifier(owner, "async") : !SCRIPT.test(uri);
    switch (keyword.type) {
      case "async":
        return mayWait || !WAITING_STATEMENT.test(around[0] ?? "");
      case "await":
        return mayWait;
      case "yield":
        return owner !== null && (SCOPINGS[grammar] !== SCOPINGS.javascript || hasModifier(owner, "*"));
      case "return":
        return owner !== null || grammar !== "python";
      case "break":
        // C#'s `yield break` ends a function, and no loop.
        return around[0] === "yield_statement" || around.some((type) => LOOP.test(type) || BREAKABLE.test(type));
      default:
        return around.some((type) => LOOP.test(type));
    }
  };
  return root.descendantsOfType(KEYWORDS).filter((keyword) => keyword && !isAllowed(keyword)).length;
}

function hasModifier(owner: Node, word: string): boolean {
  return owner.children.some(
    (child) =>
      child?.type === word || (child && /modifiers?$/.test(child.type) && child.text.split(/\s+/).includes(word)),
  );
}
