// The starter model for tests and benchmarks, kept outside the checkout.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { STARTER } from "../../service/models/catalogue";
import { downloadFile } from "../../service/models/download/download";
import { Hub } from "../../service/models/download/hub";
import { planFromCatalogue } from "../../service/models/download/plan";
import { convertSmolLm } from "../../service/models/gguf/convert";
import { developerCache } from "../paths";

/** Three spare control tokens. The model never learned them as markers: right for counting and timing only. */
const SPARE_MARKERS = {
  "tokenizer.ggml.fim_pre_token_id": 11,
  "tokenizer.ggml.fim_suf_token_id": 12,
  "tokenizer.ggml.fim_mid_token_id": 13,
};

/** The publisher's files, as the hub serves them. */
export async function starterSources(): Promise<string> {
  const folder = join(developerCache, `starter-${STARTER.revision}`);
  if (existsSync(folder)) return folder;
  await mkdir(developerCache, { recursive: true });
  const draft = await mkdtemp(`${folder}-`);
  try {
    await using hub = new Hub();
    const order = await planFromCatalogue(hub, STARTER, {});
    for (const file of order.files) await downloadFile(order, file, join(draft, file.name), { hub });
    await rename(draft, folder);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}

export async function writeStarter(
  path: string,
  { withMarkers = false, chatTemplate }: { withMarkers?: boolean; chatTemplate?: string } = {},
): Promise<string> {
  const overrides = {
    ...(withMarkers ? SPARE_MARKERS : {}),
    ...(chatTemplate ? { "tokenizer.chat_template": chatTemplate } : {}),
  };
  await convertSmolLm(await starterSources(), path, overrides);
  return path;
}
