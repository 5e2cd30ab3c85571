// From bounds that no value meets, llama.cpp makes a grammar that writes broken JSON, and a client would retry in vain.
import { invalid } from "../errors";
import { type JsonSchema, mapSchemas } from "./schemas";

const COUNTED = ["Length", "Items", "Properties"];

export function refuseCrossedBounds(root: JsonSchema, param: string): void {
  mapSchemas(root, (schema) => {
    const counted = COUNTED.find((what) => Number(schema[`min${what}`]) > Number(schema[`max${what}`] ?? Infinity));
    if (counted) throw invalid(param, `Nothing can keep to it, since a min${counted} is above its max${counted}.`);
    if (!allowsNumber(schema))
      throw invalid(param, "Nothing can keep to it, since no number of its type is within its bounds.");
    return schema;
  });
}

function allowsNumber(schema: JsonSchema): boolean {
  const bound = (keyword: string, none: number): number =>
    typeof schema[keyword] === "number" ? schema[keyword] : none;
  const [least, above] = [bound("minimum", -Infinity), bound("exclusiveMinimum", -Infinity)];
  const [most, below] = [bound("maximum", Infinity), bound("exclusiveMaximum", Infinity)];
  if (schema.type === "integer")
    return Math.max(Math.ceil(least), Math.floor(above) + 1) <= Math.min(Math.floor(most), Math.ceil(below) - 1);
  return least <= most && least < below && above < most && above < below;
}
