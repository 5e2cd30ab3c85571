import type { Position } from "vscode-languageserver-protocol";
import { URI } from "vscode-uri";
import type { Caller } from "../backends/backend";
import type { RemoteFiles } from "../privacy/files";
import type { ClientFiles } from "../privacy/named-files";
import { Policy } from "../privacy/policy";
import type { SettingValues } from "../protocol/messages";
import { type Settings, withOverrides } from "../protocol/settings";
import type { ServerKeys } from "../protocol/team";
import { ClientSettings } from "../settings/client-settings";
import { languageOf } from "../syntax/languages";
import { OpenDocuments } from "./documents";
import { WorkspaceFolders } from "./workspace-folders";

/** What the service can ask of a client that shares its project. */
export interface ProjectQueries extends Omit<RemoteFiles, "isAvailable"> {
  findDefinitions(uri: string, position: Position): Promise<{ uri: string; position: Position }[]>;
}

/** What one client has told the service: its documents, folders, settings and keys. */
export class Client {
  readonly documents = new OpenDocuments();
  readonly folders = new WorkspaceFolders();
  readonly settings = new ClientSettings();
  /** Undefined for a client that has not said, such as a command that only asks for the status. */
  serverKeys?: ServerKeys;
  /** Whether it answers `queries`. */
  sharesProject = false;
  /** A model on this machine, in place of both the chat model and the team server that the settings name. */
  chatModel?: string;

  constructor(
    private readonly sharedSettings: () => Settings,
    private readonly queries: ProjectQueries,
  ) {}

  /** Its keys, and its own settings over the shared ones, as they apply in an open document or else in none. */
  caller(uri?: string): Caller {
    const { serverKeys: keys, chatModel } = this;
    const settings = withOverrides(this.sharedSettings(), this.overrides(uri));
    if (chatModel === undefined) return { settings, keys };
    return { settings: { ...settings, "chat.model": chatModel, "server.chatUrl": "" }, keys, chatModel };
  }

  /** A policy trusts what it has read for a moment, so a new one is exactly up to date. */
  createPolicy(): Policy {
    const remoteFiles = { ...this.queries, isAvailable: () => this.sharesProject };
    return new Policy((file) => this.folders.locate(file).workspace, remoteFiles);
  }

  /** What the privacy policy needs to judge this client's chat messages. */
  files(workingFolder?: string): ClientFiles {
    const workspaces = this.folders.all.map(({ uri }) => ({ uri: URI.parse(uri), isWorkspace: true }));
    const own = workingFolder === undefined ? [] : [{ uri: URI.parse(workingFolder), isWorkspace: false }];
    return {
      policy: this.createPolicy(),
      openFile: (uri) => this.documents.get(uri),
      folders: [...own, ...workspaces],
    };
  }

  /** Where the names near a position are defined. Empty if the client cannot say. */
  async findDefinitions(uri: string, position: Position): Promise<{ uri: string; line: number }[]> {
    const found = this.sharesProject ? await this.queries.findDefinitions(uri, position).catch(() => []) : [];
    return found.map(({ uri, position: { line } }) => ({ uri, line }));
  }

  private overrides(uri?: string): SettingValues {
    const document = uri === undefined ? undefined : this.documents.get(uri);
    if (!document || !this.settings.hasScopes) return this.settings.at({});
    const { workspace } = this.folders.locate(URI.parse(document.uri));
    return this.settings.at({ language: document.language || languageOf(document).id, folder: workspace?.toString() });
  }
}
