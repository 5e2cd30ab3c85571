import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Activity } from "../service/protocol/agent-steps";
import type { FailedAttempt, ShownMessage } from "../service/protocol/panel";
import { Answer, Failure } from "./answer";
import { Question } from "./question";

/** A long conversation opens with its last page, and more are drawn on request. */
const PAGE_MESSAGES = 40;
const NEAR_END_PIXELS = 24;

interface Props {
  messages: ShownMessage[];
  isAnswering: boolean;
  isLoading: boolean;
  failedAttempt?: FailedAttempt;
  activity?: Activity;
}

export function Transcript({ messages, isAnswering, isLoading, failedAttempt, activity }: Props): JSX.Element {
  const [firstWanted, setFirstWanted] = useState(Math.max(0, messages.length - PAGE_MESSAGES));
  const first = Math.min(firstWanted, Math.max(0, messages.length - 2));
  const list = useRef<HTMLDivElement>(null);
  // It follows the answer until the user scrolls away.
  const following = useRef(true);
  const lastTop = useRef(0);

  useLayoutEffect(() => {
    if (isAnswering) following.current = true;
  }, [isAnswering, activity?.state === "asking"]);
  useLayoutEffect(() => {
    if (following.current) list.current?.scrollTo(0, list.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = list.current ?? {};
    const isNearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
    if (isNearEnd || scrollTop < lastTop.current) following.current = isNearEnd;
    lastTop.current = scrollTop;
  };

  return (
    <div class="transcript" ref={list} onScroll={onScroll} tabIndex={0} role="region" aria-label="Conversation">
      {first > 0 && (
        <button class="secondary earlier" onClick={() => setFirstWanted(Math.max(0, first - PAGE_MESSAGES))}>
          Show earlier messages ({first})
        </button>
      )}
      {messages.slice(first).map((message, offset) => {
        const index = first + offset;
        const isLast = index === messages.length - 1;
        const waitingFor = isLast && isAnswering ? (isLoading ? "Loading the model" : "Reading") : undefined;
        return message.role === "user" ? (
          <Question key={index} index={index} message={message} />
        ) : (
          <Answer
            key={index}
            index={index}
            message={message}
            isLast={isLast && !failedAttempt}
            waitingFor={waitingFor}
            activity={isLast ? activity : undefined}
          />
        );
      })}
      {failedAttempt && <Failure {...failedAttempt} canRetry />}
    </div>
  );
}
