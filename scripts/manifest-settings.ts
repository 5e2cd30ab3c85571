import { isScoped, isShared } from "../service/protocol/limits";
import { jsonSchemaOf, type SettingKey, settingKeys } from "../service/protocol/settings";

/** The settings page's sections in order, by the first word of a key. */
const GROUPS: Record<string, string> = {
  completion: "Completion",
  nextEdit: "Next edits",
  chat: "Chat",
  models: "Models",
  idle: "Giving the GPU back",
  privacy: "Privacy",
  server: "Team server",
  engine: "Engine",
  cache: "Cache",
};

/**
 * VS Code makes a setting's heading from its key, and an extension cannot supply another: `gpuMemoryMiB` is always
 * "Gpu Memory Mi B". Released keys cannot change, so where the heading is garbled the description opens with the real one.
 */
const TITLES: Partial<Record<SettingKey, string>> = {
  "engine.kvType": "KV cache type",
  "engine.gpuMemoryMiB": "GPU memory limit, in MiB",
  "engine.gpuLayers": "Layers on the GPU",
  "engine.splitAcrossGpus": "Split across GPUs",
  "idle.keepKvOnGpu": "Keep the KV cache on the GPU",
  "idle.keepWeightsInRam": "Keep weights in RAM",
  "idle.stepAsideMiB": "Threshold for stepping aside, in MiB",
  "cache.hostMiB": "RAM limit, in MiB",
  "server.completionUrl": "Completion server URL",
  "server.chatUrl": "Chat server URL",
  "server.nextEditUrl": "Next-edit server URL",
};

export interface SettingsGroup {
  title: string;
  order: number;
  properties: Record<string, object>;
}

/** The extension manifest's `contributes.configuration`, from the settings schema. */
export function manifestSettings(): SettingsGroup[] {
  const stray = settingKeys.find((key) => !(groupOf(key) in GROUPS));
  if (stray) throw new Error(`"${stray}" is in no group. Add its first word to scripts/manifest-settings.ts.`);
  return Object.entries(GROUPS).flatMap(([group, title], order) => {
    const keys = settingKeys.filter((key) => groupOf(key) === group);
    return keys.length > 0 ? { title, order, properties: Object.fromEntries(keys.map(propertyOf)) } : [];
  });
}

function groupOf(key: SettingKey): string {
  return key.slice(0, key.indexOf("."));
}

function propertyOf(key: SettingKey, order: number): [string, object] {
  const { $schema: _, description, ...schema } = jsonSchemaOf(key);
  // Shared keys describe this machine: no workspace sets them, and they do not sync to another.
  const scope = isShared(key)
    ? { scope: "application", ignoreSync: true }
    : { scope: isScoped(key) ? "language-overridable" : "window" };
  const title = TITLES[key];
  const markdownDescription = title ? `**${title}.** ${String(description)}` : description;
  return [`pilotlight.${key}`, { ...schema, markdownDescription, ...scope, order }];
}
