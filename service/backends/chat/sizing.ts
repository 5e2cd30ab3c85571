// Counts a conversation's tokens, and cuts the attachments and tool results that would not fit.
import { type Attachment, callsIn, type Message, resultsIn, type ToolCall } from "../../protocol/chat";
import { withCallsAsText, withPairedCalls } from "./calls";

/** A guess at the template's own tokens around a message. The rendered prompt is checked afterwards. */
export const FRAME_TOKENS = 8;
/** The same for a call or a result. */
const TOOL_FRAME_TOKENS = 16;
/** What a message's attachments may take, which leaves room for the answer and a follow-up. */
const ATTACHMENTS_SHARE = 2 / 3;
/** What one step's results may take, which leaves room for the question and its attachments. */
const RESULTS_SHARE = 1 / 4;
/** No tokenizer gets more into a token on average, so longer text need not be counted. */
const CHARACTERS_PER_TOKEN_MAX = 16;

export type Count = (text: string) => Promise<number>;

export interface Piece {
  text: string;
  tokens: number;
}

interface Fitted extends Piece {
  label: string;
  isShortened: boolean;
}

export interface SizedMessage {
  role: Message["role"];
  body: Piece;
  /** `reminder` takes an attachment's place where the question before had the same. */
  attachments: (Fitted & { reminder: Piece })[];
  thinking: string;
  calls: ToolCall[];
  /** A message that has any has nothing else. Each is labelled with its tool's name. */
  results: (Fitted & { callId: string })[];
  /** Of its thinking, calls and results. */
  toolTokens: number;
}

export interface SizedConversation {
  sized: SizedMessage[];
  /** What was cut of the last message. */
  shortened: string[];
}

/** Undefined if the last message does not fit alone. */
export async function sizeConversation(
  { messages, tools = [] }: { messages: readonly Message[]; tools?: readonly unknown[] },
  budget: number,
  count: Count,
): Promise<SizedConversation | undefined> {
  const sized: SizedMessage[] = [];
  for (const message of withPairedCalls(tools.length > 0 ? messages : messages.map(withCallsAsText)))
    sized.push(await sizeMessage(message, sized.at(-1)?.calls ?? [], budget, count));
  const last = sized.at(-1);
  if (!last || last.body.tokens > budget) return undefined;
  const shortened = [
    ...last.attachments.flatMap(({ label, isShortened }) => (isShortened ? label : [])),
    ...last.results.flatMap(({ label, isShortened }) => (isShortened ? `the result of ${label}` : [])),
  ];
  return { sized, shortened };
}

async function sizeMessage(
  message: Message,
  callsBefore: ToolCall[],
  budget: number,
  count: Count,
): Promise<SizedMessage> {
  const { role, text, parts = [] } = message;
  // An answer stays as the model wrote it, since that is what the cache holds.
  const body = await pieceOf(role === "assistant" ? text : withUnixLines(text), budget, count);
  const room = Math.min(ATTACHMENTS_SHARE * budget, budget - body.tokens - FRAME_TOKENS);
  const attachments = await share(message.attachments ?? [], room, (each, own) => fitAttachment(each, own, count));
  const results = await share(resultsIn(message), RESULTS_SHARE * budget, async ({ callId, text }, own) => {
    const label = callsBefore.find(({ id }) => id === callId)?.name ?? "";
    const framed = (kept: string, isShortened: boolean): string =>
      isShortened ? `${kept}\n[The rest is left out.]` : kept;
    return { ...(await fit(withUnixLines(text), 0, framed, own, count)), label, callId };
  });

  const calls = callsIn(message);
  // Templates show thinking again only on the way to an answer, in the steps that call tools.
  const thinking = parts.flatMap((part) => (part.type === "thinking" && calls.length > 0 ? part.text : [])).join("");
  const called = calls.map(({ name, input }) => name + JSON.stringify(input)).join("");
  const pieces = [...results, ...(calls.length > 0 ? [await pieceOf(thinking + called, budget, count)] : [])];
  const toolTokens = pieces.reduce(
    (sum, { tokens }) => sum + tokens,
    TOOL_FRAME_TOKENS * (calls.length + results.length),
  );
  return { role, body, attachments, thinking, calls, results, toolTokens };
}

/** The smallest go first, so that what they leave of their share goes to the larger ones. */
async function share<Given extends { text: string }, Result extends Piece>(
  all: readonly Given[],
  room: number,
  fitInto: (given: Given, room: number) => Promise<Result>,
): Promise<Result[]> {
  const fitted = new Map<Given, Result>();
  for (const given of all.toSorted((a, b) => a.text.length - b.text.length)) {
    const result = await fitInto(given, room / (all.length - fitted.size));
    fitted.set(given, result);
    room -= result.tokens;
  }
  return all.flatMap((given) => fitted.get(given) ?? []);
}

async function fitAttachment(
  { label, text, language = "", focusLine = 0 }: Attachment,
  room: number,
  count: Count,
): Promise<SizedMessage["attachments"][number]> {
  const whole = withUnixLines(text).trimEnd();
  const focus = whole.split("\n", focusLine).reduce((offset, line) => offset + line.length + 1, 0);
  const framed = (kept: string, isShortened: boolean): string => {
    const fence = "`".repeat(
      (kept.match(/`{3,}/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3),
    );
    return `${label}${isShortened ? " (part of it)" : ""}:\n${fence}${language}\n${kept}\n${fence}`;
  };
  const reminder = await pieceOf(`${label}: as above.`, room, count);
  return { ...(await fit(whole, focus, framed, room, count)), label, reminder };
}

async function fit(
  whole: string,
  focus: number,
  framed: (kept: string, isShortened: boolean) => string,
  room: number,
  count: Count,
): Promise<Omit<Fitted, "label">> {
  for (let length = whole.length; ;) {
    const isShortened = length < whole.length;
    const piece = await pieceOf(framed(excerptOf(whole, focus, length), isShortened), room, count);
    if (piece.tokens <= room || length === 0) return { ...piece, isShortened };
    length = Math.floor((0.95 * length * Math.max(0, room)) / piece.tokens);
  }
}

/** At most `length` characters around `focus`, in whole lines unless one line is longer. */
function excerptOf(text: string, focus: number, length: number): string {
  const from = Math.max(0, Math.min(focus - Math.floor(length / 2), text.length - length));
  const cut = text.slice(from, from + length);
  const start = from > 0 ? cut.indexOf("\n") + 1 : 0;
  const end = from + length < text.length ? cut.lastIndexOf("\n") : cut.length;
  return (end > start ? cut.slice(start, end) : cut).toWellFormed();
}

async function pieceOf(text: string, limit: number, count: Count): Promise<Piece> {
  const atLeast = Math.ceil(text.length / CHARACTERS_PER_TOKEN_MAX);
  return { text, tokens: atLeast > limit ? atLeast : await count(text) };
}

function withUnixLines(text: string): string {
  return text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}
