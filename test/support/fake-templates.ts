import { ThinkingSplitter } from "../../service/backends/chat/thinking";
import { spell } from "./fake-model";

const TAGS = { open: "<think>", close: ["</think>"] };

/** One fixed template, in place of llama.cpp's. A call is written `CALL name {…}`, at the end of an answer. */
export const fakeTemplates = {
  open: 0,
  capabilitiesOf: async () => ({ callsTools: true, parallelCalls: false }),
  async render(_template, { messages, continues }) {
    const textOf = ({ role, content, tool_calls: calls = [] }) =>
      `${role}: ${content}${calls.map((call) => `CALL ${call.function.name} ${call.function.arguments}`).join("")}`;
    const turns = messages.map(textOf).join(spell([0]));
    const start = continues ? messages.at(-1).content : "";
    fakeTemplates.open++;
    return {
      prompt: continues ? turns : `${turns}${spell([0])}assistant: `,
      generationPrompt: `assistant: ${start}`,
      grammar: "",
      triggers: [],
      thinkingStart: TAGS.open,
      thinkingEnds: TAGS.close,
      stops: [],
      async parse(output, isPartial) {
        const { text, thinking } = new ThinkingSplitter([TAGS]).push(start + output);
        const [said, name, json] = (isPartial ? text.replace(/C[AL]*( \w*)?$/, "") : text).split(/CALL (\w+) (.*)/s);
        return { text: said, thinking, calls: name ? [{ id: "", name, arguments: json }] : [] };
      },
      [Symbol.dispose]: () => fakeTemplates.open--,
    };
  },
};
