// The schema of a stored chat. Zod is slow to load, so this is bundled into a file of its own: import it lazily.
import * as z from "zod";
import { CALL_OUTCOMES } from "../../service/protocol/agent-steps";
import { ENDINGS } from "../../service/protocol/chat";
import { messageSchema, reportSchema } from "../../service/protocol/chat-schemas";

const stepSchema = z.object({
  text: z.string(),
  thinking: z.string().optional(),
  calls: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      input: z.record(z.string(), z.unknown()),
      outcome: z.enum(CALL_OUTCOMES),
      result: z.string(),
    }),
  ),
});
const storedMessageSchema = messageSchema.omit({ parts: true }).extend({
  /** What an agent did before it wrote `text`. */
  steps: z.array(stepSchema).optional(),
  thinking: z.string().optional(),
  ending: z.enum(ENDINGS).optional(),
  report: reportSchema.optional(),
  withheld: z.array(z.string()).optional(),
  problem: z.object({ problem: z.string(), remedy: z.string() }).optional(),
});
export const storedChatSchema = z.object({
  /** Version 2 adds `steps`, which an older release would drop when it saved the chat. */
  version: z.literal([1, 2]),
  /** Counts saves, so that a window can tell that another has written since it last looked. */
  revision: z.int(),
  updated: z.iso.datetime(),
  messages: z.array(storedMessageSchema),
});
export type StoredChat = z.infer<typeof storedChatSchema>;
