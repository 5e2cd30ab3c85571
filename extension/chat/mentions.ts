import { LRUCache } from "lru-cache";
import { Uri } from "vscode";
import type { Mention } from "../../service/protocol/panel";
import { FindSymbols, type Hit } from "../../service/protocol/search";
import type { ServiceLink } from "../connection/service-link";
import { type AttachmentSource, fileSource, nameOf } from "./attachment-sources";
import { folderSource } from "./folder-source";
import { definitionOf } from "./search/hits";
import { isSearchOn } from "./search/question-search";
import type { WorkspaceFiles } from "./workspace-files";

const SYMBOLS_MAX = 4;
const SYMBOL_QUERY = /^[^\s/\\]{2,200}$/;

/** The files, folders and symbols that an @ may mean. */
export class Mentions {
  /** The page may still be showing the list for a few keys ago. */
  private readonly offered = new LRUCache<string, AttachmentSource>({ max: 200 });
  private latestQuery?: string;

  constructor(
    private readonly link: ServiceLink,
    private readonly files: WorkspaceFiles,
  ) {}

  /** Symbols may have to wait for the index, so they come in a second list, after the files. */
  async find(query: string, show: (mentions: Mention[]) => void): Promise<void> {
    const { link, files } = this;
    this.latestQuery = query;
    const paths = (await files.matching(query)).map((file) =>
      this.offer(file.label.endsWith("/") ? folderSource(file, files, link) : fileSource(file.uri), file.label),
    );
    if (this.latestQuery !== query) return;
    show(paths);
    if (!isSearchOn() || !SYMBOL_QUERY.test(query)) return;
    // The word may be no mention at all, so a failure is not worth a message.
    const hits = await this.symbols(query).catch(() => []);
    const symbols = hits.flatMap((hit) => (hit.name === undefined ? [] : this.offer(this.sourceOf(hit), hit.name)));
    if (this.latestQuery === query && symbols.length > 0) show([...paths, ...symbols]);
  }

  sourceFor(id: string): AttachmentSource | undefined {
    return this.offered.get(id);
  }

  private offer(source: AttachmentSource, name: string): Mention {
    const { id, icon, label } = source;
    this.offered.set(id, source);
    return { id, icon, name, place: label === name ? undefined : label };
  }

  private async symbols(query: string): Promise<Hit[]> {
    return (await this.link.connect()).sendRequest(FindSymbols, { query, limit: SYMBOLS_MAX });
  }

  private sourceOf(hit: Hit): AttachmentSource {
    const file = nameOf(Uri.parse(hit.uri));
    const { label } = definitionOf(hit, file);
    // The file may change before the question is sent. Of namesakes in it, the nearest is meant.
    const read: AttachmentSource["read"] = async () => {
      const distanceOf = ({ startLine }: Hit): number => Math.abs(startLine - hit.startLine);
      const [current = hit] = (await this.symbols(hit.name ?? ""))
        .filter(({ uri, name }) => uri === hit.uri && name === hit.name)
        .sort((a, b) => distanceOf(a) - distanceOf(b));
      return [definitionOf(current, file)];
    };
    return { id: `symbol ${label}`, label, icon: "symbol-method", read };
  }
}
