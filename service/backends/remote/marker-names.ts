// No server says what part a marker plays, so markers are found by the names that model families use.

/** Each family's markers for the prefix, the suffix and the middle. */
export const INFILL_NAMES = [
  ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"],
  ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"],
  ["<fim-prefix>", "<fim-suffix>", "<fim-middle>"],
  ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
  ["<|code_prefix|>", "<|code_suffix|>", "<|code_middle|>"],
  ["<|prefix|>", "<|suffix|>", "<|middle|>"],
] as const;
export const REPOSITORY_NAMES = ["<|repo_name|>", "<|fim_repo|>", "<reponame>"];
export const FILE_NAME = "<|file_sep|>";
export const ZETA_NAMES = ["<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"];
/** Those with which a model ends its output. */
export const END_NAMES = [
  ...["<|endoftext|>", "<|fim_pad|>", "<fim_pad>", "<file_sep>", "<|file_separator|>"],
  "<[end\u2581of\u2581sentence]>",
];
/** Markers to some models, and HTML to others. */
const SENTENCE_NAMES = ["<s>", "</s>"];

export const ALL_NAMES: readonly string[] = [
  ...[...INFILL_NAMES.flat(), ...REPOSITORY_NAMES, FILE_NAME],
  ...[...END_NAMES, ...SENTENCE_NAMES, ...ZETA_NAMES],
];

/** Most markers that have no name above look like this. */
export const MARKER_SHAPE = /^<[|\uff5c].+[|\uff5c]>$/;

/** The names that can play each part, the likeliest first. */
const ROLE_NAMES = {
  prefix: INFILL_NAMES.map(([prefix]) => prefix),
  suffix: INFILL_NAMES.map(([, suffix]) => suffix),
  middle: INFILL_NAMES.map(([, , middle]) => middle),
  repository: REPOSITORY_NAMES,
  file: [FILE_NAME],
};

export function rolesAmong<Token>(
  markers: ReadonlyMap<string, Token>,
): Partial<Record<keyof typeof ROLE_NAMES, Token>> {
  return Object.fromEntries(
    Object.entries(ROLE_NAMES).map(([role, names]) => [role, names.flatMap((name) => markers.get(name) ?? [])[0]]),
  );
}
