import type { Position } from "vscode-languageserver-protocol";
import { URI } from "vscode-uri";
import type { Retention } from "../backends/retention";
import type { Policy } from "../privacy/policy";
import { languageOf } from "../syntax/languages";
import type { Parsers } from "../syntax/parsers";
import type { Client } from "../workspace/client";
import type { ClientNumber, ClientNumbers } from "../workspace/client-numbers";
import { Project } from "./context/project";
import { ownerOf, type Place } from "./request";

export interface Cursor {
  uri: string;
  position: Position;
  selectionEnd?: Position;
}

export interface PlacesOptions {
  parsers: Parsers;
  clientNumbers: ClientNumbers;
  closedFiles: Retention;
}

/** Looks up what is known at one client's cursors, and says when a file that has been looked at is closed. */
export class Places implements Disposable {
  readonly project: Project;

  private readonly policy: Policy;
  /** Taken on first use, so that commands which never complete do not push editors off their numbers. */
  private clientNumber?: ClientNumber;
  /** The open files that may have state in the cache. */
  private readonly used = new Set<string>();

  constructor(
    private readonly options: PlacesOptions,
    private readonly client: Client,
  ) {
    const { documents, folders } = client;
    this.policy = client.createPolicy();
    this.project = new Project({ documents, folders, policy: this.policy });
    documents.events.on("changed", (uri, editedLine) => {
      if (editedLine === undefined) this.releaseFiles((file) => !documents.hasFile(file));
      else this.project.note("edited", uri, editedLine);
    });
  }

  /** Takes the document as it is now, before anything is awaited. */
  async at({ uri, position, selectionEnd }: Cursor): Promise<Place> {
    const { parsers, clientNumbers, closedFiles } = this.options;
    const { documents, folders } = this.client;
    const document = documents.require(uri);
    const { settings } = this.client.caller(uri);
    const cells = documents.cellsAround(uri);
    const { name, workspace } = folders.locate(URI.parse(document.uri));
    const client = (this.clientNumber ??= clientNumbers.take()).value;
    this.used.add(document.uri);
    closedFiles.remove(ownerOf(client, document.uri));
    const [exclusion, syntax] = await Promise.all([
      this.policy.exclusionOf(document, settings),
      parsers.syntaxOf(languageOf(document)),
    ]);
    return {
      client,
      document,
      cells,
      position,
      selectionEnd,
      name,
      workspace: workspace?.toString(),
      exclusion,
      mayQuote: (other, settings) => this.project.mayQuote(other, workspace, settings),
      syntax,
      isManual: false,
    };
  }

  [Symbol.dispose](): void {
    this.releaseFiles(() => true);
    this.clientNumber?.[Symbol.dispose]();
  }

  private releaseFiles(isClosed: (uri: string) => boolean): void {
    for (const uri of [...this.used].filter(isClosed)) {
      this.used.delete(uri);
      if (this.clientNumber) this.options.closedFiles.add(ownerOf(this.clientNumber.value, uri));
    }
  }
}
