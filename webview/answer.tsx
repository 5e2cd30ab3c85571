import type { JSX } from "preact";
import { memo } from "preact/compat";
import { describeOmissions, describeReport } from "../service/client/wording";
import type { FailedAttempt, ShownMessage } from "../service/protocol/panel";
import { focusComposer } from "./composer";
import { send } from "./host";
import { IconButton } from "./icon-button";
import { Markdown } from "./markdown";

interface Props {
  message: ShownMessage;
  index: number;
  isLast: boolean;
  /** Set while it is being written: what to say until the first word comes. */
  waitingFor?: string;
}

export const Answer = memo(({ message, index, isLast, waitingFor }: Props): JSX.Element => {
  const { text, thinking, paused, ending } = message;
  return (
    <article class="answer" aria-label="Answer" aria-busy={waitingFor !== undefined}>
      {thinking && (
        <details class="thinking">
          <summary>{waitingFor && text === "" ? "Thinking…" : "Thoughts"}</summary>
          <p>{thinking}</p>
        </details>
      )}
      <Markdown text={text} message={index} isComplete={ending === "complete"} />
      {waitingFor === undefined ? (
        <Outcome message={message} isLast={isLast} />
      ) : paused ? (
        <Pause reason={paused} />
      ) : (
        !text && !thinking && <p class="note">{waitingFor}…</p>
      )}
    </article>
  );
});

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
  const { text, ending, report, problem } = message;
  if (problem) return <Failure {...problem} canRetry={isLast} />;
  return (
    <>
      {describeOmissions(message).map((omission) => (
        <p class="note">{omission}</p>
      ))}
      {isLast && ending === "limit" && text !== "" && (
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
