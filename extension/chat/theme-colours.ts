// A web view is told the theme's interface colours but not its token colours, so they are read from the theme's file.
import { parse } from "jsonc-parser";
import { extensions, Uri, workspace } from "vscode";

/** For each of highlight.js's kinds of token, a TextMate scope that is typical of it. */
const SCOPES = {
  keyword: "keyword.control",
  literal: "constant.language",
  number: "constant.numeric",
  string: "string.quoted.double",
  regexp: "string.regexp",
  comment: "comment.line",
  function: "entity.name.function",
  type: "entity.name.type.class",
  builtin: "support.function",
  variable: "variable.other",
  tag: "entity.name.tag",
  attribute: "entity.other.attribute-name",
  addition: "markup.inserted",
  deletion: "markup.deleted",
};
const INCLUDES_MAX = 8;

interface Rule {
  scope?: string | string[];
  settings?: { foreground?: string };
}

interface Manifest {
  contributes?: { themes?: { id?: string; label?: string; path: string }[] };
}

/** A colour is empty if the theme has none or cannot be read. The page has its own for that. */
export async function tokenColoursOf(themeId: string): Promise<Record<string, string>> {
  const [file] = extensions.all.flatMap(({ packageJSON, extensionUri }) =>
    ((packageJSON as Manifest).contributes?.themes ?? [])
      .filter(({ id, label }) => (id ?? label) === themeId)
      .map(({ path }) => Uri.joinPath(extensionUri, path)),
  );
  const rules = file ? await rulesOf(file, INCLUDES_MAX).catch(() => []) : [];
  const selectors = rules.flatMap(({ scope = [], settings }) =>
    [scope]
      .flat()
      .flatMap((each) => each.split(","))
      .map((selector) => ({ selector: selector.trim(), colour: settings?.foreground ?? "" })),
  );
  // The longest selector wins, and then the last.
  const ranked = selectors
    .filter(({ colour }) => /^#[\da-f]{3,8}$/i.test(colour))
    .sort((a, b) => a.selector.length - b.selector.length);
  return Object.fromEntries(
    Object.entries(SCOPES).map(([kind, scope]) => [
      kind,
      ranked.findLast(({ selector }) => `${scope}.`.startsWith(`${selector}.`))?.colour ?? "",
    ]),
  );
}

async function rulesOf(file: Uri, includesLeft: number): Promise<Rule[]> {
  const { include, tokenColors } = parse(new TextDecoder().decode(await workspace.fs.readFile(file))) as {
    include?: string;
    tokenColors?: Rule[] | string;
  };
  const inherited =
    include && includesLeft > 0 ? await rulesOf(Uri.joinPath(file, "..", include), includesLeft - 1) : [];
  return [...inherited, ...(Array.isArray(tokenColors) ? tokenColors : [])];
}
