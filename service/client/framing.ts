// LSP's framing, with limits. vscode-jsonrpc's reader cannot skip a message, so with it an editor that opened one huge
// file would lose its connection. It also takes quadratic time over a header that never ends.
import {
  DidCloseTextDocumentNotification,
  ErrorCodes,
  type Message,
  type NotificationMessage,
  type ResponseMessage,
} from "vscode-languageserver-protocol";
import { PilotlightError, problemOf } from "../base/errors";
import { isPastDocumentLimits } from "../protocol/limits";
import { DocumentTooLarge } from "../protocol/messages";

/** VS Code shares no document over 50 MiB with an extension. */
export const MESSAGE_BYTES_MAX = 64 << 20;
/** Parsing costs by the value: a message of nothing but `{},` would take gigabytes. */
const VALUES_MAX = 500_000;
const HEADER_BYTES_MAX = 4096;
/** Of each end of a message that is not parsed. Its id and its document are named there. */
const END_BYTES = 4096;
const HEADER_END = "\r\n\r\n";
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE, LETTER_N, LETTER_R, LETTER_U] = Buffer.from('"\\,[{nru');
const DOCUMENT_METHOD = /"method":\s*"textDocument\\?\/did(?:Open|Change)"/;

/** `refusal` is for the sender. `message` is for the receiver, and `body` is it as JSON. */
export interface Frame {
  refusal?: ResponseMessage;
  message?: Message;
  body?: Buffer;
}

/** Stands in for a message about a document that could not be used. No suggestion is better than one for stale text. */
export function closingOf(uri: string): NotificationMessage {
  return { jsonrpc: "2.0", method: DidCloseTextDocumentNotification.method, params: { textDocument: { uri } } };
}

export function tooLargeOf(uri: string): NotificationMessage {
  return { jsonrpc: "2.0", method: DocumentTooLarge.method, params: { uri } };
}

export function framed(message: Message | Buffer): Buffer {
  const body = Buffer.isBuffer(message) ? message : Buffer.from(JSON.stringify(message));
  return Buffer.concat([Buffer.from(`Content-Length: ${body.length}${HEADER_END}`), body]);
}

export function refusalOf(id: ResponseMessage["id"], code: number, error: PilotlightError): ResponseMessage {
  return { jsonrpc: "2.0", id, error: { code, message: error.message, data: problemOf(error) } };
}

/** Cuts a stream into messages. */
export class FrameReader {
  private chunks: Buffer[] = [];
  private length = 0;
  /** Of the body that is due. */
  private wanted?: number;
  private skipped?: { start: Buffer; end: Buffer; bytes: number };

  append(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.length += chunk.length;
  }

  /** Undefined until more has come. Throws on a bad header, since nothing then says where the next message starts. */
  next(): Frame | undefined {
    const wanted = (this.wanted ??= this.readHeader());
    if (wanted === undefined) return undefined;
    if (wanted > MESSAGE_BYTES_MAX) return this.skip(wanted);
    if (this.length < wanted) return undefined;
    this.wanted = undefined;
    return parse(this.take(wanted));
  }

  private readHeader(): number | undefined {
    if (this.length === 0) return undefined;
    const end = this.joined().subarray(0, HEADER_BYTES_MAX).indexOf(HEADER_END);
    if (end < 0 && this.length < HEADER_BYTES_MAX) return undefined;
    const header = end < 0 ? "" : this.take(end + HEADER_END.length).toString("latin1");
    const length = /^content-length:[ \t]*(\d+)[ \t]*$/im.exec(header)?.[1];
    if (length !== undefined) return Number(length);
    throw new PilotlightError("bad-argument", {
      problem: "A message has no valid Content-Length header.",
      remedy: "Frame each message as LSP's base protocol says.",
    });
  }

  private skip(wanted: number): Frame | undefined {
    const skipped = (this.skipped ??= { start: Buffer.alloc(0), end: Buffer.alloc(0), bytes: 0 });
    const piece = this.take(Math.min(this.length, wanted - skipped.bytes));
    skipped.start = Buffer.concat([skipped.start, piece.subarray(0, END_BYTES - skipped.start.length)]);
    skipped.end = Buffer.concat([skipped.end, piece.subarray(-END_BYTES)]).subarray(-END_BYTES);
    skipped.bytes += piece.length;
    if (skipped.bytes < wanted) return undefined;
    this.wanted = this.skipped = undefined;
    return tooLarge(`${wanted} bytes, and the limit is ${MESSAGE_BYTES_MAX}`, skipped.start, skipped.end, {
      isText: true,
    });
  }

