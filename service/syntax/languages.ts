import { posix } from "node:path";
import * as braces from "./notations/braces";
import * as markup from "./notations/markup";
import { GENERIC, type Notation } from "./notations/pairs";
import * as scripts from "./notations/scripts";

export interface Language {
  /** The editor's id for it. */
  id: string;
  /** Or whole names, for files that have no extension. */
  extensions: string[];
  notation: Notation;
  lineComment?: string;
  /** The name of its tree-sitter grammar, if one is shipped. */
  grammar?: string;
  /** What its files may hold and its grammar does not know, such as a template's code. */
  notParsed?: RegExp;
  /** A fence is just text here. */
  isProse?: boolean;
  /** Indentation alone says where a block ends. */
  isOffside?: boolean;
  /** A leading tab means something that spaces do not. */
  keepsTabs?: boolean;
}

function code(id: string, extensions: string, notation: Notation, lineComment?: string, grammar?: string): Language {
  return { id, extensions: extensions.split(" "), notation, lineComment, grammar };
}

function prose(id: string, extensions: string, notation: Notation = markup.PROSE): Language {
  return { ...code(id, extensions, notation), isProse: true };
}

export const LANGUAGES: readonly Language[] = [
  { ...code("python", "py pyi", scripts.PYTHON, "#", "python"), isOffside: true },
  code("javascript", "js mjs cjs", braces.JAVASCRIPT, "//", "javascript"),
  code("javascriptreact", "jsx", braces.JAVASCRIPT, "//", "javascript"),
  code("typescript", "ts mts cts", braces.TYPESCRIPT, "//", "typescript"),
  code("typescriptreact", "tsx", braces.TSX, "//", "tsx"),
  code("c", "c h", braces.C, "//", "cpp"),
  code("cpp", "cpp cc cxx hpp", braces.C, "//", "cpp"),
  code("cuda-cpp", "cu cuh", braces.C, "//", "cpp"),
  code("objective-c", "mm", braces.C, "//"),
  code("csharp", "cs", braces.C_SHARP, "//", "c-sharp"),
  code("go", "go", braces.GO, "//", "go"),
  code("java", "java", braces.JAVA, "//", "java"),
  code("ruby", "rb", scripts.RUBY, "#", "ruby"),
  code("rust", "rs", braces.RUST, "//", "rust"),
  code("shellscript", "sh bash", scripts.SHELL, "#", "bash"),
  code("php", "php", markup.PHP_PAGE, "//", "php"),
  code("kotlin", "kt kts", braces.KOTLIN, "//"),
  code("swift", "swift", braces.SWIFT, "//"),
  code("scala", "scala", braces.KOTLIN, "//"),
  code("dart", "dart", braces.DART, "//"),
  code("groovy", "groovy gradle", braces.DART, "//"),
  code("zig", "zig", braces.ZIG, "//"),
  code("verilog", "v", braces.VERILOG, "//"),
  code("systemverilog", "sv", braces.VERILOG, "//"),
  code("svelte", "svelte", markup.SVELTE, "//"),
  code("vue", "vue", markup.VUE, "//"),
  { ...code("html", "html htm", markup.HTML, "//", "html"), notParsed: /\{[{%]|&|\s>|<[\s=\d]/ },
  code("xml", "xml svg", markup.XML),
  code("css", "css", braces.CSS, undefined, "css"),
  code("scss", "scss", braces.SCSS, "//"),
  code("less", "less", braces.SCSS, "//"),
  code("json", "json", braces.JSON_WITH_COMMENTS, undefined, "json"),
  code("jsonc", "jsonc", braces.JSON_WITH_COMMENTS, "//", "json"),
  code("latex", "tex", markup.LATEX, "%"),
  code("clojure", "clj cljs", scripts.LISP, ";"),
  code("lisp", "lisp el", scripts.LISP, ";"),
  code("commonlisp", "cl", scripts.LISP, ";"),
  code("scheme", "scm", scripts.LISP, ";"),
  code("racket", "rkt", scripts.LISP, ";"),
  code("lua", "lua", scripts.LUA, "--"),
  code("sql", "sql", scripts.SQL, "--"),
  { ...code("haskell", "hs", scripts.HASKELL, "--"), isOffside: true },
  code("ocaml", "ml mli", scripts.OCAML),
  { ...code("fsharp", "fs fsx", scripts.F_SHARP, "//"), isOffside: true },
  code("r", "r", scripts.R, "#"),
  code("julia", "jl", scripts.JULIA, "#"),
  code("matlab", "m", scripts.MATLAB, "%"),
  code("vb", "vb", scripts.BASIC, "'"),
  code("perl", "pl", scripts.PERL, "#"),
  code("elixir", "ex exs", scripts.ELIXIR, "#"),
  code("powershell", "ps1", scripts.POWERSHELL, "#"),
  code("terraform", "tf", scripts.TERRAFORM, "#"),
  { ...code("yaml", "yml yaml", scripts.YAML, "#", "yaml"), isOffside: true, notParsed: /\{[{%]/ },
  code("toml", "toml", scripts.TOML, "#"),
  { ...code("makefile", "mk makefile gnumakefile", scripts.RECIPES, "#"), isOffside: true, keepsTabs: true },
  code("dockerfile", "dockerfile", scripts.RECIPES, "#"),
  prose("markdown", "md", markup.MARKDOWN),
  prose("mdx", "mdx", markup.MARKDOWN),
  prose("quarto", "qmd rmd", markup.MARKDOWN),
  prose("restructuredtext", "rst"),
  { ...prose("plaintext", "txt"), keepsTabs: true },
  { ...prose("tsv", "tsv"), keepsTabs: true },
  prose("git-commit", "gitcommit"),
];

/** Where a client names no language, or one that is not known here, the file's name decides. */
export function languageOf({ language, uri }: { language: string; uri: string }): Language {
  const named = LANGUAGES.find(({ id }) => id === language);
  if (named) return named;
  const extension = (posix.extname(uri).slice(1) || posix.basename(uri)).toLowerCase();
  const alike = LANGUAGES.find(({ extensions }) => extensions.includes(extension));
  return { extensions: [], notation: GENERIC, ...alike, id: language || (alike?.id ?? "") };
}
