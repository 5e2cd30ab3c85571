import { realpathSync } from "node:fs";
import { posix } from "node:path";
import picomatch from "picomatch";
import { URI } from "vscode-uri";

const SECRET_FILES = [
  ...[".env", ".env.*", "*.env", ".envrc", ".pgpass", ".npmrc", ".netrc", "_netrc", ".pypirc", ".git-credentials"],
  ...["*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "id_{rsa,dsa,ecdsa,ed25519}*"],
  ...[".ssh", ".aws", ".gnupg"],
];

const PRIVATE_KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY/;

/** Says why the model must never see this document, if it must not. */
export function secrecyOf(uri: string, text: string, userPatterns: readonly string[]): string | undefined {
  const paths = pathsOf(URI.parse(uri));
  const pattern = [...SECRET_FILES, ...userPatterns].find((candidate) => paths.some(matcherOf(candidate)));
  if (pattern !== undefined) return `it matches the secret-file pattern ${pattern}`;
  return PRIVATE_KEY_HEADER.test(text) ? "it holds a private key" : undefined;
}

/** The path as opened, and with links followed. */
function pathsOf(uri: URI): string[] {
  try {
    return uri.scheme === "file" ? [uri.path, URI.file(realpathSync.native(uri.fsPath)).path] : [uri.path];
  } catch {
    return [uri.path]; // not saved yet
  }
}

const matchers = new Map<string, (path: string) => boolean>();

/** A pattern matches at any depth, and a folder that matches covers all that is in it. */
function matcherOf(pattern: string): (path: string) => boolean {
  let matcher = matchers.get(pattern);
  if (!matcher) {
    const bare = pattern.replace(/^(~|\.)?\/+|\/+$/g, "");
    // To a glob, parentheses are a group. In a folder's name they are just characters.
    const readings = [bare, bare.replace(/[()]/g, "\\$&")];
    const globs = readings.flatMap((reading) => [`**/${reading}`, `**/${reading}/**`]);
    const isMatch = picomatch(globs, { dot: true, flags: "is" });
    matcher = (path) => isMatch(posix.normalize(path));
    matchers.set(pattern, matcher);
  }
  return matcher;
}
