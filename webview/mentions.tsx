// The files that an @ may mean. The list never takes the focus, since the word may be a decorator or a user name instead.
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { listen, send } from "./host";

export const MENTION_LIST = "mentions";

export interface Mentions {
  files: string[];
  selected: number;
  /** Returns whether the key was for the list. */
  onKeyDown: (event: KeyboardEvent) => boolean;
}

/** What follows the @ that the cursor is in, if it is in one. */
export function mentionAt(text: string, cursor: number): string | undefined {
  return /(?:^|\s)@(\S*)$/.exec(text.slice(Math.max(0, cursor - 500), cursor))?.[1];
}

export function useMentions(query: string | undefined, choose: (file: string) => void, close: () => void): Mentions {
  const [found, setFound] = useState({ query: "", files: [] as string[] });
  const [selected, setSelected] = useState(0);
  useLayoutEffect(() => listen((message) => message.type === "files" && setFound(message)), []);
  useLayoutEffect(() => {
    setSelected(0);
    if (query !== undefined) send({ type: "findFiles", query });
  }, [query]);

  // Until the answer for this query comes, the last one's files stay if they still match.
  const files =
    query === undefined ? [] : found.files.filter((file) => file.toLowerCase().includes(query.toLowerCase()));
  const onKeyDown = ({ key, shiftKey, isComposing }: KeyboardEvent): boolean => {
    const file = files[selected];
    if (file === undefined || shiftKey || isComposing) return false;
    if (key === "ArrowDown" || key === "ArrowUp")
      setSelected((selected + (key === "ArrowDown" ? 1 : files.length - 1)) % files.length);
    else if (key === "Enter" || key === "Tab") choose(file);
    else if (key === "Escape") close();
    else return false;
    return true;
  };
  return { files, selected, onKeyDown };
}

export function MentionList({ files, selected, choose }: Mentions & { choose: (file: string) => void }): JSX.Element {
  return (
    <ul id={MENTION_LIST} class="mentions" role="listbox" aria-label="Files" hidden={files.length === 0}>
      {files.map((file, index) => (
        <li
          key={file}
          id={`${MENTION_LIST}-${index}`}
          role="option"
          title={file}
          aria-selected={index === selected}
          onMouseDown={(event) => {
            event.preventDefault(); // the question keeps the focus
            choose(file);
          }}
        >
          {file}
        </li>
      ))}
    </ul>
  );
}
