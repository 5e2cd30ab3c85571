// Credentials that carry no provider's prefix. They are known by the name that they are given, or by their shape.
import type { Span } from "./span";

const PASSWORD_WORD = "pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)|secret";
const KEY_WORD =
  "token|credentials?|(?<![a-z])auth|key[_-]data|(?:api|access|secret|private|account|app|client|master|licen[sc]e|signing|encryption|subscription)[_-]?key";
const NAME = `(?<word>(?<password>${PASSWORD_WORD})|${KEY_WORD})(?<ending>[\\w-]{0,30})`;
/** `=`, `:`, `:=` or `=>`, after any closing quote and type, or else the end of an XML tag or the start of its value. */
const OPERATOR = String.raw`\\?["']?\]?[ \t]{0,40}(?::[ \t]?[\w&' |[\]]{1,30}=|:=|=>|===?|[:=>]|(?<=["']),|value=)`;
/** A formatter puts a long literal on the next line. */
const OPENING_QUOTE = String.raw`(?:[ \t]{0,40}\(?\r?\n[+-]?)?[ \t]{0,80}[a-z]?\\?["'\x60]`;
const IN_QUOTES = String.raw`[^"'\x60\r\n]`;
const BARE = String.raw`[^\s"'\x60<;]`;
/** The value is only looked at, since one that is no credential may hold another name. Its start is enough to judge it by. */
const VALUE = String.raw`(?=${OPENING_QUOTE}(?<quoted>${IN_QUOTES}{4,200})|[ \t]{0,40}(?<bare>${BARE}{4,200})(?:(?<lineEnd>[ \t]{0,40}(?:#|$))|))`;
const ASSIGNMENT = new RegExp(`${NAME}(?<operator>${OPERATOR})${VALUE}`, "dgim");
const WHOLE = { quoted: new RegExp(`${IN_QUOTES}+`, "y"), bare: new RegExp(`${BARE}+`, "y") };

