// llama.cpp's grammars ignore some of JSON Schema, such as a fraction's bounds. So an answer is also validated, last of all.
import { Ajv2020, type ValidateFunction } from "ajv/dist/2020";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../base/errors";
import { OUT_OF_TIME, withinMs } from "../../base/time-limit";
import { ApiError, invalid } from "../errors";
import { type JsonSchema, mapSchemas } from "./schemas";

/** A pattern may backtrack without end. */
const VALIDATE_MS_MAX = 1000;

/** Other languages' patterns have escapes that Unicode mode refuses. */
const regExp = Object.assign((pattern: string) => new RegExp(pattern, /\\p\{/i.test(pattern) ? "u" : ""), { code: "" });

/** An agent sends the same schemas with each step. */
const validators = new LRUCache<string, ValidateFunction>({
  max: 256,
  maxSize: 8 << 20,
  sizeCalculation: (_, key) => key.length,
});

/** Refuses the request if `schema` is not valid. The result throws unless some JSON keeps to it. */
export function checkFor(schema: JsonSchema, param: string): (json: string) => void {
  const key = JSON.stringify(schema);
  const validate = validators.get(key) ?? compile(schema, param);
  validators.set(key, validate);
  return (json) => {
    const fault = faultIn(json, validate);
    if (fault === undefined) return;
    const remedy = "llama.cpp cannot hold a model to all of a schema. Ask again, or say in the prompt what is allowed.";
    throw new ApiError(500, "schema_violated", `The model's answer breaks the schema: ${fault}. ${remedy}`, param);
  };
}

function compile(schema: JsonSchema, param: string): ValidateFunction {
  try {
    const ajv = new Ajv2020({ strict: false, validateFormats: false, logger: false, code: { regExp } });
    return ajv.compile(mapSchemas(schema, inLatestDraft));
  } catch (error) {
    throw invalid(param, `It must be a JSON Schema (${messageOf(error)}).`);
  }
}

/** Earlier drafts differ mostly in how they write a tuple. `$async` is no part of any, and would change how Ajv answers. */
function inLatestDraft({ $schema: _, $async: __, ...schema }: JsonSchema): JsonSchema {
  return Array.isArray(schema.items) ? { ...schema, prefixItems: schema.items, items: schema.additionalItems } : schema;
}

function faultIn(json: string, validate: ValidateFunction): string | undefined {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return "it is not JSON";
  }
  const isValid = withinMs(VALIDATE_MS_MAX, () => validate(value));
  if (isValid === OUT_OF_TIME) return "a pattern takes too long to match";
  const [error] = isValid ? [] : (validate.errors ?? []);
  return error && `${error.instancePath || "it"} ${String(error.message)}`;
}