  private take(bytes: number): Buffer {
    const all = this.joined();
    this.chunks = bytes < all.length ? [all.subarray(bytes)] : [];
    this.length -= bytes;
    return all.subarray(0, bytes);
  }

  private joined(): Buffer {
    const all = (this.chunks.length === 1 && this.chunks[0]) || Buffer.concat(this.chunks);
    this.chunks = [all];
    return all;
  }
}

function parse(body: Buffer): Frame {
  // A shorter one can pass no limit.
  if (body.length > VALUES_MAX) {
    const size = measure(body);
    const [start, end] = [body.subarray(0, END_BYTES), body.subarray(-END_BYTES)];
    if (size.values > VALUES_MAX) return tooLarge(`more than ${VALUES_MAX} values`, start, end, { isText: false });
    const document = isPastDocumentLimits(size.longestString) ? documentOf(start, end) : undefined;
    if (document?.carriesText) return { message: tooLargeOf(document.uri) };
  }
  const message = parseOrNothing(body.toString());
  if (typeof message === "object" && message !== null && !Array.isArray(message))
    return { message: message as Message, body };
  const error = new PilotlightError("bad-argument", {
    problem: "A message is not a JSON object.",
    remedy: "Send one JSON-RPC message to a frame, and count its length in bytes.",
  });
  return { refusal: refusalOf(null, ErrorCodes.ParseError, error) };
}

function parseOrNothing(json: string | undefined): unknown {
  try {
    return JSON.parse(json ?? "");
  } catch {
    return undefined;
  }
}

/** What parsing would cost, without paying it. Text is counted as a document counts it. */
function measure(json: Buffer): { values: number; longestString: { length: number; lines: number } } {
  const longestString = { length: 0, lines: 1 };
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === COMMA || byte === BRACKET || byte === BRACE) values++;
    if (byte !== QUOTE) continue;

    let length = 0;
    let feeds = 0;
    let returns = 0;
    for (at++; at < json.length && json[at] !== QUOTE; at++) {
      const inner = json[at] ?? 0;
      if (inner >> 6 !== 0b10) length++; // any other byte continues a character
      if (inner !== BACKSLASH) continue;
      const escaped = json[++at];
      if (escaped === LETTER_N) feeds++;
      else if (escaped === LETTER_R) returns++;
      else if (escaped === LETTER_U) at += 4;
    }
    longestString.length = Math.max(longestString.length, length - Math.min(feeds, returns));
    longestString.lines = Math.max(longestString.lines, 1 + feeds, 1 + returns);
  }
  return { values, longestString };
}

function tooLarge(size: string, start: Buffer, end: Buffer, { isText }: { isText: boolean }): Frame {
  // Only outside the parameters, which may have an id of their own.
  const id = (/^\s*\{[^{[]*?"id":\s*(\d+|"[^"]*")/.exec(start.toString()) ??
    /"id":\s*(\d+|"[^"]*")[^}\]]*\}\s*$/.exec(end.toString()))?.[1];
  const error = new PilotlightError("request-too-large", {
    problem: `A message has ${size}.`,
    remedy: "Send only the part that matters.",
  });
  const answered = (parseOrNothing(id) ?? null) as ResponseMessage["id"];
  const refusal = refusalOf(answered, ErrorCodes.InvalidRequest, error);
  // If it was a notification about a document, our copy of that is now out of step.
  const document = answered === null ? documentOf(start, end) : undefined;
  return { refusal, message: document && (isText && document.carriesText ? tooLargeOf : closingOf)(document.uri) };
}

function documentOf(start: Buffer, end: Buffer): { uri: string; carriesText: boolean } | undefined {
  const ends = `${start.toString()}\n${end.toString()}`;
  const uri = parseOrNothing(/"uri":\s*("[^"]*")/.exec(ends)?.[1]) as string | undefined;
  return uri === undefined ? undefined : { uri, carriesText: DOCUMENT_METHOD.test(ends) };
}
