// What search will hold and return. docs/search.md states these.

export const FILE_BYTES_MAX = 512 << 10;
/** A syntax tree takes some thirty times its text, and WebAssembly never gives memory back. */
export const PARSED_CHARACTERS_MAX = 200_000;

/** For all folders together. */
export const INDEX_MAX = { files: 100_000, folders: 30_000, bytes: 64 << 20 };
export type IndexSize = typeof INDEX_MAX;
/** Each folder may take this part of those in any case, so that a huge one in another window does not leave it none. */
export const OWN_SHARE = 0.05;
/** For one client. */
export const ROOTS_MAX = 32;
export const OPEN_FILES_MAX = 30;

/** About 500 tokens. */
export const PIECE_MAX = { lines: 50, characters: 1800 };
export const QUERY_CHARACTERS_MAX = 4000;
/** Of all of a client's rule files together. */
export const RULES_CHARACTERS_MAX = 12_000;
