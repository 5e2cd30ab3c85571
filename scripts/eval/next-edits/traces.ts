// Replays real typing key by key, and asks for an offer at each pause. The typist saw no offers, so none is accepted: one
// is right if the typist soon made that very edit.
import { ChangeSet } from "@codemirror/state";
import { type Change, changedText, textIn, wholeWords } from "../../../service/next-edit/changes";
import type { InlineEdit } from "../../../service/protocol/next-edit";
import type { Span } from "../../../service/syntax/parsers";
import { NextEditEditor } from "../../lib/next-edit-editor";
import type { Trace } from "../../lib/traces";
import { type Judged, keysFor, type Replay, tabsFor } from "./tally";

/** The extension asks after about this long. */
const PAUSE_MS = 250;
const SOON_KEYS = 200;

/** An offer whose place is followed through the keys after it. */
interface Watched extends Change {
  judged: Judged;
  /** Its words as they would be, and the same with their neighbours, since a typist may put a space on either side. */
  wanted: (Span & { text: string })[];
  keysSaved: number;
  untilKey: number;
}

export async function replayTrace({ fileName, startText, keys, pauseBefore }: Trace): Promise<Replay> {
  using editor = new NextEditEditor(fileName, startText);
  const replay: Replay = { offers: [], keys: keys.length };
  let watched: Watched[] = [];
  let lastRightKey = -Infinity;
  for (const [index, key] of keys.entries()) {
    const changes = key.map(([from, deleted, insert]) => ({ from, to: from + deleted, insert }));
    let { length } = editor.document.text;
    editor.change(...changes);
    for (const change of changes) {
      const set = ChangeSet.of(change, length);
      length = set.newLength;
      for (const span of watched.flatMap((each) => [each, ...each.wanted]))
        Object.assign(span, { from: set.mapPos(span.from, -1), to: set.mapPos(span.to, 1) });
    }
    const { text } = editor.document;
    for (const { judged, wanted, keysSaved } of watched) {
      if (!wanted.some((span) => textIn(text, wholeWords(text, span)) === span.text)) continue;
      Object.assign(judged, { isRight: true, keysSaved });
      lastRightKey = index;
    }
    watched = watched.filter(({ judged, untilKey }) => !judged.isRight && index < untilKey);

    const isPause = (pauseBefore.get(keys[index + 1] ?? []) ?? Infinity) >= PAUSE_MS;
    const offer = isPause ? await editor.offer() : undefined;
    if (!offer) continue;
    const { from, to, insert } = editor.changeOf(offer);
    if (watched.some((each) => each.from <= from && to <= each.to && each.insert === insert)) continue;
    const judged = { source: offer.source, isRight: false, isFirst: index - lastRightKey > 1, keysSaved: 0 };
    replay.offers.push(judged);
    watched.push({ ...watch(editor, offer), judged, untilKey: index + SOON_KEYS });
  }
  return replay;
}

function watch(editor: NextEditEditor, offer: InlineEdit): Omit<Watched, "judged" | "untilKey"> {
  const { document, cursor } = editor;
  const change = editor.changeOf(offer);
  const { text } = document;
  const wanted = [0, 2].map((margin) => {
    const { from, to } = wholeWords(text, {
      from: Math.max(0, change.from - margin),
      to: Math.min(text.length, change.to + margin),
    });
    return { from, to, text: changedText(text, [change], { from, to }) };
  });
  const keysSaved = keysFor(change) - tabsFor(offer, document.positionAt(cursor).line);
  return { ...change, wanted, keysSaved };
}
