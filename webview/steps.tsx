// What an agent has done so far, and the question that it is waiting on.
import type { JSX } from "preact";
import type { Activity, StepCall } from "../service/protocol/agent-steps";
import { focusComposer } from "./composer";
import { send } from "./host";

const ICONS: Partial<Record<string, string>> = {
  list: "folder",
  search: "search",
  read: "file",
  replace: "edit",
  create: "new-file",
  run: "terminal",
};
const OUTCOMES = { done: undefined, failed: "failed", declined: "declined", skipped: "stopped" };

function describeCall({ name, input }: Pick<StepCall, "name" | "input">): string {
  const subject = Object.hasOwn(ICONS, name) ? (input.path ?? input.query ?? input.command) : undefined;
  return typeof subject === "string" ? `${name} ${subject}` : name;
}

/** The start of a long one may have scrolled out of view. */
function describeRequest({ request, folder }: { request: string; folder?: string }): string {
  const lines = request.split("\n").length;
  const size = lines > 1 ? `${lines} lines` : request.length > 200 && `${request.length} characters`;
  return [size, folder && `in ${folder}`].filter(Boolean).join(", ");
}

export function CallView({ call, activity }: { call: StepCall; activity?: Activity }): JSX.Element {
  const { name, outcome, result } = call;
  const isAsking = activity?.state === "asking" || activity?.state === "reviewing";
  const icon = activity && !isAsking ? "loading codicon-modifier-spin" : (ICONS[name] ?? "tools");
  const heading = (
    <>
      <i class={`codicon codicon-${icon}`} aria-hidden="true" />
      <span class="grows" title={describeCall(call)}>
        {activity?.state === "asking" ? name : describeCall(call)}
      </span>
      {!activity && OUTCOMES[outcome] && <span class="note">{OUTCOMES[outcome]}</span>}
    </>
  );
  if (!activity) {
    return (
      <details class="call">
        <summary class="row">{heading}</summary>
        <pre tabIndex={0}>{result}</pre>
      </details>
    );
  }
  return (
    <div
      class={isAsking ? "call asking" : "call"}
      role={isAsking ? "group" : undefined}
      aria-label={isAsking ? "Approval" : undefined}
    >
      <div class="row">{heading}</div>
      {activity.state === "running" && activity.output !== "" && <pre tabIndex={0}>{activity.output}</pre>}
      {/* All of it shows: a box that scrolled could hide a command's end. */}
      {activity.state === "asking" && <pre class="request">{activity.request}</pre>}
      {activity.state === "asking" && <p class="note">{describeRequest(activity)}</p>}
      {isAsking && <Choice {...activity} />}
    </div>
  );
}

/** Neither button takes the focus, so that a key meant for the question box allows nothing. */
function Choice({ callId, state }: Activity): JSX.Element {
  const [yes, no] = state === "reviewing" ? ["Accept", "Reject"] : ["Run", "Skip"];
  const decide = (isAllowed: boolean, { detail: clicks }: MouseEvent): void => {
    // The second click of a double one would land on the next call's button.
    if (clicks > 1) return;
    send({ type: "decide", callId, isAllowed });
    focusComposer();
  };
  return (
    <div class="choice">
      <button class="primary" onClick={(event) => decide(true, event)}>
        {yes}
      </button>
      <button class="secondary" onClick={(event) => decide(false, event)}>
        {no}
      </button>
    </div>
  );
}
