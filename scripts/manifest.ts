import { writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../package.json";
import { manifestSettings } from "./manifest-settings";
import { root } from "./paths";

const updated = { ...manifest, contributes: { ...manifest.contributes, configuration: manifestSettings() } };
writeFileSync(join(root, "package.json"), `${JSON.stringify(updated, null, 2)}\n`);
