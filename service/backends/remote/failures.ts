// The failures of a server that are handled apart. To a client, each is `server-failed`.
import { PilotlightError, type Problem } from "../../base/errors";

class ServerFailure extends PilotlightError {
  constructor(words: Omit<Problem, "code">) {
    super("server-failed", words);
  }
}

/** It refused a prompt for its length, before writing anything. */
export class PromptTooLong extends ServerFailure {}

/** It works, but not for this role, and asking again would show the same. */
export class UnfitServer extends ServerFailure {}
