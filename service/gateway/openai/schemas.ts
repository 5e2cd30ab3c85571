// Says a JSON Schema again in the terms from which llama.cpp makes a faithful grammar.
import { invalid } from "../errors";

export type JsonSchema = Record<string, unknown>;

/** The keywords that hold a schema or a list of them, and those that hold them by name. */
const HOLDERS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"];
const HOLDERS_BY_NAME = ["properties", "$defs", "definitions"];

const CLASSES: Partial<Record<string, string>> = { "\\d": "0-9", "\\w": "A-Za-z0-9_" };
const ESCAPE = /\\./g;
const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/g;

/** A copy in which `schema` and each one within it has been through `change`. */
export function mapSchemas(schema: JsonSchema, change: (each: JsonSchema) => JsonSchema): JsonSchema {
  const inner = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inner);
    return isObject(value) ? mapSchemas(value, change) : value;
  };
  const entries = Object.entries(schema).map(([keyword, value]): [string, unknown] => {
    if (HOLDERS_BY_NAME.includes(keyword) && isObject(value))
      return [keyword, Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]))];
    return [keyword, HOLDERS.includes(keyword) ? inner(value) : value];
  });
  return change(Object.fromEntries(entries));
}

/** llama.cpp takes no reference to the root, confuses names that differ only beyond ASCII, and drops a pattern with `\d`. */
export function forGrammar(root: JsonSchema, param: string): JsonSchema {
  const references: string[] = [];
  const restate = ({ $defs: _, definitions: __, ...schema }: JsonSchema): JsonSchema => {
    const { $ref, pattern } = schema;
    if ([schema.const, schema.enum].flat().some((value) => Number.isInteger(value) && !Number.isSafeInteger(value)))
      throw invalid(param, "It lists an integer beyond 2^53, which cannot be read exactly. Write that as a string.");
    if (typeof pattern === "string") schema.pattern = withPlainClasses(pattern);
    if (typeof $ref !== "string" || !isObject(targetOf($ref, root))) return schema;
    if (!references.includes($ref)) references.push($ref);
    return { ...schema, $ref: `#/$defs/ref${references.indexOf($ref)}` };
  };

  const restated = mapSchemas(root, restate);
  const $defs: JsonSchema = {};
  // The list grows as it is read.
  for (const [index, reference] of references.entries())
    $defs[`ref${index}`] = mapSchemas(targetOf(reference, root) as JsonSchema, restate);
  return references.length > 0 ? { ...restated, $defs } : restated;
}

function targetOf(reference: string, root: JsonSchema): unknown {
  const [start, ...steps] = reference.split("/");
  const keys = steps.map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
  return start === "#"
    ? keys.reduce<unknown>((value, key) => (value as JsonSchema | undefined)?.[key], root)
    : undefined;
}

function withPlainClasses(pattern: string): string {
  return pattern.replace(ESCAPE_OR_CLASS, (part) => {
    const plain = part.replace(ESCAPE, (escape) => CLASSES[escape] ?? escape);
    return part in CLASSES ? `[${plain}]` : plain;
  });
}

function isObject(value: unknown): value is JsonSchema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
