import { randomUUID } from "node:crypto";
import { ProgressLocation, window } from "vscode";
import { PilotlightError } from "../../service/base/errors";
import type { ChatAnswer } from "../../service/protocol/chat";
import { askThrough } from "../chat/ask";
import { contextTokensOf } from "../chat/panel-status";
import { namesOf, readRules, withRules } from "../chat/project-rules";
import type { ServiceLink } from "../connection/service-link";
import type { GitRepository } from "../editor/git";
import { inform, withoutLinks } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import { exampleOf, messageIn, typedIn } from "./message-text";
import { stagedChanges } from "./staged-changes";

const SYSTEM_PROMPT = `You write git commit messages. Reply with the message alone, as plain text with no fences or quotes.
Its first line says what the change does, in at most 72 characters. Add a short body after an empty line only if that line cannot say it all.`;
const EXAMPLES_MAX = 8;
/** Attachments get half of the context, a diff has about three characters to a token, and the examples need room too. */
const CHARACTERS_PER_CONTEXT_TOKEN = 1.1;
/** More would take longer to read, and add little to a message. */
const CHARACTERS_MAX = 24_000;
const NOTES_SHOWN_MAX = 5;

/** Writes a message into a repository's input box, below whatever the user has typed there. */
export class CommitMessageWriter {
  /** Both by the repository's address. */
  private readonly running = new Map<string, AbortController>();
  private readonly lastWritten = new Map<string, string>();

  constructor(
    private readonly link: ServiceLink,
    private readonly statusItem: StatusItem,
  ) {}

  async write(gitPath: string, repository: GitRepository): Promise<void> {
    const address = repository.rootUri.toString();
    const stopping = new AbortController();
    this.running.get(address)?.abort();
    this.running.set(address, stopping);
    const answer = await this.ask(gitPath, repository, stopping);
    if (stopping.signal.aborted || answer.ending === "stopped") return;

    const message = messageIn(answer.text);
    if (message === "") {
      throw new PilotlightError("bad-argument", {
        problem: "The model answered with no message.",
        remedy: "Try again, or choose a larger chat model.",
      });
    }
    // Read only now, since the user may have typed meanwhile.
    const typed = this.typedFor(repository);
    repository.inputBox.value = typed === "" ? message : `${typed}\n\n${message}`;
    this.lastWritten.set(address, message);

    const notes = [...(answer.ending === "limit" ? ["The message was cut off."] : []), ...(answer.withheld ?? [])];
    const more =
      notes.length > NOTES_SHOWN_MAX ? [`${notes.length - NOTES_SHOWN_MAX} more are left out or masked.`] : [];
    if (notes.length > 0) void inform([...notes.slice(0, NOTES_SHOWN_MAX), ...more].join(" "));
  }

  dispose(): void {
    for (const stopping of this.running.values()) stopping.abort();
  }

  private async ask(gitPath: string, repository: GitRepository, stopping: AbortController): Promise<ChatAnswer> {
    const { link, statusItem } = this;
    const title = "Pilotlight is writing a commit message";
    const options = { location: ProgressLocation.Notification, title, cancellable: true };
    return window.withProgress(options, async (progress, token) => {
      token.onCancellationRequested(() => stopping.abort());
      const rules = await readRules(link, repository.rootUri);
      if (rules.rules.length > 0) progress.report({ message: withoutLinks(`following ${namesOf(rules)}`) });
      const characters = CHARACTERS_PER_CONTEXT_TOKEN * contextTokensOf(statusItem.situation.status);
      const [changes, examples] = await Promise.all([
        stagedChanges(link, gitPath, repository.rootUri, Math.min(CHARACTERS_MAX, characters)),
        recentMessages(repository),
      ]);
      const typed = this.typedFor(repository);
      const text = [
        "Write the commit message for the staged changes.",
        examples !== "" && "Follow the style and language of the earlier messages, but not their content.",
        typed !== "" && `The author's notes on it:\n${typed}`,
      ];
      const earlier = examples === "" ? [] : [{ label: "Earlier commit messages", text: examples }];
      const attachments = [...earlier, ...changes.attachments];
      const params = {
        id: randomUUID(),
        system: SYSTEM_PROMPT,
        thinking: false,
        folder: repository.rootUri.toString(),
        messages: [{ role: "user" as const, text: text.filter(Boolean).join("\n"), attachments }],
      };
      const answer = await askThrough(link)(withRules(params, rules), stopping.signal, () => undefined);
      return { ...answer, withheld: [...changes.withheld, ...rules.withheld, ...(answer.withheld ?? [])] };
    });
  }

  private typedFor({ inputBox, rootUri }: GitRepository): string {
    return typedIn(inputBox.value, this.lastWritten.get(rootUri.toString()));
  }
}

async function recentMessages(repository: GitRepository): Promise<string> {
  // Git's log fails in a repository with no commits. Merges are left out, since git wrote their messages.
  const commits = await repository.log({ maxEntries: EXAMPLES_MAX, maxParents: 1 }).catch(() => []);
  return commits.map(({ message }) => exampleOf(message)).join("\n---\n");
}
