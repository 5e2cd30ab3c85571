// Which part of a conversation the model sees. It depends only on the messages so far, so each turn agrees with the last.
import type { Attachment, Message } from "../../protocol/chat";

/** A guess at the template's own tokens around a message. The rendered prompt is checked afterwards. */
const FRAME_TOKENS = 8;
/** After a cut this much of the budget is in use, so that many turns pass before the next. */
const KEPT_SHARE = 0.5;
/** What a message's attachments may take, which leaves room for the answer and a follow-up. */
const ATTACHMENTS_SHARE = 2 / 3;
/** No tokenizer gets more into a token on average, so longer text need not be counted. */
const CHARACTERS_PER_TOKEN_MAX = 16;

export interface Turn {
  role: "system" | "user" | "assistant";
  content: string;
}

export type Count = (text: string) => Promise<number>;

interface Part {
  text: string;
  tokens: number;
}

export interface SizedMessage {
  role: Message["role"];
  body: Part;
  /** `reminder` takes an attachment's place where the question before had the same. */
  attachments: (Part & { label: string; isShortened: boolean; reminder: Part })[];
}

export interface SizedConversation {
  sized: SizedMessage[];
  /** The labels of the question's attachments that were cut. */
  shortened: string[];
}

/** Undefined if the question, which is the last message, does not fit alone. */
export async function sizeConversation(
  messages: readonly Message[],
  budget: number,
  count: Count,
): Promise<SizedConversation | undefined> {
  const sized: SizedMessage[] = [];
  for (const message of messages) sized.push(await sizeMessage(message, budget, count));
  const question = sized.at(-1);
  if (!question || question.body.tokens > budget) return undefined;
  return { sized, shortened: question.attachments.flatMap(({ label, isShortened }) => (isShortened ? label : [])) };
}

async function sizeMessage(
  { role, text, attachments = [] }: Message,
  budget: number,
  count: Count,
): Promise<SizedMessage> {
  // An answer stays as the model wrote it, since that is what the cache holds.
  const body = await partOf(role === "assistant" ? text : withUnixLines(text), budget, count);
  let room = Math.min(ATTACHMENTS_SHARE * budget, budget - body.tokens - FRAME_TOKENS);
  const sized = new Map<Attachment, SizedMessage["attachments"][number]>();
  // The smallest first, so that what they leave of their share goes to the larger ones.
  for (const attachment of attachments.toSorted((a, b) => a.text.length - b.text.length)) {
    const fitted = await fitAttachment(attachment, room / (attachments.length - sized.size), count);
    sized.set(attachment, fitted);
    room -= fitted.tokens;
  }
  return { role, body, attachments: attachments.flatMap((attachment) => sized.get(attachment) ?? []) };
}

/** The index of the first message to keep. It is always a user's. */
export function firstKept(messages: readonly SizedMessage[], budget: number): number {
  let start = Math.max(
    0,
    messages.findIndex(({ role }) => role === "user"),
  );
  for (const [index, { role }] of messages.entries()) {
    const size = (): number => tokensOf(messages.slice(start, index + 1));
    if (role !== "user" || size() <= budget) continue;
    while (start < index && (messages[start]?.role !== "user" || size() > KEPT_SHARE * budget)) start++;
  }
  return start;
}

/** Templates want the roles to alternate, so neighbours with one role become one turn. */
export function turnsOf(messages: readonly SizedMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const { role, parts } of withoutRepeats(messages)) {
    const earlier = turns.at(-1)?.role === role ? turns.pop()?.content : undefined;
    const content = [earlier, ...parts.map(({ text }) => text)].filter(Boolean).join("\n\n");
    if (content !== "") turns.push({ role, content });
  }
  return turns;
}

function tokensOf(messages: readonly SizedMessage[]): number {
  const parts = withoutRepeats(messages).flatMap((message) => message.parts);
  return parts.reduce((sum, { tokens }) => sum + tokens, FRAME_TOKENS * messages.length);
}

/** The open file goes with every question. While it stays the same it is only named, so the model still knows what is meant. */
function withoutRepeats(messages: readonly SizedMessage[]): { role: Message["role"]; parts: Part[] }[] {
  let before = new Set<string>();
  return messages.map(({ role, body, attachments }) => {
    const parts = attachments.map((attachment) => (before.has(attachment.text) ? attachment.reminder : attachment));
    if (role === "user") before = new Set(attachments.map(({ text }) => text));
    return { role, parts: [...parts, body] };
  });
}

async function fitAttachment(
  attachment: Attachment,
  room: number,
  count: Count,
): Promise<SizedMessage["attachments"][number]> {
  const { label, language = "", focusLine = 0 } = attachment;
  const whole = withUnixLines(attachment.text).trimEnd();
  const focus = whole.split("\n", focusLine).reduce((offset, line) => offset + line.length + 1, 0);
  const reminder = await partOf(`${label}: as above.`, room, count);
  for (let length = whole.length; ;) {
    const text = excerptOf(whole, focus, length);
    const fence = "`".repeat(
      (text.match(/`{3,}/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3),
    );
    const isShortened = length < whole.length;
    const part = await partOf(
      `${label}${isShortened ? " (part of it)" : ""}:\n${fence}${language}\n${text}\n${fence}`,
      room,
      count,
    );
    if (part.tokens <= room || length === 0) return { ...part, label, isShortened, reminder };
    length = Math.floor((0.95 * length * Math.max(0, room)) / part.tokens);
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

async function partOf(text: string, limit: number, count: Count): Promise<Part> {
  const atLeast = Math.ceil(text.length / CHARACTERS_PER_TOKEN_MAX);
  return { text, tokens: atLeast > limit ? atLeast : await count(text) };
}

function withUnixLines(text: string): string {
  return text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}
