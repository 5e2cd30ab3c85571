// A project's own instructions for models.
import { Utils } from "vscode-uri";
import { maskCredentials } from "../privacy/credentials";
import type { Disk } from "../privacy/files";
import { NamedFiles } from "../privacy/named-files";
import type { ProjectRules } from "../protocol/search";
import type { Client } from "../workspace/client";
import { FILE_BYTES_MAX, RULES_CHARACTERS_MAX } from "./limits";
import { parseUri, realPathInside, type Root, rootsOf } from "./roots";
import { withPlainEndings } from "./text-files";

const RULE_FILES = ["AGENTS.md", ".github/copilot-instructions.md"];

/** `because` follows that word. */
type Reading = { text: string } | { because: string };

export async function rulesOf(client: Client, folder?: string): Promise<ProjectRules> {
  const all = rootsOf(client, folder);
  const asked = all.filter(({ uri }) => uri.toString() === parseUri(folder ?? "")?.toString());
  const roots = asked.length > 0 ? asked : all;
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
  const because = await reasonToDistrust(root, path, disk);
  if (because) return { because };
  if (size > FILE_BYTES_MAX) return { because: "it is too large" };
  const text = await disk.read(file).catch(() => undefined);
  if (text === undefined || text.includes("\0")) return { because: "it is not readable UTF-8 text" };
  return { text: withPlainEndings(text).trim() };
}

/** A cloned repository could link its rules to any of the user's files. */
async function reasonToDistrust({ uri, real }: Root, path: string, disk: Disk): Promise<string | undefined> {
  if (real !== undefined) {
    const isInside = realPathInside(real, Utils.joinPath(uri, path).fsPath) !== undefined;
    return isInside ? undefined : "it is a link to a file outside the folder";
  }
  const names = path.split("/");
  for (const [depth, name] of names.entries()) {
    const entries = await disk.list(Utils.joinPath(uri, ...names.slice(0, depth))).catch(() => undefined);
    const entry = entries?.find((one) => one.name === name);
    if (!entry?.isFolder && !entry?.isFile) return "it may be a link, which cannot be followed on another machine";
  }
  return undefined;
}
