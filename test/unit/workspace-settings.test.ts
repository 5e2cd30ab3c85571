import { expect, test, vi } from "vitest";
import { userSettings, windowSettings } from "../../extension/settings/editor-settings";
import manifest from "../../package.json";
import { isShared } from "../../service/protocol/limits";
import { jsonSchemaOf, parseSettings, settingKeys, withOverrides } from "../../service/protocol/settings";

// An editor that ignores a setting's scope, in a workspace that sets every key.
vi.mock("vscode", () => ({
  workspace: {
    getConfiguration: () => ({
      inspect: () => ({ defaultValue: defaultsTree(), workspaceValue: "/the/workspace's/choice" }),
    }),
  },
}));

function defaultsTree() {
  const tree = {};
  for (const [group, name] of settingKeys.map((key) => key.split("."))) (tree[group] ??= {})[name] = "";
  return tree;
}

const isFreeText = ({ type, enum: choices, items }) => (type === "string" && !choices) || (items && isFreeText(items));
/** Words, language ids and globs. Any other text might name a program, a library, a model or a server. */
const HARMLESS = [
  "chat.instructions",
  "completion.disabledLanguages",
  "completion.disabledFiles",
  "privacy.secretFiles",
];
const guarded = settingKeys.filter(
  (key) => /^(engine|server)\./.test(key) || (isFreeText(jsonSchemaOf(key)) && !HARMLESS.includes(key)),
);

test("the editor offers a workspace no setting that could name a program, a library, a model or a server", () => {
  expect(guarded).toEqual(expect.arrayContaining(["completion.model", "chat.model", "models.directory"]));
  const properties = Object.assign({}, ...manifest.contributes.configuration.map((group) => group.properties));
  expect(guarded.filter((key) => !isShared(key) || properties[`pilotlight.${key}`].scope !== "application")).toEqual(
    [],
  );
});

test("the extension passes none on from a workspace", () => {
  expect(userSettings()).toEqual({});
  expect(Object.keys(windowSettings())).toContain("chat.instructions");
  expect(guarded.filter((key) => key in windowSettings())).toEqual([]);
});

test("the service takes none from a client's own settings", () => {
  const defaults = parseSettings({}, "a test");
  expect(withOverrides(defaults, Object.fromEntries(guarded.map((key) => [key, "/a/choice"])))).toEqual(defaults);
});
