import { type CompletionModel, holdOnFixedModel } from "../../service/backends/backend";
import { Completer } from "../../service/completion/completer";

/** The real completer on one model that is always awake, with no pool around it. */
export function completerOn(model: CompletionModel): Completer {
  const hold = holdOnFixedModel(model);
  return new Completer({
    acquire: () => Promise.resolve(hold),
    acquireIfAwake: () => hold,
    fallbackFor: () => undefined,
    forget: () => Promise.resolve(),
  });
}
