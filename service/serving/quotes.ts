import { isDeepStrictEqual } from "node:util";
import type { Snippet } from "../completion/context/snippets";
import { readableLines } from "../completion/excerpt";
import { maskedForPrompt } from "../completion/masking";
import { Policy } from "../privacy/policy";
import { countPrivateKeys } from "../privacy/secret-files";
import type { InfillParams, Quote } from "../protocol/serving";
import type { Settings } from "../protocol/settings";
import { QuotedFiles } from "./quoted-files";

/** A longer part of a file would not fit the prompt anyway. */
const CHARACTERS_MAX = 50_000;

/**
 * The privacy policy, for the parts of other files that come with an infill. llama.vim quotes every buffer that it
 * enters, and the model copies from what it reads.
 */
export class Quotes {
  private readonly policy = new Policy(() => undefined);
  private readonly files = new QuotedFiles();
  private last?: { allowed: Snippet[]; masked: Snippet[] };

  /** It is the same list for as long as its content is, so that a key neither masks nor tokenizes it again. */
  async snippetsOf({ quoted, folders = [] }: InfillParams, settings: Settings): Promise<Snippet[]> {
    const allowed: Snippet[] = [];
    for (const quote of quoted.filter(({ text }) => text.length <= CHARACTERS_MAX)) {
      const uri = await this.allowedFileOf(quote, folders, settings);
      if (uri) allowed.push({ uri, ...quote });
    }
    if (!this.last || !isDeepStrictEqual(this.last.allowed, allowed)) {
      const masked = allowed.map((each) => ({ ...each, text: maskedForPrompt(readableLines(each.text).join("\n")) }));
      this.last = { allowed, masked };
    }
    return this.last.masked;
  }

  /** Undefined if its file is excluded, or cannot be found: nothing is then known of its ignore rules. */
  private async allowedFileOf(quote: Quote, folders: string[], settings: Settings): Promise<string | undefined> {
    if (countPrivateKeys(quote.text) > 0) return undefined;
    const files = await this.files.filesOf(quote, folders);
    const exclusions = await Promise.all(files.map((file) => this.policy.exclusionOf(file, settings)));
    return exclusions.some(Boolean) ? undefined : files[0]?.uri;
  }
}
