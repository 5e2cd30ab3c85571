// What an @ may mean. The list never takes the focus, since the word may be a decorator or a user name instead.
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Mention } from "../service/protocol/panel";
import { listen, send } from "./host";

export const MENTION_LIST = "mentions";

export interface Mentions {
  items: Mention[];
  selected: number;
  /** Returns whether the key was for the list. */
  onKeyDown: (event: KeyboardEvent) => boolean;
}

/** What follows the @ that the cursor is in, if it is in one. */
export function mentionAt(text: string, cursor: number): string | undefined {
  return /(?:^|\s)@(\S*)$/.exec(text.slice(Math.max(0, cursor - 500), cursor))?.[1];
}

type Choose = (mention: Mention) => void;

export function useMentions(query: string | undefined, choose: Choose, close: () => void): Mentions {
  const [found, setFound] = useState<Mention[]>([]);
  const [selected, setSelected] = useState(0);
  useLayoutEffect(() => listen((message) => message.type === "mentions" && setFound(message.mentions)), []);
  useLayoutEffect(() => {
    setSelected(0);
    if (query !== undefined) send({ type: "findMentions", query });
  }, [query]);

  // Until the answer for this query comes, the last one's items stay if they still match.
  const items = query === undefined ? [] : found.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  const onKeyDown = ({ key, shiftKey, isComposing }: KeyboardEvent): boolean => {
    const item = items[selected];
    if (item === undefined || shiftKey || isComposing) return false;
    if (key === "ArrowDown" || key === "ArrowUp")
      setSelected((selected + (key === "ArrowDown" ? 1 : items.length - 1)) % items.length);
    else if (key === "Enter" || key === "Tab") choose(item);
    else if (key === "Escape") close();
    else return false;
    return true;
  };
  return { items, selected, onKeyDown };
}

export function MentionList({ items, selected, choose }: Mentions & { choose: Choose }): JSX.Element {
  return (
    <ul
      id={MENTION_LIST}
      class="mentions"
      role="listbox"
      aria-label="Files, folders and symbols"
      hidden={items.length === 0}
    >
      {items.map((item, index) => (
        <li
          key={item.id}
          id={`${MENTION_LIST}-${index}`}
          role="option"
          title={item.place ?? item.name}
          aria-selected={index === selected}
          onMouseDown={(event) => {
            event.preventDefault(); // the question keeps the focus
            choose(item);
          }}
        >
          <i class={`codicon codicon-${item.icon}`} aria-hidden="true" />
          {item.name}
          {item.place && <small> {item.place}</small>}
        </li>
      ))}
    </ul>
  );
}
