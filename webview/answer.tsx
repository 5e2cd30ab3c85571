import type { JSX } from "preact";
import { memo } from "preact/compat";
import { describeOmissions, describeReport } from "../service/client/wording";
import type { Activity } from "../service/protocol/agent-steps";
import type { FailedAttempt, ShownMessage } from "../service/protocol/panel";
import { focusComposer } from "./composer";
import { send } from "./host";
import { IconButton } from "./icon-button";
import { Markdown } from "./markdown";
import { CallView } from "./steps";

interface Props {
  message: ShownMessage;
  index: number;
  isLast: boolean;
  /** Set while it is being written: what to say until the first word comes. */
  waitingFor?: string;
  activity?: Activity;
}

export const Answer = memo(({ message, index, isLast, waitingFor, activity }: Props): JSX.Element => {
  const { text, thinking, steps = [], calling, paused, ending } = message;
  const doing = calling ? `Calling ${calling}` : !text && !thinking && !activity && waitingFor;
  return (
    <article class="answer" aria-label="Answer" aria-busy={waitingFor !== undefined}>
      {steps.map((step, number) => (
        <div class="step" key={number}>
          <Thoughts text={step.thinking} isOngoing={false} />
          {step.text !== "" && <Markdown text={step.text} message={index} isComplete />}
          {step.calls.map((call) => (
            <CallView key={call.id} call={call} activity={activity?.callId === call.id ? activity : undefined} />
          ))}
        </div>
      ))}
      <Thoughts text={thinking} isOngoing={waitingFor !== undefined && text === ""} />
      <Markdown text={text} message={index} isComplete={ending === "complete"} />
      {waitingFor === undefined ? (
        <Outcome message={message} isLast={isLast} />
      ) : paused ? (
        <Pause reason={paused} />
      ) : (
        doing && <p class="note">{doing}…</p>
      )}
    </article>
  );
});

function Thoughts({ text, isOngoing }: { text?: string; isOngoing: boolean }): JSX.Element | null {
  return text ? (
    <details class="thinking">
      <summary>{isOngoing ? "Thinking…" : "Thoughts"}</summary>
      <p>{text}</p>
    </details>
  ) : null;
}

function Pause({ reason }: { reason: string }): JSX.Element {
  return (
    <div class="pause" role="status">
      <p class="note">{reason} The answer goes on when the GPU is back.</p>
      <button class="secondary" onClick={() => send({ type: "resume" })}>
        Resume Now
      </button>
    </div>
  );
}

function regenerate(): void {
  send({ type: "regenerate" });
  focusComposer(); // this button is about to go
}

function continueAnswer(): void {
  send({ type: "continue" });
  focusComposer();
}

export function Failure({ problem, remedy, question, canRetry }: FailedAttempt & { canRetry: boolean }): JSX.Element {
  return (
    <div class="problem" role="alert">
      {question !== undefined && <blockquote dir="auto">{question}</blockquote>}
      <p>
        {problem} {remedy}
      </p>
      {canRetry && (
        <button class="secondary" onClick={regenerate}>
          Retry
        </button>
      )}
    </div>
  );
}

function Outcome({ message, isLast }: Pick<Props, "message" | "isLast">): JSX.Element {
  const { text, steps, ending, report, problem } = message;
  if (problem && !steps) return <Failure {...problem} canRetry={isLast} />;
  const canContinue = steps ? ending !== "complete" : ending === "limit" && text !== "";
  return (
    <>
      {problem && <Failure {...problem} canRetry={false} />}
      {describeOmissions(message).map((omission) => (
        <p class="note">{omission}</p>
      ))}
      {isLast && canContinue && (
        <button class="secondary whole-answer" onClick={continueAnswer}>
          Continue
        </button>
      )}
      <div class="row">
        {isLast && <IconButton icon="refresh" label="Regenerate" onClick={regenerate} />}
        <IconButton icon="copy" label="Copy Answer" onClick={() => send({ type: "copy", text })} />
        <span
          class="note report"
          title={report && `${report.model}: tokens of the prompt reused and computed, and the speed of writing`}
        >
          {[ending === "stopped" && "Stopped", report && describeReport(report).replaceAll(/(?<=\d) /g, "\u00a0")]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
    </>
  );
}
