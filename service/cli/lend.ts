import { describeHolders } from "../protocol/format";
import { LendUntilResumed, Resume } from "../protocol/messages";
import { withService } from "./service-client";

export async function lend(): Promise<void> {
  await withService((connection) => connection.sendRequest(LendUntilResumed));
  console.log("The GPU is free, and stays so until `pilotlight resume`.");
}

export async function resume(): Promise<void> {
  const { leases } = await withService((connection) => connection.sendRequest(Resume));
  console.log(
    leases.length > 0
      ? `The GPU is still lent ${describeHolders(leases)}, by \`yield\`.`
      : "The GPU will be used again.",
  );
}
