import { setFlagsFromString } from "node:v8";

const NO_SUCH_FUNCTION = 1_000_000;
const ANY_FUNCTION = -1;

/**
 * Indexing makes each grammar hot, and V8 then takes 20 to 50 MiB to optimize its huge lexer, and keeps them. That costs
 * about as much time as it saves. The setting is the whole process's, so it is off only while files are being indexed.
 */
export function allowOptimizingWebAssembly(isAllowed: boolean): void {
  setFlagsFromString(`--wasm-tier-up-filter=${isAllowed ? ANY_FUNCTION : NO_SUCH_FUNCTION}`);
}
