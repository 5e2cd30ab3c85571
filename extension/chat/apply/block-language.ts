/** The editor's ids, each with what a fence may call it. Those in a row are near enough for code to pass between them. */
const FAMILIES: Record<string, string>[] = [
  { python: "py python3" },
  { javascript: "js mjs", typescript: "ts", javascriptreact: "jsx", typescriptreact: "tsx" },
  { c: "h", cpp: "c++ cc hpp", "cuda-cpp": "cuda" },
  { shellscript: "bash sh shell zsh console" },
  { json: "", jsonc: "" },
  { yaml: "yml", dockercompose: "" },
  { css: "", scss: "", less: "" },
  ...Object.entries({
    csharp: "cs c#",
    go: "golang",
    rust: "rs",
    ruby: "rb",
    kotlin: "kt",
    powershell: "pwsh ps1",
    java: "",
    sql: "",
    toml: "",
  }).map(([id, names]) => ({ [id]: names })),
];

export function editorLanguageOf(fence: string): string | undefined {
  const name = fence.toLowerCase();
  const entries = FAMILIES.flatMap((family) => Object.entries(family));
  return name === "" ? undefined : (entries.find(([, names]) => names.split(" ").includes(name))?.[0] ?? name);
}

/** False only if both are known, and differ. A page or a note may hold code of any language. */
export function mayGoInto(fence: string, fileLanguage: string): boolean {
  const [block, file] = [editorLanguageOf(fence) ?? "", fileLanguage].map((id) =>
    FAMILIES.find((family) => Object.hasOwn(family, id)),
  );
  return !block || !file || block === file;
}
