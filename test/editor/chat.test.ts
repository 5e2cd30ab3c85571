// These take turns in one editor, in this order. The first needs a new editor, and the last ends it.
import "./chat/team-server";
import "./chat/edits";
import "./chat/project";
import "./chat/agent";
import "./chat/commit-message";
import "./chat/answers";
import "./chat/context";
import "./chat/settings";
import { shareEditor } from "../support/shared-editor";

shareEditor({ builtIns: ["git", "git-base", "json-language-features", "markdown-basics"] });
