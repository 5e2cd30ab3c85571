import { join, posix } from "node:path";
import { URI } from "vscode-uri";
import { countPrivateKeys, hasSecretName } from "../../privacy/secret-files";
import { languageOf } from "../../syntax/languages";
import type { Parsers } from "../../syntax/parsers";
import type { Found, Scope } from "../index-calls";
import { realPathInside } from "../roots";
import { readText, withPlainEndings } from "../text-files";
import { type Definition, definitionsOf } from "./definitions";
import { stampOf } from "./disk";
import { wordsOfFile } from "./file-words";
import type { FolderIndex } from "./folder-index";
import { maskedTextOf, type Piece } from "./pieces";
import { isTextWorthIndexing } from "./worth-indexing";

export interface FileText {
  lines: string[];
  definitions: Definition[];
}

interface Unsaved {
  text: string;
  definitions: Definition[];
  terms: Set<string>;
  length: number;
}

/** One index as one client sees it during one search: with its unsaved text, and without its own secret files. */
export class View {
  /** By the id of the file that each stands in for. */
  private readonly unsaved = new Map<number, Unsaved>();

  private constructor(
    readonly index: FolderIndex,
    private readonly prefix: string,
    private readonly secretFiles: readonly string[],
    private readonly parsers: Parsers,
  ) {}

  static async of(index: FolderIndex, scope: Scope, secretFiles: readonly string[], parsers: Parsers): Promise<View> {
    const view = new View(index, scope.prefix, secretFiles, parsers);
    for (const [path, given] of scope.openFiles) {
      const file = index.fileAt(path);
      const text = withPlainEndings(given);
      const fullPath = join(index.root, path);
      if (!file || (stampOf(fullPath) === file.stamp && text === readText(fullPath))) continue;
      const definitions = await definitionsOf(path, text, parsers);
      const { terms, length } = wordsOfFile(path, text, definitions);
      view.unsaved.set(file.id, { text, definitions, terms: new Set(terms), length });
    }
    return view;
  }

  filesWith(term: string, { isPrefix = false } = {}): number[] {
    const saved = this.index.table.store.filesWith(term, { isPrefix });
    if (this.unsaved.size === 0) return saved;
    const has = ({ terms }: Unsaved): boolean =>
      isPrefix ? [...terms].some((own) => own.startsWith(term)) : terms.has(term);
    const edited = [...this.unsaved].filter(([, file]) => has(file)).map(([id]) => id);
    return saved.filter((id) => !this.unsaved.has(id)).concat(edited);
  }

  lengthOf(id: number): number {
    return (this.unsaved.get(id) ?? this.index.table.get(id))?.length ?? 0;
  }

  pathOf(id: number): string {
    const file = this.index.table.get(id);
    return file ? file.folder + file.name : "";
  }

  isInScope(id: number): boolean {
    return this.index.table.get(id)?.folder.startsWith(this.prefix) === true;
  }

  /** As they were when the file was indexed. */
  definitionsOf(id: number): Definition[] {
    return this.unsaved.get(id)?.definitions ?? this.index.table.store.definitionsOf(id);
  }

  /** As it is now. Undefined if it is gone, or must not be quoted. */
  async read(id: number): Promise<FileText | undefined> {
    const { root, table } = this.index;
    const file = table.get(id);
    const path = this.pathOf(id);
    const real = file && realPathInside(root, join(root, path));
    if (!real || hasSecretName(posix.join(URI.file(root).path, path), this.secretFiles)) return undefined;
    const text = this.unsaved.get(id)?.text ?? readText(real);
    if (text === undefined || !isTextWorthIndexing(text) || countPrivateKeys(text) > 0) return undefined;
    const isStale = !this.unsaved.has(id) && stampOf(real) !== file.stamp;
    if (isStale) this.index.noteChange(file.folder, file.name);
    const definitions = isStale ? await definitionsOf(path, text, this.parsers) : this.definitionsOf(id);
    return { lines: text.split("\n"), definitions };
  }

  found(path: string, lines: readonly string[], piece: Piece): Found {
    const { id: language } = languageOf({ language: "", uri: path });
    const { name, from, to } = piece;
    return {
      root: this.index.root,
      path,
      name,
      startLine: from,
      endLine: to - 1,
      text: maskedTextOf(lines, piece),
      language,
    };
  }
}
