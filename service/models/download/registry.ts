// A package's file, from the npm registry or the Python index that the user has configured.
import { hasCode, PilotlightError } from "../../base/errors";
import { httpUrlOf, type Network, rangeFrom, HttpError } from "../../base/http";
import { outputOf } from "../../base/system";
import type { FileSource } from "./download";

const NPM_TIMEOUT_MS = 20_000;

export interface Package {
  registry: "npm" | "pip";
  name: string;
  version: string;
}

const TITLES = { npm: "npm's registry", pip: "pip's index" };

/** How to get the same file by hand. */
export function fetchCommandOf({ registry, name, version }: Package): string {
  return registry === "npm" ? `npm pack ${name}@${version}` : `pip download --no-deps ${name}==${version}`;
}

/** `command` is the one that takes a file that was got by hand. */
export async function sourceOf(
  file: { name: string; package: Package },
  network: Network,
  { signal, command }: { signal?: AbortSignal; command: string },
): Promise<FileSource> {
  const { registry, name } = file.package;
  const address = TITLES[registry];
  const byHand = (problem: string): PilotlightError =>
    new PilotlightError("download-failed", {
      problem,
      remedy: `Get it with \`${fetchCommandOf(file.package)}\`, and give the file to \`${command} --file\`.`,
    });

  const configured = registry === "npm" ? await findNpmRegistry(name) : findPipIndex();
  if (configured === undefined) throw byHand("`npm config get registry` fails, so the registry is unknown.");
  const base = new URL(`${httpUrlOf(address, configured).replace(/\/+$/, "")}/${name}/`);
  if (base.username) throw byHand(`${address} holds a password, which Pilotlight does not send.`);
  const subject = `${name} from ${base.origin}`;
  return {
    address,
    async open(fromByte) {
      const url = registry === "npm" ? new URL(`-/${file.name}`, base) : await findInIndex(file.name, base, network);
      return network.get(url.href, rangeFrom(fromByte));
    },
    explain(error) {
      if (signal?.aborted) return signal.reason as unknown;
      if (error instanceof HttpError) return byHand(`Could not download ${subject} (HTTP ${error.status}).`);
      return network.explain(error, subject, address);
    },
  };
}

/** npm knows its own files and their order. */
async function findNpmRegistry(name: string): Promise<string | undefined> {
  const scope = /^@[^/]+/.exec(name)?.[0];
  try {
    for (const key of [...(scope ? [`${scope}:registry`] : []), "registry"]) {
      const value = (await outputOf("npm", ["config", "get", key], { timeout: NPM_TIMEOUT_MS })).trim();
      if (value !== "undefined") return value;
    }
  } catch (error) {
    if (!hasCode(error, "ENOENT")) return undefined;
  }
  return process.env.npm_config_registry || process.env.NPM_CONFIG_REGISTRY || "https://registry.npmjs.org/";
}

function findPipIndex(): string {
  return process.env.PIP_INDEX_URL || "https://pypi.org/simple/";
}

/** A project's page in a simple index (PEP 503) links to each of its files by name. */
async function findInIndex(fileName: string, project: URL, network: Network): Promise<URL> {
  const page = await network.get(project.href, { accept: "text/html" });
  const links = [...(await page.text()).matchAll(/href="([^"#]+)/g)].map(([, link = ""]) => link);
  const link = links.find((each) => each.endsWith(fileName));
  if (!link) throw new HttpError(404);
  return new URL(link, page.url);
}
