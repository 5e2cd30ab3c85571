// Shortens a diff of any size, so that the model still learns what each file's change is about.

/** Written by tools. That they changed matters to a message, and how does not. */
const GENERATED =
  /(?:[.-]lock(?:b|file|\.json|\.ya?ml)?|[ /](?:go\.sum|npm-shrinkwrap\.json|Package\.resolved)|\.min\.(?:js|css)|\.(?:js|css)\.map|\.snap)"?$/;
/** It does not look for the `@@` line after it, which the privacy policy may have masked. */
const HEADER =
  /^[^\n]*\n(?:(?:index|old|new|deleted|(?:dis)?similarity|rename|copy|Binary) [^\n]*\n)*(?:--- [^\n]*\n\+\+\+ [^\n]*\n)?/;
/** Less than this shows nothing of a change, so it is better spent on fewer files. */
const SHARE_CHARACTERS_MIN = 300;
const LIST_SHARE = 1 / 3;
const LINE_CHARACTERS_MAX = 300;

export interface FileChange {
  /** From its `diff --git` line on. */
  text: string;
  /** Such as "+3 -1". It is counted before anything is cut. */
  counts: string;
}

/** Generated files come last. */
export function changesIn(diff: string): FileChange[] {
  const changes = diff
    .split(/(?<=^|\n)(?=diff --git )/)
    .filter((text) => text.startsWith("diff --git "))
    .map((text) => {
      const count = (mark: RegExp): number => hunksOf(text).match(mark)?.length ?? 0;
      return { text, counts: `+${count(/\n\+/g)} -${count(/\n-/g)}` };
    });
  return changes.toSorted((a, b) => Number(isGenerated(a)) - Number(isGenerated(b)));
}

export function firstLineOf({ text }: FileChange): string {
  return text.split("\n", 1).join("");
}

/**
 * Each keeps its header and an equal share of the room, and what a short one leaves goes to the longer ones. Only whole
 * lines go, since no mask would recognise half a credential.
 */
export function shareOut(changes: FileChange[], characters: number): FileChange[] {
  const texts = new Map<FileChange, string>();
  const wanted = (change: FileChange): number => (isGenerated(change) ? 0 : change.text.length);
  let room = characters;
  for (const change of changes.toSorted((a, b) => wanted(a) - wanted(b))) {
    const header = headerOf(change.text);
    const share = Math.min(wanted(change), room / (changes.length - texts.size));
    const text = header + linesWithin(hunksOf(change.text), share - header.length);
    texts.set(change, text);
    room -= text.length;
  }
  return changes.map((change) => ({ ...change, text: texts.get(change) ?? "" }));
}

/** A list of the files and the start of each one's changes. `unlisted` is how many more files have changed. */
export function summaryOf(changes: FileChange[], unlisted: number, characters: number): { list: string; diff: string } {
  const listed = linesWithin(changes.map((change) => `${entryOf(change)}\n`).join(""), LIST_SHARE * characters);
  const more = unlisted + changes.length - (listed.split("\n").length - 1);
  const list = more > 0 ? `${listed}and ${more} more\n` : listed;

  const room = characters - list.length;
  const written = changes.filter((change) => !isGenerated(change) && hunksOf(change.text) !== "");
  // If there are too many, they are taken evenly, so that every part of the project has some.
  const step = Math.ceil((written.length * SHARE_CHARACTERS_MIN) / room);
  const shown = written
    .filter((_, index) => index % step === 0)
    // The rest of a header only repeats the list.
    .map((change) => ({ ...change, text: `${firstLineOf(change)}\n${hunksOf(change.text)}` }));
  const diff = shareOut(shown, room).map(({ text }) => text);
  return { list, diff: diff.join("") };
}

function entryOf(change: FileChange): string {
  const header = headerOf(change.text);
  const [, from, to] = /^rename from (.*)\nrename to (.*)$/m.exec(header) ?? [];
  const names = firstLineOf(change).slice("diff --git ".length);
  // Unless the file was renamed, the line has one name twice.
  const name = names.slice(Math.ceil(names.length / 2)).replace(/^("?)b\//, "$1");
  const kind = /^new file /m.test(header) ? "added" : /^deleted file /m.test(header) ? "deleted" : "changed";
  const size = /^Binary files /m.test(header) ? "binary" : change.counts;
  return `${from && to ? `renamed ${from} to ${to}` : `${kind} ${name}`} (${size})`;
}

function isGenerated(change: FileChange): boolean {
  return GENERATED.test(firstLineOf(change));
}

function headerOf(text: string): string {
  return HEADER.exec(text)?.[0] ?? text;
}

function hunksOf(text: string): string {
  return text.slice(headerOf(text).length);
}

function linesWithin(text: string, characters: number): string {
  if (text.length <= characters) return text;
  let kept = "";
  for (const [line] of text.matchAll(/[^\n]*\n/g)) {
    // One line of data would take the room of many lines of code.
    if (line.length > LINE_CHARACTERS_MAX && kept.length + line.length > characters) continue;
    if (kept.length + line.length > characters) break;
    kept += line;
  }
  return kept;
}
