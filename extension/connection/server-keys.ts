import { commands, type SecretStorage, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { KEY_SHAPE } from "../../service/protocol/limits";
import { GetStatus, serverUrlsOf, type Status } from "../../service/protocol/messages";
import { originOf, type ServerKeys, SetServerKeys } from "../../service/protocol/team";
import { inform } from "../editor/notices";

const SECRET_PREFIX = "teamServerKey ";

/** Keeps one connection supplied with the keys of the servers in use. With none in use, it never opens secret storage. */
export class KeySender {
  private origins: string[] = [];
  private delivery = Promise.resolve();

  constructor(
    private readonly secrets: SecretStorage,
    private readonly client: LanguageClient,
  ) {}

  follow(status: Status): Promise<void> {
    const origins = originsOf(status);
    if (origins.join() === this.origins.join()) return this.delivery;
    this.origins = origins;
    return this.deliver();
  }

  /** A key that cannot be read is not sent, and the server's refusal then says how to set it. */
  deliver(): Promise<void> {
    const send = async (): Promise<void> => {
      await this.client.sendNotification(SetServerKeys, { keys: await keysFor(this.origins, this.secrets) });
    };
    return (this.delivery = this.delivery.then(send).catch(() => undefined));
  }
}

export async function askForServerKey(secrets: SecretStorage, client: LanguageClient): Promise<void> {
  const origins = originsOf(await client.sendRequest(GetStatus));
  if (origins.length === 0) {
    if (await inform("No team server is set, and a key belongs to one server.", "Open Settings"))
      await commands.executeCommand("workbench.action.openSettings", "pilotlight.server");
    return;
  }
  const origin = origins.length > 1 ? await window.showQuickPick(origins, { title: "Team server" }) : origins[0];
  if (origin === undefined) return;
  const typed = await window.showInputBox({
    title: `API key for ${origin}`,
    prompt: "It is kept in the editor's secret storage, and sent only to this server. Leave it empty to remove it.",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      text.trim() === "" || KEY_SHAPE.test(text.trim()) ? undefined : "A key is ASCII, with no spaces.",
  });
  const key = typed?.trim();
  if (key === undefined) return;
  await (key ? secrets.store(SECRET_PREFIX + origin, key) : secrets.delete(SECRET_PREFIX + origin));
  void inform(`The key for ${origin} is ${key ? "saved" : "removed"}.`);
}

export async function keysFor(origins: string[], secrets: SecretStorage): Promise<ServerKeys> {
  const keys: Record<string, string> = {};
  for (const origin of origins) {
    const key = await secrets.get(SECRET_PREFIX + origin);
    if (key) keys[origin] = key;
  }
  return keys;
}

export function originsOf(status: Status): string[] {
  return [...new Set(serverUrlsOf(status).map(originOf))];
}
