import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import { withLinksFollowed } from "../../privacy/path-patterns";
import type { Policy } from "../../privacy/policy";
import { RefreshingCache } from "../../privacy/refreshing-cache";
import type { Settings } from "../../protocol/settings";
import type { Document } from "../../workspace/document";
import type { OpenDocuments } from "../../workspace/documents";
import { isInside, type WorkspaceFolders } from "../../workspace/workspace-folders";
import type { CompletionRequest } from "../request";
import type { Mark, ContextFile } from "./ranking";
import { type Chunk, chunksOf } from "./snippets";

const FILES_READ_MAX = 24;
const FILES_TRIED_MAX = 200;
const PLACES_REMEMBERED = 32;
/** Moves within this many lines are one visit. */
const VISIT_LINES = 10;

interface Visit extends Omit<Mark, "age"> {
  uri: string;
}

export interface ProjectParts {
  documents: OpenDocuments;
  folders: WorkspaceFolders;
  policy: Policy;
}

/** What one client's open documents have to offer. Nothing is read from disk but ignore files. */
export class Project {
  private readonly visits = new LRUCache<string, Visit>({ max: PLACES_REMEMBERED });
  private readonly chunks = new WeakMap<Document, { nearLine: number; chunks: Chunk[] }>();
  private readonly belonging = new RefreshingCache<boolean>();

  constructor(private readonly parts: ProjectParts) {}

  note(kind: "edited" | "viewed", uri: string, line: number): void {
    this.visits.set(`${kind} ${Math.floor(line / VISIT_LINES)} ${uri}`, { kind, uri, line });
  }

  /** `own` is the cursor's document, unless that is a notebook. */
  async filesFor(
    own: Document | undefined,
    request: CompletionRequest,
    definitions: { uri: string; line: number }[],
  ): Promise<ContextFile[]> {
    const { documents, folders } = this.parts;
    const isOther = (uri: string): boolean => documents.get(uri)?.uri !== request.uri;
    const marks = [
      ...definitions.map(({ uri, line }) => ({ uri, line, kind: "definition" as const, age: 0 })),
      ...[...this.visits.values()].filter(({ uri }) => isOther(uri)).map((visit, age) => ({ ...visit, age })),
    ];
    const fileOf = (uri: string, document: Document, nearLine?: number): ContextFile => {
      const its = marks.filter((mark) => mark.uri === uri);
      const { path } = folders.locate(URI.parse(document.uri)).name;
      return {
        uri,
        path,
        marks: its,
        chunks: this.chunksOf(document, nearLine ?? its[0]?.line ?? 0),
        isOwn: document === own,
      };
    };

    const files = own ? [fileOf(own.uri, own, request.excerpt.line)] : [];
    const others = [...new Set([...marks.map(({ uri }) => uri), ...documents.latestFirst()])].filter(isOther);
    for (const uri of others.slice(0, FILES_TRIED_MAX)) {
      const document = documents.get(uri);
      if (document && (await request.mayQuote(uri, request.settings))) files.push(fileOf(uri, document));
      if (files.length > FILES_READ_MAX) break;
      await setImmediate(); // a key may be waiting
    }
    return files;
  }

  /** A document that has been closed is judged by its path. */
  async mayQuote(uri: string, workspace: URI | undefined, settings: Settings): Promise<boolean> {
    const { documents, policy } = this.parts;
    const document = documents.get(uri);
    const file = document ?? { uri, holdsPrivateKey: false };
    if (!workspace || !policy.reaches(workspace) || document?.isTooLarge) return false;
    const belongs = this.belonging.get(`${file.uri} ${workspace.toString()}`, () =>
      this.belongsTo(workspace, file.uri),
    );
    return belongs && !(await policy.exclusionOf(file, settings));
  }

  /** Even with links followed. */
  private belongsTo(workspace: URI, uri: string): boolean {
    const { folders } = this.parts;
    const location = URI.parse(uri);
    if (folders.locate(location).workspace?.toString() !== workspace.toString()) return false;
    const real = withLinksFollowed(location);
    return isInside(real, workspace) || isInside(real, withLinksFollowed(workspace));
  }

  private chunksOf(document: Document, nearLine: number): Chunk[] {
    const known = this.chunks.get(document);
    const chunks = known?.nearLine === nearLine ? known.chunks : chunksOf(document.text, nearLine);
    this.chunks.set(document, { nearLine, chunks });
    return chunks;
  }
}
