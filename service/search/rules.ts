// A project's own instructions for models.
import { type URI, Utils } from "vscode-uri";
import { maskCredentials } from "../privacy/credentials";
import { NamedFiles } from "../privacy/named-files";
import type { ProjectRules } from "../protocol/search";
import type { Client } from "../workspace/client";
import { FILE_BYTES_MAX, RULES_CHARACTERS_MAX } from "./limits";
import { realPathInside, type Root, rootsOf } from "./roots";
import { withPlainEndings } from "./text-files";
import type { Disk } from "../privacy/files";

const RULE_FILES = ["AGENTS.md", ".github/copilot-instructions.md"];

/** `because` follows that word. */
type Reading = { text: string } | { because: string };

export async function rulesOf(client: Client, folder?: string): Promise<ProjectRules> {
  const roots = rootsOf(client, folder);
  const clientFiles = client.files();
  const files = new NamedFiles(clientFiles, client.caller().settings);
  const found: ProjectRules = { rules: [], withheld: [] };
  const seen = new Set<string>();
  let room = RULES_CHARACTERS_MAX;

  for (const root of roots) {
    const disk = clientFiles.policy.diskOf(root.uri);
    for (const path of RULE_FILES) {
      const uri = Utils.joinPath(root.uri, path).toString();
      const label = roots.length > 1 ? `${Utils.basename(root.uri)}/${path}` : path;
      const reading = disk && (await read(root, path, disk));
      if (!reading) continue;
      const whole = "text" in reading ? reading.text : "";
      const because = "because" in reading ? reading.because : (await files.exclusionOf(uri, whole))?.because;
      if (because) found.withheld.push(`${label} is not sent, because ${because}.`);
      if (because || whole === "" || seen.has(whole)) continue;
      seen.add(whole);

      const masked = maskCredentials(whole);
      const text = masked.length <= room ? masked : masked.slice(0, Math.max(0, masked.lastIndexOf("\n", room)));
      room -= text.length;
      if (text !== "") found.rules.push({ uri, label, text });
      if (masked !== whole) found.withheld.push(`Secrets are masked in ${label}.`);
      if (text === masked) continue;
      const what = text === "" ? `${label} is not sent` : `Only the start of ${label} is sent`;
      found.withheld.push(
        `${what}, because rules may have ${RULES_CHARACTERS_MAX.toLocaleString("en")} characters in all.`,
      );
    }
  }
  return found;
}

/** Undefined if there is no such file. */
async function read(root: Root, path: string, disk: Disk): Promise<Reading | undefined> {
  const file = Utils.joinPath(root.uri, path);
  const size = await disk.sizeOf(file).catch(() => undefined);
  if (size === undefined) return undefined;
  const because = reasonToDistrust(root, file);
  if (because) return { because };
  if (size > FILE_BYTES_MAX) return { because: "it is too large" };
  const text = await disk.read(file).catch(() => undefined);
  if (text === undefined || text.includes("\0")) return { because: "it is not readable UTF-8 text" };
  return { text: withPlainEndings(text).trim() };
}

function reasonToDistrust({ real }: Root, file: URI): string | undefined {
  if (real === undefined) return "it is on another machine, where a link cannot be told from a file";
  return realPathInside(real, file.fsPath) === undefined ? "it is a link to a file outside the folder" : undefined;
}
