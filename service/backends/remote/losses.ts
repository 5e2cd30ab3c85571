import type { Role } from "../../protocol/roles";
import type { ServedModel } from "./served-model";

/** What a role does without on this model, as sentences for the user. Finding out sends no text of the user's. */
export async function lossesOf(model: ServedModel, role: Role): Promise<string[]> {
  const { dialect, contextTokens, tokenizer } = model;
  const losses: string[] = [];
  if (dialect.contextTokens === undefined)
    losses.push(`It does not tell its context, so ${contextTokens} tokens are used. "server.contextTokens" sets that.`);
  if (!dialect.hasServerTokens) losses.push("Tokens are estimated on the long side, so less fits in a prompt.");
  if (role === "completion") {
    if (tokenizer.vocabulary.roles.middle === undefined)
      losses.push("No way to fill in the middle was found, so the model does not see the code after the cursor.");
    if (!dialect.hasServerTokens)
      losses.push("The model cannot be held to a half-typed word, so a key may cost a second request.");
  }
  if (role === "chat") {
    if (!(await model.callsTools())) losses.push("The model takes no tools here, so there is no agent.");
    if (!(await dialect.continuesAnswers()))
      losses.push("It cannot go on from half an answer, so the model is asked to in a new message.");
  }
  return [...losses, ...(await dialect.losses())];
}
