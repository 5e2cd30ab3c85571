import { URI } from "vscode-uri";
import * as z from "zod";
import { NamedFiles } from "../privacy/named-files";
import { Screening } from "../privacy/screening";
import type { ToolOutcome } from "../protocol/agent";
import type { AgentToolName } from "../protocol/agent-tools";
import { MASK } from "../protocol/privacy";
import type { ParsedParams } from "../protocol/schemas";
import type { ProjectSearch } from "../search/project-search";
import { withPlainEndings } from "../search/text-files";
import type { Client } from "../workspace/client";
import { excerptOf } from "./excerpt";
import { ToolRefusal } from "./refusal";
import { replaceOnce } from "./replacement";
import { WorkspaceFiles } from "./workspace-files";

const ENTRIES_MAX = 200;
const HITS = 5;
const HIT_LINES_MAX = 15;
const INDEX_WAIT_MS = 20_000;
/** More than a user would read before allowing it. */
const COMMAND_CHARACTERS_MAX = 2000;
/** These would make a command look other than it is. */
const UNSEEN = /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}]/u;

const path = z.string().max(4000);
const code = z.string().transform(withPlainEndings);
const newCode = code.refine((text) => !text.includes(MASK), `must not hold ${MASK}, which only stands for a secret`);

const INPUTS = {
  list: z.object({ path: path.default(".") }),
  search: z.object({ query: z.string().trim().min(1) }),
  read: z.object({ path, line: z.coerce.number().int().nullish() }),
  replace: z.object({ path, old: code, new: newCode }),
  create: z.object({ path, content: newCode }),
  run: z.object({
    folder: path.nullish(),
    command: z
      .string()
      .trim()
      .min(1)
      .max(COMMAND_CHARACTERS_MAX)
      .refine((text) => !UNSEEN.test(text), "must hold no control or invisible characters"),
  }),
} satisfies Record<AgentToolName, z.ZodType>;

/** Carries out one call of the agent's, as far as that changes nothing. */
export async function useTool(
  call: ParsedParams<"pilotlight/useTool">,
  client: Client,
  search: Pick<ProjectSearch, "search">,
  signal: AbortSignal,
): Promise<ToolOutcome> {
  const { settings } = client.caller();
  const known = client.files();
  const screening = new Screening(known, settings);
  const screen = (text: string): Promise<string> => screening.fileText(text, "a result");
  const result = async (text: string, failed = false): Promise<ToolOutcome> => ({
    type: "result",
    text: await screen(text),
    failed,
  });

  try {
    const files = new WorkspaceFiles(client, new NamedFiles(known, settings), call.unsaved);
    switch (call.name) {
      case "list": {
        const { entries, hasMore } = await files.list(inputOf(INPUTS.list, call.input).path, ENTRIES_MAX);
        return await result(
          [...entries, ...(hasMore ? ["[There are more. Use search.]"] : [])].join("\n") || "Nothing is there.",
        );
      }
      case "search": {
        const { query } = inputOf(INPUTS.search, call.input);
        const { hits, isComplete } = await search.search({ query, limit: HITS, waitMs: INDEX_WAIT_MS }, client, signal);
        const found: string[] = [];
        for (const { uri, startLine, text } of hits) {
          const file = await files.file(URI.parse(uri).fsPath).catch(() => undefined);
          if (file)
            found.push(`${file.name}, from line ${startLine + 1}\n${text.split("\n", HIT_LINES_MAX).join("\n")}`);
        }
        const nothing = isComplete
          ? "Nothing matches. Try other words."
          : "Nothing matches in the files indexed so far. Use list.";
        return await result(found.join("\n\n") || nothing);
      }
      case "read": {
        const input = inputOf(INPUTS.read, call.input);
        const file = await files.file(input.path);
        // All of it is screened, since a part may hold a credential without the name that gives it away.
        return await result(excerptOf(file.name, await screen(await files.textOf(file)), Math.max(1, input.line ?? 1)));
      }
      case "replace": {
        const input = inputOf(INPUTS.replace, call.input);
        const file = await files.file(input.path);
        const before = await files.textOf(file);
        return {
          type: "change",
          uri: file.uri.toString(),
          before,
          after: replaceOnce(file.name, before, await screen(before), input),
        };
      }
      case "create": {
        const input = inputOf(INPUTS.create, call.input);
        const file = await files.file(input.path);
        if (/[\\/]$/.test(input.path)) throw new ToolRefusal("Give a file's path. Its folders are made for it.");
        if (file.stats) throw new ToolRefusal(`${file.name} already exists. Read it, and use replace.`);
        return { type: "change", uri: file.uri.toString(), after: input.content };
      }
      case "run": {
        const { command, folder } = inputOf(INPUTS.run, call.input);
        return { type: "command", command, folder: (await files.folder(folder || ".")).uri.toString() };
      }
    }
  } catch (error) {
    if (error instanceof ToolRefusal) return result(error.message, true);
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (syscall) return result(`The system refused that (${String(code)}). Go on without it.`, true);
    throw error;
  }
}

function inputOf<Input>(schema: z.ZodType<Input>, given: unknown): Input {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const faults = error.issues.map((issue) => `"${issue.path.join(".")}": ${issue.message}.`);
  throw new ToolRefusal(`${faults.join(" ")} Correct the call.`);
}
