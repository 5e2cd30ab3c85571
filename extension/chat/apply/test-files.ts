import { posix } from "node:path";

/** By extension, with `*` for the file's own name. The first is that of a new file. */
const CONVENTIONS: Partial<Record<string, string[]>> = {
  py: ["test_*", "*_test"],
  go: ["*_test"],
  dart: ["*_test"],
  rb: ["*_test", "*_spec", "test_*"],
  // Its tests go in the file that they test.
  rs: ["*"],
  ...Object.fromEntries(
    ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts"].map((extension) => [extension, ["*.test", "*.spec"]]),
  ),
  ...Object.fromEntries(["java", "kt", "php", "scala"].map((extension) => [extension, ["*Test", "*Tests"]])),
  ...Object.fromEntries(["cs", "swift"].map((extension) => [extension, ["*Tests", "*Test"]])),
};

/** The names that a file's tests may have. A file of tests has its own. */
export function testNamesFor(path: string): string[] {
  const { name, ext } = posix.parse(path);
  const patterns = CONVENTIONS[ext.slice(1)] ?? ["*_test", "test_*"];
  const isTest = patterns.some((pattern) =>
    new RegExp(`^${pattern.replace(".", "\\.").replace("*", ".+")}$`).test(name),
  );
  return isTest ? [name + ext] : patterns.map((pattern) => pattern.replace("*", () => name) + ext);
}
