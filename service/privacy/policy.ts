// The one privacy policy. Everything that is bound for a model, a server, a stored chat or the log passes it: a file is
// excluded or not as a whole, and credentials are masked in whatever text is left. docs/privacy.md has the rules.
import { URI } from "vscode-uri";
import type { Settings } from "../protocol/settings";
import { type Disk, localDisk, type RemoteFiles } from "./files";
import { IgnoreFiles } from "./ignore-files";
import { RefreshingCache } from "./refreshing-cache";
import { findSecretPattern } from "./secret-files";

export type PrivacySettings = Pick<Settings, "privacy.secretFiles">;

/** Why a model does not see a file. */
export interface Exclusion {
  /** `private` is by .pilotlightignore. Only `git-ignored` gives way when the user chooses that very file. */
  kind: "secret" | "private" | "git-ignored";
  /** A clause that follows "because". */
  because: string;
}

export interface FileToCheck {
  uri: string;
  holdsPrivateKey: boolean;
}

export const HOLDS_KEY: Exclusion = { kind: "secret", because: "it holds a private key" };

/** For a file that the user has chosen explicitly, which overrides .gitignore and nothing else. */
export function unlessGitIgnored(exclusion: Exclusion | undefined): Exclusion | undefined {
  return exclusion?.kind === "git-ignored" ? undefined : exclusion;
}

/** The policy as it applies to one client's files. */
export class Policy {
  private readonly ignoreFiles: IgnoreFiles;
  private readonly exclusions = new RefreshingCache<Promise<Exclusion | undefined>>();

  constructor(
    private readonly workspaceOf: (file: URI) => URI | undefined,
    private readonly remote?: RemoteFiles,
  ) {
    this.ignoreFiles = new IgnoreFiles(remote);
  }

  /** Whether ignore files can be read where this file is. */
  reaches(file: URI): boolean {
    return this.ignoreFiles.reaches(file);
  }

  /** Undefined for another machine's file that the client does not share. */
  diskOf(file: URI): Disk | undefined {
    if (file.scheme === "file") return localDisk;
    return this.remote?.isAvailable() ? this.remote : undefined;
  }

  async exclusionOf({ uri, holdsPrivateKey }: FileToCheck, settings: PrivacySettings): Promise<Exclusion | undefined> {
    const patterns = settings["privacy.secretFiles"];
    const exclusion = await this.exclusions.get(`${uri}\n${patterns.join("\n")}`, () =>
      this.exclusionByPath(uri, patterns),
    );
    return holdsPrivateKey && exclusion?.kind !== "secret" ? HOLDS_KEY : exclusion;
  }

  private async exclusionByPath(uri: string, patterns: readonly string[]): Promise<Exclusion | undefined> {
    const pattern = findSecretPattern(uri, patterns);
    // The longest of the built-in patterns would tell a reader nothing.
    const isLong = pattern?.includes("{") && !patterns.includes(pattern);
    if (isLong) return { kind: "secret", because: "files with such a name hold secrets" };
    if (pattern !== undefined) return { kind: "secret", because: `it matches the secret-file pattern ${pattern}` };
    const location = URI.parse(uri);
    const workspace = this.workspaceOf(location);
    const ignored = await this.ignoreFiles.matchOf(location, workspace);
    if (!ignored) return undefined;
    const root = workspace?.path.replace(/\/?$/, "/") ?? "";
    const by = ignored.by.startsWith(root) ? ignored.by.slice(root.length) : ignored.by;
    return { kind: ignored.isOwn ? "private" : "git-ignored", because: `${by} excludes it` };
  }
}
