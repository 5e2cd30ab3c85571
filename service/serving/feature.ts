import type { ServedBackend } from "../backends/served-backend";
import type { Clock } from "../base/clock";
import { Completer } from "../completion/completer";
import type { Settings } from "../protocol/settings";
import type { Parsers } from "../syntax/parsers";
import { ClientNumbers } from "../workspace/client-numbers";
import { Owners } from "./owners";

/** What all clients' sessions share. */
export interface ServingFeature {
  backend: ServedBackend;
  completer: Completer;
  owners: Owners;
  clientNumbers: ClientNumbers;
  clock: Clock;
  parsers: Parsers;
  currentSettings: () => Settings;
}

export function createServingFeature(
  backend: ServedBackend,
  parts: Pick<ServingFeature, "clock" | "parsers" | "currentSettings">,
): ServingFeature {
  const owners = new Owners(parts.clock, (ended) => void backend.forget(ended));
  return { ...parts, backend, owners, completer: new Completer(backend), clientNumbers: new ClientNumbers() };
}
