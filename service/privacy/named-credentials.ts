// Credentials that are known by the name that they are given, as in `password = "…"`.
import { matchesIn, type Span } from "./span";

const PASSWORD_WORD = "pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)|secret";
const KEY_WORD =
  "token|credentials?|(?<![a-z])auth|key[_-]data|(?:api|access|secret|private|account|app|client|master|licen[sc]e|signing|encryption|subscription)[_-]?key";
const NAME = String.raw`(?<word>(?<password>${PASSWORD_WORD})|${KEY_WORD})(?<ending>[\w-]{0,30})`;

const GAP = String.raw`[ \t]{0,40}`;
const NAME_END = String.raw`(?:\\?["']\]?${GAP}|\[\d{0,4}\])?`;
const TYPE = String.raw`(?::[ \t]?[\w&' |[\]]{1,30}| string )`;
/** Each of these gives the name its value. The last two are XML's, and an entry of a Kubernetes list. */
const ASSIGNING = String.raw`(?:${TYPE}?${GAP}(?::=|=>|===?|=)|[:>]|${GAP}value=|\r?\n[+-]?${GAP}value:)`;
/** These often do: an argument, a default, a setter, and the space of `#define` or `ENV`. */
const FOLLOWING = String.raw`(?<=["'] ?),|\)?${GAP}(?:\|\||\?\?|or )|\(| `;

/** A formatter puts a long literal on the next line. */
const OPENING_QUOTE = String.raw`(?:${GAP}\(?\r?\n[+-]?)?[ \t]{0,80}[a-z@]?\\?["'\x60]`;
const IN_QUOTES = String.raw`[^"'\x60\r\n]`;
const BARE = String.raw`[^\s"'\x60<;]`;
/**
 * The value is only looked at, since one that is no credential may hold another name. Its start is enough to judge it
 * by.
 */
const VALUE = String.raw`(?=${OPENING_QUOTE}(?<quoted>${IN_QUOTES}{4,200})|${GAP}(?<bare>${BARE}{4,200})(?:(?<lineEnd>${GAP}(?:[#;]|$))|))`;
const NAMED = new RegExp(`${NAME}${NAME_END}(?:(?<assigning>${ASSIGNING})|(?<following>${FOLLOWING}))${VALUE}`, "dgim");
const WHOLE = { quoted: new RegExp(`${IN_QUOTES}+`, "y"), bare: new RegExp(`${BARE}+`, "y") };

const NO_CREDENTIALS = [
  // Says where the value comes from
  /^\$(?:[({]|[A-Z_\d]+\b|[a-zA-Z_]+$)|^%(?:\w+%|[s(])|^[<{[]|[$#]\{|\{\{|\{\w*\}/,
  // A path, an address, a regular expression, a version, or a form's rules
  /^(?:~|\.{1,2}|\/[a-z.]+\d?)\/|^\/[a-zA-Z/_.-]+$|^\/[[(^\\]|:\/\/|^[\^~]?\d+\.\d+\.|^[a-z]+\|[a-z]/,
  // Stands in for one
  /^(.)\1+$|^(?:true|false|null|none|undefined|required)$/i,
  // Names one, as in `ACCESS_TOKEN = "access_token"`, "your-api-key" and "newPassword"
  /^(?:[a-z]+[_.:/ -])*(?:pass|passw(?:or)?d|pwd|secret|token|key)(?:[_-]here)?$/i,
  /^[a-zA-Z]+(?:Password|Secret|Token|Key)$/,
];
/** A call, an index, a member, a cast, a list of arguments, or a second variable such as `password2`. */
const EXPRESSION =
  /^[\w$.?!&*:-]*[([{]|^[a-z_$][\w$]*\??\.[a-z_$]+(?:$|\W)|[,)]:?$|^[a-z_]*(?:passw(?:or)?d|secret)_?\d$/i;
/** In code there would be a type or a name, which is shorter, or has underscores or more capitals. */
const PLAIN_WORDS = /^(?:[a-z][a-z!@#*+-]{7,}|[A-Z][a-z]{5,}[!@#*+-]+)$/;
const CAMEL_CASE = /^[a-z]*(?:[A-Z][a-z]+)+[A-Z]?\d{0,3}$/;

export function findNamed(text: string): Span[] {
  const spans: Span[] = [];
  for (const { groups = {}, indices, index } of matchesIn(text, NAMED)) {
    if (index < (spans.at(-1)?.end ?? 0) || !isCredential(groups)) continue;
    const form = groups.quoted === undefined ? "bare" : "quoted";
    const start = (WHOLE[form].lastIndex = indices?.groups?.[form]?.[0] ?? index);
    // The backslash of an escaped quote is no part of it.
    spans.push({ start, end: start + (WHOLE[form].exec(text)?.[0] ?? "").replace(/\\$/, "").length });
  }
  return spans;
}

/** Long, and mixed in a way that names are not. */
export function looksRandom(value: string): boolean {
  const mixings = value.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0;
  if (value.length < 12 || CAMEL_CASE.test(value)) return false;
  return mixings >= 3 || (mixings > 0 && /[a-z\d]{20}/i.test(value));
}

/** The surer the name, the less the value has to look like one. */
function isCredential(parts: Partial<Record<string, string>>): boolean {
  const { word = "", password, ending, assigning, following, quoted, bare = "", lineEnd } = parts;
  const value = quoted ?? bare;
  if (NO_CREDENTIALS.some((kind) => kind.test(value)) || EXPRESSION.test(bare)) return false;
  const isUpperCase = word === word.toUpperCase();
  const isMixed = /\p{L}/u.test(value) && /\d/.test(value);

  // `password_hint` and `tokenizer` are about a credential, or not even that. So may be the next argument.
  if (assigning === undefined || ending !== "") {
    const isValue = quoted !== undefined || (following !== "(" && isUpperCase && lineEnd !== undefined);
    if (/\s/.test(value) || (!isValue && assigning === undefined)) return false;
    return (isValue && password !== undefined && looksChosen(value)) || looksRandom(value);
  }
  // A passphrase, and not a label or a sentence about one.
  if (/\s/.test(value)) return password !== undefined && /^[a-z\d]+(?: [a-z\d]+){3,}$|\d[a-z]+\d/.test(value);

  const isLiteral = quoted !== undefined || (assigning === "=" && isUpperCase);
  // A password may be any word, and so may a lexer's token.
  if (password === undefined) {
    if (!isLiteral) return looksRandom(value);
    return isMixed ? value.length >= 8 : /^[a-z]{20}/i.test(value) && !CAMEL_CASE.test(value);
  }
  if (isLiteral) return isMixed || value.length >= 6;
  // A test runner's verdict is followed by the test's name.
  if (word === "PASS" && CAMEL_CASE.test(value.replaceAll(/[\d_/]/g, ""))) return false;
  return isMixed || (lineEnd !== undefined && !assigning.startsWith(" ") && PLAIN_WORDS.test(value));
}

/** As a password is that had to have a capital and a digit. */
function looksChosen(value: string): boolean {
  return value.length >= 8 && /[a-z]/.test(value) && /[A-Z]/.test(value) && /\d/.test(value) && !CAMEL_CASE.test(value);
}
