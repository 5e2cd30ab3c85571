// Credentials that no provider's rule knows, by their shape or the syntax around them.
import { matchesIn, type Span } from "./span";

/** A long path has the same characters, but is made of words. */
const BASE64_LINE = String.raw`(?![\w+/]*\/[a-z]{3,}\/[a-z]{3,}\/)(?=[\w+/]*[a-z])(?=[\w+/]*[A-Z])(?=[\w+/]*\d)[A-Za-z\d+/]{60,76}`;

/** The first group of each is the credential. */
const SHAPES = [
  // The password in an address
  /:\/\/[^\s:/@"'`]{0,100}:(?![$%<{]|(?:pass(?:word)?|pwd|secret)@)([^\s/"'`]{3,200})@[\w[]/dgi,
  /\w:(?![$%<{]|pass(?:word)?@)([^\s/:"'`]{3,200})@(?:tcp|unix)\(/dg,
  // An HTTP header
  /\b(?:Bearer|Basic|Token) (?=[\w.~+/-]*\d)([\w.~+/-]{16,}=*)/dg,
  // A JSON Web Token, and a Google API key
  /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}|AIza[\w-]{35})/dg,
  // A flag, .netrc and SQL, and the flags of curl and mysql
  /(?:--(?:password|token)(?= \S{0,100}\d)|\blogin \S{1,100} password|IDENTIFIED BY|(?:WITH|ENCRYPTED) PASSWORD) ["']?(?![$%<{-])([^\s"']{6,})/dg,
  /(?:\bcurl .{0,200}?(?:-u|--user) ["']?[\w.@-]{1,100}:|\b(?:mysql\w{0,8}|mariadb) (?:.{0,200}? )?-p["']?)(?![$%<{])([^\s"']{4,})/dg,
  // A private key, or some of its lines, as in the hunk of a diff
  /PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^]){16,16000})-----END/dg,
  /PRIVATE KEY(?: BLOCK)?-----(?:\\n|\s){0,80}([A-Za-z\d+/]{16}[A-Za-z\d+/=\\]*)/dg,
  new RegExp(
    String.raw`^[ +-]?[ \t]{0,80}["']?(${BASE64_LINE}(?:\r?\n[ +-]?[ \t]{0,80}[A-Za-z\d+/]{2,59}={0,2}$)?)(?=[=\\"'\r]|$)`,
    "dgm",
  ),
];

export function findShaped(text: string): Span[] {
  const ranges = SHAPES.flatMap((shape) => Array.from(matchesIn(text, shape), ({ indices }) => indices?.[1]));
  return ranges.flatMap((range) => (range ? { start: range[0], end: range[1] } : []));
}
