import { readFile, stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import {
  DidChangeConfigurationNotification,
  DidOpenTextDocumentNotification,
  InlineCompletionTriggerKind,
  type Position,
} from "vscode-languageserver-protocol";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { MESSAGE_BYTES_MAX } from "../client/framing";
import { FILE_TOO_LARGE } from "../completion/declining";
import { Complete, type CompletionAnswer } from "../protocol/completion";
import { GetStatus } from "../protocol/messages";
import { linesWithinLimits } from "../workspace/document";
import { printJson, printWarnings } from "./output";
import { sendServerKeys } from "./server-keys";
import { withService } from "./service-client";

export async function complete(place: string, { json }: { json?: boolean }): Promise<void> {
  const { path, position } = parsePlace(place);
  const { items, report, declined } = await ask(path, await readText(path), position);

  const [item] = items;
  const suggestion = typeof item?.insertText === "string" ? item.insertText : "";
  const replaces = item?.range ? Math.max(0, item.range.end.character - position.character) : 0;
  const stepsOut = item?.range?.start.character === 0 && position.character > 0;
  if (json) printJson({ text: suggestion, replaces, stepsOut, ...report, declined });
  else if (suggestion !== "") console.log(suggestion);
  if (declined) {
    console.error(`pilotlight: no suggestion. ${declined.reason}`);
    process.exitCode = 1;
  }
}

async function ask(path: string, text: string | undefined, position: Position): Promise<CompletionAnswer> {
  const lines = text === undefined ? undefined : linesWithinLimits(text);
  if (text === undefined || !lines) return { items: [], declined: FILE_TOO_LARGE };
  checkPosition(path, lines, position);
  const uri = pathToFileURL(path).href;
  return withService(async (connection) => {
    await sendServerKeys(connection);
    const textDocument = { uri, languageId: "", version: 1, text };
    await connection.sendNotification(DidOpenTextDocumentNotification.type, { textDocument });
    const settings = { "completion.alternatives": 0 };
    await connection.sendNotification(DidChangeConfigurationNotification.type, { settings });
    const context = { triggerKind: InlineCompletionTriggerKind.Invoked };
    const answer = await connection.sendRequest(Complete, { textDocument: { uri }, position, context });
    printWarnings(await connection.sendRequest(GetStatus), ["completion"]);
    return answer;
  });
}

function parsePlace(place: string): { path: string; position: Position } {
  const [, path, line, column] = /^(.+):([1-9]\d*):([1-9]\d*)$/s.exec(place) ?? [];
  if (path !== undefined) return { path, position: { line: Number(line) - 1, character: Number(column) - 1 } };
  throw new PilotlightError("bad-argument", {
    problem: `"${place}" is not FILE:LINE:COLUMN.`,
    remedy: "Lines and columns count from 1, as in src/main.py:12:5.",
  });
}

/** Undefined if it is too large even to send. */
async function readText(path: string): Promise<string | undefined> {
  try {
    if ((await stat(path)).size > MESSAGE_BYTES_MAX) return undefined;
    return new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path));
  } catch (error) {
    throw new PilotlightError(
      "bad-argument",
      hasCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA")
        ? { problem: `${path} is not UTF-8 text.`, remedy: "Save it as UTF-8, or open it in an editor." }
        : { problem: `Cannot read ${path} (${messageOf(error)}).`, remedy: "Check the path." },
    );
  }
}

/** LSP would move such a position to the nearest real one, and answer another question than the one asked. */
function checkPosition(path: string, lines: string[], { line, character }: Position): void {
  const length = lines[line]?.length;
  if (length !== undefined && character <= length) return;
  throw new PilotlightError(
    "bad-argument",
    length === undefined
      ? { problem: `${path} has no line ${line + 1}.`, remedy: `Its last is ${lines.length}.` }
      : { problem: `Line ${line + 1} of ${path} has no column ${character + 1}.`, remedy: `It ends at ${length + 1}.` },
  );
}
