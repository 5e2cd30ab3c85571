import { expect, test } from "vitest";
import { parseParams } from "../../service/lsp/validation";
import { PARAMS } from "../../service/protocol/schemas";

function* optionalFieldsOf(schema, path) {
  const { shape = {}, element, innerType, in: piped } = schema.def;
  for (const inner of [element, innerType, piped]) if (inner) yield* optionalFieldsOf(inner, path);
  for (const [name, field] of Object.entries(shape)) {
    if (field.def.type === "optional") yield [`${path} ${name}`, field];
    yield* optionalFieldsOf(field, `${path} ${name}`);
  }
}

test("every optional field of every message may be null", () => {
  const fields = Object.entries(PARAMS).flatMap(([method, schema]) => [...optionalFieldsOf(schema, method)]);
  expect(fields.map(([path]) => path)).toContain("pilotlight/chat messages attachments uri");
  expect(fields.filter(([, field]) => !field.safeParse(null).success).map(([path]) => path)).toEqual([]);
});

test("a client's settings, with its secret files, survive a wrong value in another of its options", () => {
  const settings = { "privacy.secretFiles": ["vault"] };
  const initializationOptions = { settings, watchStatus: 1, sharesProject: "yes" };
  expect(parseParams("initialize", { initializationOptions }).params.initializationOptions).toEqual({ settings });
});

test("a change whose range is null replaces the whole text", () => {
  const given = { textDocument: { uri: "a" }, contentChanges: [{ range: null, text: "b" }] };
  expect(parseParams("textDocument/didChange", given).params.contentChanges).toStrictEqual([{ text: "b" }]);
});

test.each([[undefined], [null], [[]]])("parameters of %j are none", (given) => {
  expect(parseParams("pilotlight/sleep", given)).toEqual({ params: {} });
  expect(parseParams("pilotlight/lend", given).error.problem).toMatch(/"id" is not valid/);
});
