import { posix } from "node:path";

export interface Language {
  /** The editor's id for it. */
  id: string;
  extensions: string[];
  lineComment?: string;
  /** Its comments besides line comments and C's. */
  otherComment?: RegExp;
  /** The name of its tree-sitter grammar, if one is shipped. */
  grammar?: string;
  /** Quotes and fences are just text here. */
  isProse?: boolean;
}

const code = (id: string, extensions: string, lineComment?: string, grammar?: string): Language => ({
  id,
  extensions: extensions.split(" "),
  lineComment,
  grammar,
});
const prose = (id: string, extensions: string): Language => ({ ...code(id, extensions), isProse: true });

const MARKUP_COMMENT = /<!--[^]*?(?:-->|(?![^]))/;

export const LANGUAGES: readonly Language[] = [
  code("python", "py pyi", "#", "python"),
  code("javascript", "js mjs cjs", "//", "javascript"),
  code("javascriptreact", "jsx", "//", "javascript"),
  code("typescript", "ts mts cts", "//", "typescript"),
  code("typescriptreact", "tsx", "//", "tsx"),
  code("c", "c h", "//", "cpp"),
  code("cpp", "cpp cc cxx hpp", "//", "cpp"),
  code("cuda-cpp", "cu cuh", "//", "cpp"),
  code("csharp", "cs", "//", "c-sharp"),
  code("go", "go", "//", "go"),
  code("java", "java", "//", "java"),
  code("ruby", "rb", "#", "ruby"),
  code("rust", "rs", "//", "rust"),
  code("shellscript", "sh bash", "#", "bash"),
  { ...code("php", "php", "//"), otherComment: /#(?!\[).*/ },
  code("kotlin", "kt kts", "//"),
  code("swift", "swift", "//"),
  code("scala", "scala", "//"),
  code("dart", "dart", "//"),
  code("zig", "zig", "//"),
  { ...code("svelte", "svelte", "//"), otherComment: MARKUP_COMMENT },
  { ...code("vue", "vue", "//"), otherComment: MARKUP_COMMENT },
  { ...code("html", "html htm", "//"), otherComment: MARKUP_COMMENT },
  { ...code("xml", "xml"), otherComment: MARKUP_COMMENT },
  code("css", "css"),
  code("latex", "tex", "%"),
  code("clojure", "clj cljs", ";"),
  { ...code("lua", "lua", "--"), otherComment: /--\[\[[^]*?(?:\]\]|(?![^]))/ },
  code("sql", "sql", "--"),
  code("haskell", "hs", "--"),
  code("r", "r", "#"),
  code("julia", "jl", "#"),
  code("perl", "pl", "#"),
  code("elixir", "ex exs", "#"),
  { ...code("powershell", "ps1", "#"), otherComment: /<#[^]*?(?:#>|(?![^]))/ },
  code("yaml", "yml yaml", "#"),
  code("toml", "toml", "#"),
  code("makefile", "mk", "#"),
  code("dockerfile", "dockerfile", "#"),
  prose("markdown", "md"),
  prose("mdx", "mdx"),
  prose("quarto", "qmd rmd"),
  prose("restructuredtext", "rst"),
  prose("plaintext", "txt"),
  prose("git-commit", "gitcommit"),
];

/** A client that names no language gets the one that the file's name suggests. */
export function languageOf({ language, uri }: { language: string; uri: string }): Language {
  const extension = posix.extname(uri).slice(1).toLowerCase();
  const known = LANGUAGES.find(({ id, extensions }) => (language ? id === language : extensions.includes(extension)));
  return known ?? { id: language, extensions: [] };
}
