import type { JSX } from "preact";
import { memo } from "preact/compat";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ShownMessage } from "../service/protocol/panel";
import { focusComposer, isSendKey } from "./composer";
import { send } from "./host";
import { IconButton } from "./icon-button";

export const Question = memo(({ index, message }: { index: number; message: ShownMessage }): JSX.Element => {
  const [isEditing, setEditing] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), [isEditing]);

  const finish = (text?: string): void => {
    if (text?.trim()) send({ type: "ask", text, replacing: index });
    setEditing(false);
    focusComposer();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Escape" && !isSendKey(event)) return;
    event.preventDefault();
    finish(event.key === "Escape" ? undefined : box.current?.value);
  };

  return (
    <article class="question" aria-label="Your question">
      {isEditing ? (
        <div class="box">
          <textarea ref={box} aria-label="Edit the question" defaultValue={message.text} onKeyDown={onKeyDown} />
          <div class="row">
            <span class="note grows">Replaces all that follows</span>
            <IconButton icon="close" label="Cancel" onClick={() => finish()} />
            <IconButton icon="send" label="Send Again" onClick={() => finish(box.current?.value)} />
          </div>
        </div>
      ) : (
        <div class="bubble">
          <p dir="auto">{message.text}</p>
          <IconButton icon="edit" label="Edit" onClick={() => setEditing(true)} />
        </div>
      )}
      <div class="chips">
        {message.labels.map((label, attachment) => (
          <span class="chip">
            <button title={label} onClick={() => send({ type: "previewAttachment", message: index, attachment })}>
              {label}
            </button>
          </span>
        ))}
      </div>
      {message.withheld?.map((sentence) => (
        <p class="note withholding">
          <i class="codicon codicon-lock" aria-hidden="true" /> {sentence}
        </p>
      ))}
    </article>
  );
});
