import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import type { IgnoreFiles } from "../completion/context/ignore-files";
import { type Mark, type Offer, type Source } from "../completion/context/ranking";
import { type Chunk, chunksOf } from "../completion/context/snippets";
import { DOCUMENT_CHARACTERS_MAX } from "../completion/declining";
import type { Document } from "../completion/document";
import { withLinksFollowed } from "../completion/path-patterns";
import type { CompletionRequest } from "../completion/request";
import { secrecyOf } from "../completion/secrets";
import type { OpenDocuments } from "./documents";
import { isInside, type WorkspaceFolders } from "./workspace-folders";

const FILES_READ_MAX = 24;
const PLACES_REMEMBERED = 32;
/** Moves within this many lines are one visit. */
const VISIT_LINES = 10;

interface Visit extends Omit<Mark, "age"> {
  uri: string;
}

export interface ProjectParts {
  documents: OpenDocuments;
  folders: WorkspaceFolders;
  ignoreFiles: IgnoreFiles;
}

/** What one client's open documents have to offer. Nothing is read from disk but ignore files. */
export class Project {
  private readonly visits = new LRUCache<string, Visit>({ max: PLACES_REMEMBERED });
  private readonly chunks = new WeakMap<Document, { nearLine: number; chunks: Chunk[] }>();

  constructor(private readonly parts: ProjectParts) {}

  note(kind: "edited" | "viewed", uri: string, line: number): void {
    this.visits.set(`${kind} ${Math.floor(line / VISIT_LINES)} ${uri}`, { kind, uri, line });
  }

  /** `own` is the cursor's document, unless that is a notebook. */
  async offerFor(
    own: Document | undefined,
    request: CompletionRequest,
    definitions: { uri: string; line: number }[],
  ): Promise<Offer> {
    const { documents, folders } = this.parts;
    const marks = [
      ...definitions.map(({ uri, line }) => ({ uri, line, kind: "definition" as const, age: 0 })),
      ...[...this.visits.values()]
        .filter(({ uri }) => documents.get(uri)?.uri !== request.uri)
        .map((visit, age) => ({ ...visit, age })),
    ];
    const sources: Source[] = [];
    if (own) {
      const chunks = this.chunksOf(own, request.excerpt.line);
      sources.push({ path: request.name.path, chunks, marks: marks.filter(({ uri }) => uri === own.uri), isOwn: true });
    }
    const forbiddenPaths: string[] = [];
    for (const uri of new Set([...marks.map((mark) => mark.uri), ...documents.latestFirst()])) {
      if (sources.length + forbiddenPaths.length >= FILES_READ_MAX) break;
      const document = documents.get(uri);
      if (!document || document.uri === request.uri) continue;
      const { workspace, name } = folders.locate(URI.parse(document.uri));
      if (!workspace || workspace.toString() !== request.workspace) continue;

      const its = marks.filter((mark) => mark.uri === uri);
      if (await this.isForbidden(document, workspace, request)) forbiddenPaths.push(name.path);
      else sources.push({ path: name.path, chunks: this.chunksOf(document, its[0]?.line ?? 0), marks: its });
      await setImmediate(); // a key may be waiting
    }
    return { sources, forbiddenPaths };
  }

  private async isForbidden(document: Document, workspace: URI, { settings }: CompletionRequest): Promise<boolean> {
    const { ignoreFiles } = this.parts;
    const uri = URI.parse(document.uri);
    const real = withLinksFollowed(uri);
    return (
      document.text.length > DOCUMENT_CHARACTERS_MAX ||
      !ignoreFiles.reaches(uri) ||
      ![workspace, withLinksFollowed(workspace)].some((folder) => isInside(real, folder)) ||
      secrecyOf(document, settings["privacy.secretFiles"]) !== undefined ||
      (await ignoreFiles.excluderOf(uri, workspace)) !== undefined
    );
  }

  private chunksOf(document: Document, nearLine: number): Chunk[] {
    const known = this.chunks.get(document);
    const chunks = known?.nearLine === nearLine ? known.chunks : chunksOf(document.text, nearLine);
    this.chunks.set(document, { nearLine, chunks });
    return chunks;
  }
}
