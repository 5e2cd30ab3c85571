import type { Backend, Caller } from "../backends/backend";
import { Retention } from "../backends/retention";
import type { Clock } from "../base/clock";
import { NamedFiles, type ClientFiles } from "../privacy/named-files";
import { unlessGitIgnored } from "../privacy/policy";
import { Screening } from "../privacy/screening";
import { callsIn, type ChatAnswer, type ChatParams, type Message, type Progress } from "../protocol/chat";
import type { Screened } from "../protocol/privacy";
import { checkLength, checkQuestion } from "./limits";

const SYSTEM_PROMPT =
  "You are a programming assistant in a code editor. Answer briefly, in Markdown, with code in fenced blocks.";
/** Each question from a script or another extension is a chat of its own, and must not push out the panel's at once. */
const CHATS_KEPT = 8;

export interface ChatCaller extends Caller {
  files: ClientFiles;
}

/** Answers conversations. All text passes the privacy policy here, before any back end sees it. */
export class Chatter {
  private readonly endedChats: Retention;

  constructor(
    private readonly backend: Backend,
    clock: Clock,
  ) {
    this.endedChats = new Retention(clock, CHATS_KEPT, (owners) => void backend.forget(owners));
  }

  async answer(
    params: ChatParams,
    caller: ChatCaller,
    signal: AbortSignal,
    onProgress: (progress: Progress) => void,
  ): Promise<ChatAnswer> {
    checkQuestion(params);
    const { settings, files } = caller;
    const screening = new Screening(files, settings);
    const { id, system, guidance, messages, thinking, answerStart, tools, toolChoice } =
      await screening.request(params);
    const usualSystemPrompt = (): string => {
      const instructions = screening.masked(settings["chat.instructions"], "your instructions");
      return [SYSTEM_PROMPT, guidance, instructions].filter(Boolean).join("\n\n").trim();
    };
    const job = {
      owner: `chat ${id}`,
      system: system ?? usualSystemPrompt(),
      messages,
      // An answer that has begun is past its thinking.
      thinking: !answerStart && (thinking ?? settings["chat.thinking"]),
      answerStart,
      tools,
      toolChoice,
      signal,
      onProgress,
    };

    this.endedChats.remove(job.owner);
    try {
      const answer = await this.backend.chat(job, caller);
      const { withheld } = screening;
      return withheld.length > 0 ? { ...answer, withheld } : answer;
    } finally {
      this.endedChats.add(job.owner);
    }
  }

  callsTools(caller: Caller): Promise<boolean> {
    return this.backend.callsTools(caller);
  }

  async countTokens(text: string, caller: ChatCaller): Promise<number> {
    const { message } = await this.screen({ role: "user", text }, caller);
    return this.backend.countTokens(message.text, caller);
  }

  /** The message as a model would get it. To screen a tool's result, put the call in the same message. */
  async screen(message: Message, { settings, files }: ChatCaller): Promise<Screened> {
    checkLength(message);
    const screening = new Screening(files, settings);
    const calls = new Map(callsIn(message).map((call) => [call.id, call]));
    return { message: await screening.message(message, calls), withheld: screening.withheld };
  }

  /** Why the model must not see this document even if the user attaches it. */
  async reasonNotToAttach(uri: string, text: string, { settings, files }: ChatCaller): Promise<string | undefined> {
    return unlessGitIgnored(await new NamedFiles(files, settings).exclusionOf(uri, text))?.because;
  }

  /** The user is probably about to ask. */
  anticipate(caller: Caller): Promise<void> {
    return this.backend.anticipate(caller);
  }
}
