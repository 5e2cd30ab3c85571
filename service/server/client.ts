import { EventEmitter } from "node:events";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { URI } from "vscode-uri";
import { languageOf } from "../syntax/languages";
import type { ClientFiles } from "../privacy/named-files";
import { Policy } from "../privacy/policy";
import { GetFileSize, ReadFile, ReadFolder } from "../protocol/completion";
import type { SettingValues } from "../protocol/messages";
import type { ServerKeys } from "../protocol/team";
import { ClientSettings } from "./client-settings";
import { OpenDocuments } from "./documents";
import { WorkspaceFolders } from "./workspace-folders";

/** What one client has told the service: its documents, folders, settings and keys. */
export class Client {
  /** `editedLine` is set if the text was edited there, and not opened or closed. */
  readonly events = new EventEmitter<{ documentChanged: [uri: string, editedLine?: number] }>();
  readonly documents: OpenDocuments;
  readonly folders = new WorkspaceFolders();
  readonly settings = new ClientSettings();
  /** Undefined for a client that has not said, such as a command that only asks for the status. */
  serverKeys?: ServerKeys;
  /** Whether it answers the service's questions about its project. */
  sharesProject = false;

  constructor(private readonly connection: MessageConnection) {
    this.documents = new OpenDocuments(connection, (...change) => this.events.emit("documentChanged", ...change));
  }

  /** Its own settings, as they apply in an open document or else in none. */
  overrides(uri?: string): SettingValues {
    const document = uri === undefined ? undefined : this.documents.get(uri);
    if (!document || !this.settings.hasScopes) return this.settings.at({});
    const { workspace } = this.folders.locate(URI.parse(document.uri));
    return this.settings.at({ language: document.language || languageOf(document).id, folder: workspace?.toString() });
  }

  /** A policy trusts what it has read for a moment, so a new one is exactly up to date. */
  createPolicy(): Policy {
    return new Policy((file) => this.folders.locate(file).workspace, {
      isAvailable: () => this.sharesProject,
      read: async (uri) => (await this.connection.sendRequest(ReadFile, { uri: uri.toString() })) ?? undefined,
      sizeOf: async (uri) => (await this.connection.sendRequest(GetFileSize, { uri: uri.toString() })) ?? undefined,
      list: async (uri) => (await this.connection.sendRequest(ReadFolder, { uri: uri.toString() })) ?? undefined,
    });
  }

  surroundings(workingFolder?: string): ClientFiles {
    const workspaces = this.folders.all.map(({ uri }) => ({ uri: URI.parse(uri), isWorkspace: true }));
    const own = workingFolder === undefined ? [] : [{ uri: URI.parse(workingFolder), isWorkspace: false }];
    return {
      policy: this.createPolicy(),
      openFile: (uri) => this.documents.get(uri),
      folders: [...own, ...workspaces],
    };
  }
}
