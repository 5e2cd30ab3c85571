// What is left out of an index though the privacy policy allows it, because no question is about it.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { URI } from "vscode-uri";
import { withLinksFollowed } from "../../privacy/path-patterns";
import { pathWithin } from "../roots";

const NOT_THE_USERS =
  /^(?:\.git|\.hg|\.svn|\.jj|node_modules|bower_components|\.?venv|site-packages|__pycache__|\.tox|\.cache)$/;
const MADE_BY_TOOLS =
  /(?:^package-lock\.json|^pnpm-lock\.yaml|^go\.sum|\.lock|\.min\.(?:js|css)|\.map|\.svg|\.log|^\.git)$/i;
/** Any other is found out by reading it. */
const NO_TEXT =
  /\.(?:png|jpe?g|gif|webp|ico|pdf|zip|gz|xz|jar|woff2?|ttf|mp[34]|wav|so|dll|exe|o|a|class|pyc|mo|wasm)$/i;
/** On average. Prose that is not wrapped stays under it, and minified code does not. */
const LINE_CHARACTERS_MAX = 1000;

/**
 * A home folder is no project, nor is one above it. It has the data of every program, and reading it can raise the
 * system's questions about access, or download what is in the cloud.
 */
export function isProject(root: string): boolean {
  const pathToHome = pathWithin(root, withLinksFollowed(URI.file(homedir())).fsPath);
  return pathToHome === undefined || (pathToHome === "" && existsSync(join(root, ".git")));
}

export function isFolderWorthIndexing(name: string): boolean {
  return !NOT_THE_USERS.test(name);
}

export function isFileWorthIndexing(name: string): boolean {
  return !MADE_BY_TOOLS.test(name) && !NO_TEXT.test(name);
}

export function isTextWorthIndexing(text: string): boolean {
  let lines = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return text.length <= LINE_CHARACTERS_MAX * (lines + 4);
}
