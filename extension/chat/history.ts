// One file to a conversation. docs/chat.md describes the format. Libraries load on first use, to keep activation short.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { hasCode } from "../../service/base/errors";
import { hashedNameOf } from "../storage/hashed-name";
import type { StoredChat } from "./validation";

export type StoredMessage = StoredChat["messages"][number];
export interface Conversation extends Omit<StoredChat, "version"> {
  id: string;
}

export function newConversation(): Conversation {
  return { id: randomUUID(), revision: 0, updated: new Date().toISOString(), messages: [] };
}

export function titleOf({ messages: [first] }: Conversation): string {
  const opening = (first?.text ?? "").slice(0, 400).trim().replaceAll(/\s+/g, " ");
  // Cut by code point, so that no emoji is split.
  return Array.from(opening).slice(0, 80).join("") || "Chat";
}

/** One workspace's conversations. Any number of windows may use it at once. */
export class History {
  readonly folder: string;

  constructor(chatsFolder: string, workspace: string) {
    this.folder = join(chatsFolder, hashedNameOf(workspace));
  }

  /** The latest first, and the paths of the files that could not be read. */
  async list(): Promise<{ conversations: Conversation[]; unreadable: string[] }> {
    const { glob } = await import("tinyglobby");
    const conversations: Conversation[] = [];
    const unreadable: string[] = [];
    for (const name of await glob("*.json", { cwd: this.folder, expandDirectories: false })) {
      const found = await this.read(basename(name, ".json"));
      if (found === "unreadable") unreadable.push(join(this.folder, name));
      else if (found !== "absent") conversations.push(found);
    }
    return { conversations: conversations.sort((a, b) => b.updated.localeCompare(a.updated)), unreadable };
  }

  async read(id: string): Promise<Conversation | "absent" | "unreadable"> {
    const { storedChatSchema } = await import("./validation");
    try {
      const { version, ...rest } = storedChatSchema.parse(
        JSON.parse(new TextDecoder().decode(await readFile(this.pathOf(id)))),
      );
      return { ...rest, id };
    } catch (error) {
      return hasCode(error, "ENOENT") ? "absent" : "unreadable";
    }
  }

  /** Never writes over what it has not seen. If the file has changed, or is damaged, this becomes a new conversation. */
  save(conversation: Conversation): Promise<"saved" | "deleted"> {
    return this.locking(conversation.id, async () => {
      const { default: writeFileAtomic } = await import("write-file-atomic");
      const saved = await this.read(conversation.id);
      if (saved === "absent" && conversation.revision > 0) return "deleted";
      const isOurs = saved === "absent" || (saved !== "unreadable" && saved.revision === conversation.revision);
      const id = isOurs ? conversation.id : randomUUID();
      const stamp = { revision: conversation.revision + 1, updated: new Date().toISOString() };
      const { messages } = conversation;
      const version = messages.some(({ steps }) => steps) ? 2 : 1;
      const text = JSON.stringify({ version, ...stamp, messages }, null, 1);
      await writeFileAtomic(this.pathOf(id), text, { mode: 0o600 });
      Object.assign(conversation, { id, ...stamp });
      return "saved";
    });
  }

  delete(id: string): Promise<void> {
    const remove = (): Promise<void> => rm(this.pathOf(id), { force: true });
    // A full disk has no room for the lock, and is just when people delete things.
    return this.locking(id, remove).catch(remove);
  }

  private async locking<T>(id: string, act: () => Promise<T>): Promise<T> {
    const { lock } = await import("proper-lockfile");
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const retries = { retries: 150, minTimeout: 10, maxTimeout: 100 };
    // By default a lost lock throws from a timer. At worst it leads to a copy of the chat, so it is ignored.
    const unlock = await lock(this.pathOf(id), { realpath: false, retries, onCompromised: () => undefined });
    try {
      return await act();
    } finally {
      await unlock().catch(() => undefined);
    }
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
