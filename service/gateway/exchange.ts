import type { FastifyReply } from "fastify";
import { apiErrorOf } from "./errors";
import { UNREAD_MS_MAX } from "./limits";

/** One request's answer: a JSON object, or a stream of server-sent events. */
export class Exchange {
  private readonly ended = new AbortController();
  private isStreaming = false;
  private unread?: NodeJS.Timeout;

  constructor(private readonly reply: FastifyReply) {
    const { raw } = reply;
    if (raw.destroyed) this.ended.abort();
    raw.on("close", () => {
      this.ended.abort();
      clearTimeout(this.unread);
    });
    raw.on("drain", () => {
      clearTimeout(this.unread);
      this.unread = undefined;
    });
  }

  /** Aborts when the client has gone, or has had its answer or an error. */
  get signal(): AbortSignal {
    return this.ended.signal;
  }

  /** The stream starts with its first event, so that whatever fails before then still gets its own status. */
  send(event: object): void {
    this.write(`data: ${JSON.stringify(event)}\n\n`);
  }

  /** Clients ignore it, but it keeps them from timing out. */
  keepAlive(): void {
    if (this.isStreaming) this.write(":\n\n");
  }

  /** `work` returns the whole answer, or a stream's last words. */
  async answer(work: () => Promise<object | string>): Promise<void> {
    const { reply } = this;
    try {
      const result = await work();
      if (typeof result === "string") this.write(result);
      else void reply.send(result);
    } catch (error) {
      if (!this.isStreaming) throw error;
      this.send(apiErrorOf(error).body);
    }
    if (this.isStreaming) reply.raw.end();
    this.expectReading();
  }

  private write(text: string): void {
    const { reply } = this;
    if (this.signal.aborted || reply.raw.writableEnded) return;
    if (!this.isStreaming) {
      reply.hijack().raw.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
      this.isStreaming = true;
    }
    if (!reply.raw.write(text)) this.expectReading();
  }

  /** The model never waits for a reader, so one that has stopped costs only memory, and that only for a while. */
  private expectReading(): void {
    if (!this.signal.aborted) this.unread ??= setTimeout(() => this.reply.raw.destroy(), UNREAD_MS_MAX);
  }
}
