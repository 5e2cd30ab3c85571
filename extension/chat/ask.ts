import { Chat, type ChatAnswer, type Message } from "../../service/protocol/chat";
import { Screen, type Screened } from "../../service/protocol/privacy";
import type { ServiceLink } from "../connection/service-link";
import { withTokenOf } from "../editor/cancellation";
import type { Ask } from "./answering";

export function askThrough(link: ServiceLink): Ask {
  return async (params, signal, onDelta) => {
    const client = await link.connect();
    if (signal.aborted) return STOPPED;
    const listener = link.onChatProgress(({ id, ...delta }) => {
      if (id === params.id) onDelta(delta);
    });
    try {
      return await withTokenOf(signal, (token) => client.sendRequest(Chat, params, token));
    } catch (error) {
      // The language client refuses a request that was cancelled before it could be sent.
      if ((signal.aborted as boolean) && (error as { data?: unknown }).data === undefined) return STOPPED;
      throw error;
    } finally {
      listener.dispose();
    }
  };
}

export function screenThrough(link: ServiceLink): (message: Message) => Promise<Screened> {
  return async (message) => (await link.connect()).sendRequest(Screen, { message });
}

const STOPPED: ChatAnswer = { text: "", thinking: "", ending: "stopped" };
