// How answers name files.

export interface FileReference {
  path: string;
  /** From 1. */
  line?: number;
}

/** Anything else after a dot is more often a member, as in `os.path`. */
const EXTENSIONS =
  `astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cu cuh cxx dart dockerfile el env erl ex
  exs fs go gradle graphql groovy h hpp hs htm html ini java jl js json jsonc jsx kt kts less lisp lua md mdx mjs mk ml mod mts php
  pl prisma properties proto ps1 py pyi r rb rs rst sass scala scss sh sql svelte svg swift tex tf toml ts tsx txt vue xml yaml yml
  zig zsh`.split(/\s+/);
const WHOLE_NAMES =
  /^(?:(?:Docker|Make|Gem|Rake|Proc|Just|Jenkins)file(?:\.\w+)?|\.(?:env(?:\.\w+)?|\w+ignore|\w+rc|editorconfig|gitattributes))$/;
const NOT_FILES = /^(?:node|next|nuxt|vue|react|express|three|chart|d3)\.js$/i;
const REFERENCE = /^((?:[a-z]:)?[^\s:*?"'`<>|#,;=][^:*?"'`<>|#,;=]*?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/i;

/** Undefined unless the whole of `text` is a file reference. */
export function fileReferenceIn(text: string): FileReference | undefined {
  const [, path, line] = (text.length < 300 && REFERENCE.exec(text.trim())) || [];
  const name = path?.split(/[\\/]/).at(-1);
  // A space is taken for part of a path only between its slashes, or `python cli.py` would be one.
  if (!path || !name || /^[^\\/]*\s|\s[^\\/]*$/.test(path) || /[()]/.test(name) || NOT_FILES.test(path))
    return undefined;
  const extension = /.\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "";
  const isFile =
    EXTENSIONS.includes(extension) || WHOLE_NAMES.test(name) || (name !== path && /^[a-z]\w{0,9}$/.test(extension));
  return isFile ? { path, line: line === undefined ? undefined : Number(line) } : undefined;
}

const LABEL = /^(?:(?:new |updated |modified )?(?:file ?(?:name|path)?|path)\s*:\s*)/i;

/** A heading, a label or a comment that is nothing but a path. */
export function pathAloneIn(line: string): string | undefined {
  const bare = line
    .replace(/\*\*|`/g, "")
    .replace(/^\s*(?:\d+\.|-)\s+/, "")
    .trim();
  return fileReferenceIn(
    bare
      .replace(LABEL, "")
      .replace(/:$/, "")
      .replace(/ \((?:new|new file|updated|modified|part of it)\)$/i, ""),
  )?.path;
}

/** A file named after these words is only mentioned, and is not where the code goes. */
const ONLY_MENTIONS =
  /\b(?:as in|like(?: in)?|similar to|from|see|imports?|using|unlike|instead of)(?: the| your)? *$/i;

/** The one file that a sentence or a heading says the code is for, as in "Update `cli.py` as follows:". */
export function pathIntroducedBy(text: string): string | undefined {
  const tail = text.slice(-600);
  const lastSentence = tail.split(/(?<=[.!?])\s+(?=[A-Z])/).at(-1) ?? "";
  for (const part of [lastSentence, tail]) {
    const paths = Array.from(part.matchAll(/`([^`]+)`|[\w./\\~-]*\w/g)).flatMap(({ 0: word, 1: quoted, index }) => {
      const before = part.slice(0, index).replace(/\*+$/, "");
      return ONLY_MENTIONS.test(before) ? [] : (fileReferenceIn(quoted ?? word)?.path ?? []);
    });
    if (paths.length > 0) return new Set(paths).size === 1 ? paths[0] : undefined;
  }
  return undefined;
}
