// The schema of a stored chat. Zod is slow to load, so this is bundled into a file of its own: import it lazily.
import * as z from "zod";
import { ENDINGS } from "../../service/protocol/chat";
import { messageSchema, reportSchema } from "../../service/protocol/chat-schemas";

const storedMessageSchema = messageSchema.extend({
  thinking: z.string().optional(),
  ending: z.enum(ENDINGS).optional(),
  report: reportSchema.optional(),
  withheld: z.array(z.string()).optional(),
  problem: z.object({ problem: z.string(), remedy: z.string() }).optional(),
});
export const storedChatSchema = z.object({
  version: z.literal(1),
  /** Counts saves, so that a window can tell that another has written since it last looked. */
  revision: z.int(),
  updated: z.iso.datetime(),
  messages: z.array(storedMessageSchema),
});
export type StoredChat = z.infer<typeof storedChatSchema>;
