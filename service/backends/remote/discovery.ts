// Finds a server's model, and how to speak to it. Gateways rewrite what a server calls itself, so that is never read.
import * as z from "zod";
import type { Clock } from "../../base/clock";
import type { Role } from "../../protocol/roles";
import type { Connection } from "./connection";
import type { Dialect, Target } from "./dialects/dialect";
import { findExtensions } from "./dialects/extensions";
import { findOllama, mayWriteText, type Ollama, OllamaDialect } from "./dialects/ollama";
import { PlainDialect } from "./dialects/plain";
import { TokenizingDialect } from "./dialects/tokenizing";

const NAMES_SHOWN_MAX = 10;
/** Ollama lists a model with this tag, and takes its name without. */
const DEFAULT_TAG = /:latest$/;

/** Anything else counts as not said. */
const tokens = z.int().min(1).optional().catch(undefined);

const cardSchema = z.object({
  id: z.string().regex(/^\P{Cc}{1,1000}$/u),
  aliases: z.array(z.string()).nullish(),
  max_model_len: tokens,
  context_length: tokens,
  meta: z.object({ n_ctx: tokens }).nullish(),
});
type Card = z.infer<typeof cardSchema>;

export interface ModelChoice {
  role: Role;
  /** Empty for the first that suits. */
  model: string;
  /** For a server that does not tell its own. */
  contextTokens: number;
}

export interface Found {
  name: string;
  dialect: Dialect;
}

/** Sends no text of the user's. */
export async function discover(
  connection: Connection,
  wanted: ModelChoice,
  clock: Pick<Clock, "nowMs">,
): Promise<Found> {
  const { role } = wanted;
  const cards = (await connection.json("/v1/models", z.object({ data: z.array(cardSchema).nullable() }))).data ?? [];
  const targetOf = ({ id }: Card): Target => ({ connection, role, model: id });

  const listed = cardFor(wanted, cards, connection);
  const extensions = await findExtensions(targetOf(listed));
  if (extensions)
    return { name: listed.id, dialect: await TokenizingDialect.open(targetOf(listed), extensions, contextOf(listed)) };

  const ollama = await findOllama(connection);
  const card = ollama && wanted.model === "" ? await firstOwnCard(cards, ollama, targetOf(listed)) : listed;
  const native = ollama && (await OllamaDialect.open(targetOf(card), ollama, clock));
  const context = { listed: contextOf(card), assumed: wanted.contextTokens };
  return { name: card.id, dialect: native ?? (await PlainDialect.open(targetOf(card), context)) };
}

function cardFor({ role, model }: ModelChoice, cards: Card[], connection: Connection): Card {
  const [first] = cards;
  if (!first) throw connection.failure("has no model", "Start it with one.");
  // The OpenAI API does not say what a model is for.
  if (model === "") return cards.find(({ id }) => !/embed/i.test(id)) ?? first;
  const card =
    cards.find(({ id, aliases }) => id === model || aliases?.includes(model)) ??
    cards.find(({ id }) => id.replace(DEFAULT_TAG, "") === model);
  if (card) return card;
  const offered = cards.slice(0, NAMES_SHOWN_MAX).map(({ id }) => `"${id}"`);
  throw connection.failure(`has no model "${model}"`, `Set "server.${role}Model" to ${offered.join(" or ")}.`);
}

/** Ollama also lists the models of its cloud, which must get code only if the user has named one. */
async function firstOwnCard(cards: Card[], { remoteModels }: Ollama, { connection, role }: Target): Promise<Card> {
  for (const card of cards)
    if (!remoteModels.includes(card.id) && (await mayWriteText(connection, card.id))) return card;
  throw connection.failure(
    "has no model of its own that writes text",
    `Give it one, or name one in "server.${role}Model".`,
  );
}

function contextOf({ max_model_len: vllm, meta, context_length: other }: Card): number | undefined {
  return vllm ?? meta?.n_ctx ?? other;
}
