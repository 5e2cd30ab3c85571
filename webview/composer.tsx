import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Chip, Mention, ToPanel } from "../service/protocol/panel";
import { listen, saveDraft, savedDraft, send } from "./host";
import { IconButton } from "./icon-button";
import { MENTION_LIST, mentionAt, MentionList, useMentions } from "./mentions";
import type { State } from "./state";

/** Typical of code. The real count comes with each answer. */
const CHARACTERS_PER_TOKEN = 3.5;
const MOVES_CURSOR = /^(Arrow|Home|End|Page)/;

export function focusComposer(): void {
  document.getElementById("question")?.focus();
}

/** While the page loaded, the user may have gone on to type elsewhere. The box then waits for the page to get the keyboard. */
function followFocusRequest(message: ToPanel): void {
  if (message.type !== "focus") return;
  if (message.isLate && !document.hasFocus()) addEventListener("focus", focusComposer, { once: true });
  else focusComposer();
}

/** Not while an input method is composing, where Enter confirms a word. */
export function isSendKey({ key, shiftKey, isComposing }: KeyboardEvent): boolean {
  return key === "Enter" && !shiftKey && !isComposing;
}

export function Composer({ messages, isAnswering, chips, status }: State): JSX.Element {
  const [draft, setDraft] = useState(savedDraft);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    saveDraft(draft);
    send({ type: "draft", text: draft });
  }, [draft]);
  useLayoutEffect(() => listen(followFocusRequest), []);

  const [query, setQuery] = useState<string>();
  const closeMentions = (): void => setQuery(undefined);
  const mention = ({ id, name }: Mention): void => {
    if (!box.current) return;
    const { selectionStart } = box.current;
    box.current.setRangeText(`${name} `, selectionStart - (query?.length ?? 0), selectionStart, "end");
    setDraft(box.current.value);
    closeMentions();
    send({ type: "mention", id });
  };
  const mentions = useMentions(query, mention, closeMentions);

  const canSend = draft.trim() !== "" && status?.model !== null;
  const ask = (): void => {
    if (!canSend) return;
    send({ type: "ask", text: draft });
    setDraft("");
    closeMentions();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (mentions.onKeyDown(event)) return event.preventDefault();
    if (MOVES_CURSOR.test(event.key)) closeMentions();
    if (!isSendKey(event)) return;
    event.preventDefault();
    ask();
  };
  const onInput = (): void => {
    const { value = "", selectionStart = 0 } = box.current ?? {};
    if (draft === "") send({ type: "intent" });
    setDraft(value);
    setQuery(mentionAt(value, selectionStart));
  };

  // An attachment that the last question had is sent again only if it has changed.
  const shownBefore = messages.findLast(({ role }) => role === "user")?.labels ?? [];
  const reported = messages.findLast(({ report }) => report)?.report?.tokensInContext;
  const characters = chips
    .filter(({ label, isPermanent }) => (isPermanent ? reported === undefined : !shownBefore.includes(label)))
    .reduce((sum, chip) => sum + chip.characters, draft.length);
  const used = (reported ?? 0) + Math.ceil(characters / CHARACTERS_PER_TOKEN);

  return (
    <div class="box composer">
      <div class="chips">
        <IconButton icon="attach" label="Attach Context" onClick={() => send({ type: "attach" })} />
        {chips.map((chip) => (
          <ChipView key={chip.id} {...chip} />
        ))}
      </div>
      <MentionList {...mentions} choose={mention} />
      <textarea
        id="question"
        ref={box}
        dir="auto"
        rows={1}
        value={draft}
        aria-label="Question"
        placeholder={status?.isAgent ? "Give the agent a task" : "Ask, or @ a file, folder or symbol"}
        onKeyDown={onKeyDown}
        onInput={onInput}
        aria-autocomplete="list"
        aria-controls={MENTION_LIST}
        aria-activedescendant={mentions.items.length > 0 ? `${MENTION_LIST}-${mentions.selected}` : undefined}
        onBlur={closeMentions}
        onMouseDown={closeMentions}
        onClick={() => send({ type: "intent" })}
      />
      <div class="row">
        <button class="model" title="Choose the Chat Model" onClick={() => send({ type: "chooseModel" })}>
          <span>{status?.model ?? "Choose a model"}</span>
          <i class="codicon codicon-chevron-down" aria-hidden="true" />
        </button>
        <IconButton
          icon="lightbulb"
          label="Thinking"
          pressed={status?.thinking ?? false}
          onClick={() => send({ type: "toggleThinking" })}
        />
        <IconButton
          icon="robot"
          label="Agent Mode"
          pressed={status?.isAgent ?? false}
          onClick={() => send({ type: "toggleAgent" })}
        />
        <span class="grows" />
        {status?.contextTokens && <Meter used={used} total={status.contextTokens} />}
        {isAnswering ? (
          <IconButton icon="stop-circle" label="Stop" onClick={() => send({ type: "stop" })} />
        ) : (
          <IconButton icon="send" label="Send" disabled={!canSend} onClick={ask} />
        )}
      </div>
    </div>
  );
}

function ChipView({ id, label, shortLabel, icon, isPermanent, withheld, note }: Chip): JSX.Element {
  const remove = (): void => {
    send({ type: "detach", id });
    focusComposer();
  };
  return (
    <span class={withheld ? "chip withheld" : "chip"}>
      <i class={`codicon codicon-${withheld ? "circle-slash" : note ? "lock" : icon}`} aria-hidden="true" />
      <button
        title={withheld ?? note ?? (isPermanent ? `${label} goes with every question` : label)}
        aria-label={withheld ?? (note && `${label}. ${note}`)}
        onClick={() => send({ type: "previewChip", id })}
      >
        {shortLabel ?? label}
      </button>
      {!isPermanent && <IconButton icon="close" label={`Remove ${label}`} onClick={remove} />}
    </span>
  );
}

function Meter({ used, total }: { used: number; total: number }): JSX.Element {
  const words = `About ${used.toLocaleString()} of ${total.toLocaleString()} tokens of context`;
  const percent = Math.min(100, Math.round((100 * used) / total));
  return (
    <span
      class="meter note"
      role="meter"
      title={words}
      aria-label="Context used"
      aria-valuenow={percent}
      aria-valuetext={words}
    >
      <span class="ring" style={{ "--used": `${percent}%` }} />
      {percent}%
    </span>
  );
}