/** Says where the value comes from, or stands in for one. */
const PLACEHOLDERS = [
  /^\$(?:[({A-Z_]|[a-z_]+$)|^%(?:\w+%|[s(])|^[<{[]|[$#]\{|\{\{|\{\w*\}/,
  /^(?:~|\.{1,2}|\/[a-z.]+\d?)\/|^\/[[(^\\]|:\/\//,
  /^(.)\1+$|^(?:true|false|null|none|undefined|required)$/i,
  // As in `ACCESS_TOKEN = "access_token"`, "your-api-key" and "newPassword"
  /^(?:[a-z]+[_.: -])*(?:pass|passw(?:or)?d|pwd|secret|token|key)(?:[_-]here)?$/i,
  /^[a-zA-Z]+(?:Password|Secret|Token|Key)$/,
];
/** A call, an index, a member, a cast or a list of arguments. */
const EXPRESSION = /^[\w$.?!&*:-]*[([{]|^[a-z_$][\w$]*\??\.[a-z_$]+(?:$|\W)|[,)]$/i;
/** After a colon in code there would be a type or a name, which is shorter or has capitals or underscores. */
const PLAIN_WORDS = /^[a-z][a-z!@#*+-]{7,}$/;
const CAMEL_CASE = /^[a-z]*(?:[A-Z][a-z]+)+[A-Z]?\d{0,3}$/;
const BASE64_LINE = String.raw`(?=[\w+/]*[a-z])(?=[\w+/]*[A-Z])(?=[\w+/]*\d)[A-Za-z\d+/]{60,76}`;

/** The first group of each is the credential. */
const SHAPES = [
  // The password in an address
  /:\/\/[^\s:/@"'`]{0,100}:(?![$%<{]|(?:pass(?:word)?|pwd|secret)@)([^\s/"'`]{3,200})@[\w[]/dgi,
  // An HTTP header
  /\b(?:Bearer|Basic|Token) (?=[\w.~+/-]*\d)([\w.~+/-]{16,}=*)/dg,
  // A JSON Web Token, and a Google API key
  /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}|AIza[\w-]{35})/dg,
  // A flag, .netrc and SQL
  /(?:--(?:password|token)(?= \S{0,100}\d)|\blogin \S{1,100} password|IDENTIFIED BY|(?:WITH|ENCRYPTED) PASSWORD) ["']?(?![$%<{-])([^\s"']{6,})/dg,
  // A private key, or some of its lines, as in the hunk of a diff
  /PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^]){16,16000})-----END/dg,
  /PRIVATE KEY(?: BLOCK)?-----(?:\\n|\s){0,80}([A-Za-z\d+/]{16}[A-Za-z\d+/=\\]*)/dg,
  new RegExp(
    String.raw`^[ +-]?[ \t]{0,80}["']?(${BASE64_LINE}(?:\r?\n[ +-]?[ \t]{0,80}[A-Za-z\d+/]{2,59}={0,2}$)?)(?=[=\\"'\r]|$)`,
    "dgm",
  ),
];

export function findUnbranded(text: string): Span[] {
  const shaped = SHAPES.flatMap((shape) => Array.from(matchesIn(text, shape), ({ indices }) => indices?.[1]));
  return [...findAssigned(text), ...shaped.flatMap((range) => (range ? { start: range[0], end: range[1] } : []))];
}

/** Long, and mixed in a way that names are not. */
export function looksRandom(value: string): boolean {
  const mixings = value.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0;
  if (value.length < 12 || CAMEL_CASE.test(value)) return false;
  return mixings >= 3 || (mixings > 0 && /[a-z\d]{20}/i.test(value));
}

function findAssigned(text: string): Span[] {
  const spans: Span[] = [];
  for (const { groups = {}, indices, index } of matchesIn(text, ASSIGNMENT)) {
    if (index < (spans.at(-1)?.end ?? 0) || !assignsCredential(groups)) continue;
    const form = groups.quoted === undefined ? "bare" : "quoted";
    const start = (WHOLE[form].lastIndex = indices?.groups?.[form]?.[0] ?? index);
    // The backslash of an escaped quote is no part of it.
    spans.push({ start, end: start + (WHOLE[form].exec(text)?.[0] ?? "").replace(/\\$/, "").length });
  }
  return spans;
}

function assignsCredential(parts: Partial<Record<string, string>>): boolean {
  const { word = "", password, ending, operator = "", quoted, bare = "", lineEnd } = parts;
  const value = quoted ?? bare;
  if (PLACEHOLDERS.some((placeholder) => placeholder.test(value)) || EXPRESSION.test(bare)) return false;
  const isSetting = ending === "" && !operator.endsWith(",");
  // A passphrase, and not a label or a sentence about one.
  if (/\s/.test(value)) return isSetting && password !== undefined && /^[a-z\d]+(?: [a-z\d]+){3,}$/.test(value);
  // `password_hint` and `tokenizer` are about a credential, or not even that. So may be the next item of a list.
  if (!isSetting) return looksRandom(value);

  const isMixed = /[a-z]/i.test(value) && /\d/.test(value);
  const isLiteral = quoted !== undefined || (operator === "=" && word === word.toUpperCase());
  // A password may be any word, and so may a lexer's token.
  const isYaml = operator === ":" && lineEnd !== undefined && PLAIN_WORDS.test(value);
  if (password) return isMixed || isYaml || (isLiteral && value.length >= 6);
  if (!isLiteral) return looksRandom(value);
  return isMixed ? value.length >= 8 : /^[a-z]{20}/i.test(value) && !CAMEL_CASE.test(value);
}

/** Each key brings a line, and `matchAll` copies its expression even if there is nothing to find. */
function matchesIn(text: string, expression: RegExp): Iterable<RegExpExecArray> {
  return text.search(expression) < 0 ? [] : text.matchAll(expression);
}
