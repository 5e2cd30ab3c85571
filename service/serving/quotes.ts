import { isDeepStrictEqual } from "node:util";
import { URI } from "vscode-uri";
import type { Snippet } from "../completion/context/snippets";
import { readableLines } from "../completion/excerpt";
import { maskedForPrompt } from "../completion/masking";
import { Policy } from "../privacy/policy";
import { countPrivateKeys } from "../privacy/secret-files";
import type { InfillParams } from "../protocol/serving";
import type { Settings } from "../protocol/settings";

/** A longer part of a file would not fit the prompt anyway. */
const CHARACTERS_MAX = 50_000;

/**
 * The privacy policy, for the parts of other files that come with an infill. llama.vim quotes every buffer that it
 * enters, and the model copies from what it reads.
 */
export class Quotes {
  private readonly policy = new Policy(() => undefined);
  private last?: { allowed: Snippet[]; masked: Snippet[] };

  /** It is the same list for as long as its content is, so that a key neither masks nor tokenizes it again. */
  async snippetsOf(quoted: InfillParams["quoted"], settings: Settings): Promise<Snippet[]> {
    const allowed: Snippet[] = [];
    for (const { path, text } of quoted.filter((quote) => quote.text.length <= CHARACTERS_MAX)) {
      // The editor may run on Windows while we run in WSL.
      const uri = URI.file(path.replaceAll("\\", "/")).toString();
      const exclusion = await this.policy.exclusionOf({ uri, holdsPrivateKey: countPrivateKeys(text) > 0 }, settings);
      if (!exclusion) allowed.push({ uri, path, text });
    }
    if (!this.last || !isDeepStrictEqual(this.last.allowed, allowed)) {
      const masked = allowed.map((each) => ({ ...each, text: maskedForPrompt(readableLines(each.text).join("\n")) }));
      this.last = { allowed, masked };
    }
    return this.last.masked;
  }
}
