// These take turns in one editor, in this order. The first needs a new editor, and the last ends it.
import "./completion/first-run";
import "./completion/models";
import "./completion/residency";
import "./completion/partial-accepts";
import "./completion/suggestions";
import "./completion/next-edits";
import "./completion/status";
import "./completion/serving";
import "./completion/neighbours";
import { shareEditor } from "../support/shared-editor";

shareEditor({
  builtIns: ["typescript-basics", "typescript-language-features"],
  otherExtensions: [{ publisher: "Continue", name: "continue", displayName: "Continue" }],
});
