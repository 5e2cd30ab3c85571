import type { ServedCall } from "../../protocol/serving";
import { parseBody } from "../body";
import type { Route } from "../route";
import { chatBodySchema, checkOf, conversationOf } from "./chat-request";
import { answerChoices, type ChoiceFormat } from "./choices";
import { requestsFor } from "./options";

const FORMAT: ChoiceFormat = {
  idPrefix: "chatcmpl",
  object: "chat.completion",
  chunkObject: "chat.completion.chunk",
  whole: ({ text, thinking, toolCalls }) => ({
    message: {
      role: "assistant",
      content: toolCalls && text === "" ? null : text,
      reasoning_content: thinking || undefined,
      tool_calls: toolCalls?.map(callOf),
      refusal: null,
    },
  }),
  opening: [{ delta: { role: "assistant", content: "" } }],
  delta: ({ text, thinking }) => ({ delta: { content: text || undefined, reasoning_content: thinking || undefined } }),
  // A call is sent only once it is whole and has been checked.
  closing: ({ toolCalls = [] }) =>
    toolCalls.map((call, index) => ({ delta: { tool_calls: [{ index, ...callOf(call) }] } })),
  empty: { delta: {} },
};

export const chatCompletions: Route = (given, context) => {
  const body = parseBody(chatBodySchema, given);
  const check = checkOf(body);
  const conversation = conversationOf(body);
  const { id, path } = context.models.find(body.model, "chat");
  const requests = requestsFor(conversation, path, body);
  return answerChoices({ model: id, requests, options: body, format: FORMAT, check }, context);
};

function callOf({ id, name, arguments: json }: ServedCall): object {
  return { id, type: "function", function: { name, arguments: json } };
}
