import { LRUCache } from "lru-cache";
import type { Templates } from "../../engine/templates";
import { readHeader } from "../../models/gguf/gguf-header";
import type { ModelFile } from "../../models/gguf/model-file";
import { ignoresToolFormat } from "../chat/calls";

/** Whether a model file can be offered tools, from its header alone. */
export class ToolSupport {
  private readonly known = new LRUCache<string, boolean>({ max: 16 });

  constructor(private readonly templates: Templates) {}

  async callsTools({ name, path, identity }: Pick<ModelFile, "name" | "path" | "identity">): Promise<boolean> {
    const key = `${path}\n${identity}`;
    const verdict = this.known.get(key) ?? (await this.inspect(name, path));
    this.known.set(key, verdict);
    return verdict;
  }

  private async inspect(name: string, path: string): Promise<boolean> {
    const header = readHeader(path, { briefly: false });
    const source = header?.get("tokenizer.chat_template.tool_use") ?? header?.get("tokenizer.chat_template");
    if (typeof source !== "string" || source === "") return false;
    if (ignoresToolFormat(`${name} ${String(header?.get("general.name"))}`)) return false;
    return (await this.templates.capabilitiesOf({ source, beginText: "", endText: "" })).callsTools;
  }
}
