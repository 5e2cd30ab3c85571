import { findPattern } from "./path-patterns";

const SECRET_FILES = [
  ...[".env", ".env.*", "*.env", ".envrc", ".pgpass", ".npmrc", ".netrc", "_netrc", ".pypirc", ".git-credentials"],
  ...["*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "id_{rsa,dsa,ecdsa,ed25519}*"],
  ...[".ssh", ".aws", ".gnupg"],
];

const PRIVATE_KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY/g;
export const KEY_HEADER_LENGTH_MAX = 62;

export function countPrivateKeys(text: string): number {
  return text.match(PRIVATE_KEY_HEADER)?.length ?? 0;
}

/** Says why the model must never see this document, if it must not. */
export function secrecyOf(
  { uri, holdsPrivateKey }: { uri: string; holdsPrivateKey: boolean },
  userPatterns: readonly string[],
): string | undefined {
  const pattern = findPattern(uri, [...SECRET_FILES, ...userPatterns]);
  if (pattern !== undefined) return `it matches the secret-file pattern ${pattern}`;
  return holdsPrivateKey ? "it holds a private key" : undefined;
}
