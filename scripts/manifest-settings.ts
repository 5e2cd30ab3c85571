import { isShared, jsonSchemaOf, settingKeys } from "../service/protocol/settings";

/** The extension manifest's `contributes.configuration`, from the settings schema. */
export function manifestSettings(): object {
  const properties = settingKeys.map((key): [string, object] => {
    const { $schema: _, description, ...schema } = jsonSchemaOf(key);
    // Shared keys describe this machine: no workspace sets them, and they do not sync to another.
    const scope = isShared(key) ? { scope: "application", ignoreSync: true } : { scope: "window" };
    return [`pilotlight.${key}`, { ...schema, markdownDescription: description, ...scope }];
  });
  return { title: "Pilotlight", properties: Object.fromEntries(properties) };
}
