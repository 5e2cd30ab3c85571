/** The editor's language ids, each with its other names in a code fence. Code may pass between those in one row. */
const FAMILIES: Record<string, string>[] = [
  { python: "py python3" },
  { javascript: "js mjs", typescript: "ts", javascriptreact: "jsx", typescriptreact: "tsx" },
  { c: "h", cpp: "c++ cc hpp", "cuda-cpp": "cuda" },
  { shellscript: "bash sh shell zsh console" },
  { json: "", jsonc: "" },
  { yaml: "yml", dockercompose: "" },
  { css: "", scss: "", less: "" },
  { csharp: "cs c#" },
  { go: "golang" },
  { rust: "rs" },
  { ruby: "rb" },
  { kotlin: "kt" },
  { powershell: "pwsh ps1" },
  { java: "" },
  { sql: "" },
  { toml: "" },
];

export function editorLanguageOf(fence: string): string | undefined {
  const name = fence.toLowerCase();
  const entries = FAMILIES.flatMap((family) => Object.entries(family));
  return name === "" ? undefined : (entries.find(([, names]) => names.split(" ").includes(name))?.[0] ?? name);
}

/** False only if both languages are known and unrelated. Others, such as HTML and Markdown, may hold any code. */
export function mayGoInto(fence: string, fileLanguage: string): boolean {
  const [block, file] = [editorLanguageOf(fence) ?? "", fileLanguage].map((id) =>
    FAMILIES.find((family) => Object.hasOwn(family, id)),
  );
  return !block || !file || block === file;
}
