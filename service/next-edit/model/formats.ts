// The prompts that next-edit models were trained on. Each asks for a window of lines to be written out again.
import { PilotlightError } from "../../base/errors";
import type { Token } from "../../engine/engine";
import type { Vocabulary } from "../../engine/vocabulary";
import type { Diff, Scene } from "./scene";

/** A marker is one of the model's control tokens. Text never becomes one. */
export type Segment = string | { marker: string };

export interface Format {
  name: string;
  /** What a vocabulary has if the model may be of this format. */
  markers: string[];
  /** Whether the prompt begins with the vocabulary's start token. */
  hasStart: boolean;
  /** The format's own plain text, which the model would mistake if the user's had it too. */
  reserved?: RegExp;
  /** Whether the edit under way can be shown only early in the prompt, where each key would change it. */
  quotesLatestEarly: boolean;
  /** What changes with a key comes as late as the format allows. */
  prompt(scene: Scene): Segment[];
  isComplete(output: string): boolean;
  /** The window as the model would have it. Undefined if it declines. */
  read(output: string): string | undefined;
}

const FILE = { marker: "<|file_sep|>" };

export const SWEEP: Format = {
  name: "Sweep",
  markers: [FILE.marker],
  hasStart: false,
  quotesLatestEarly: false,
  prompt: ({ path, context, earlier, original, window }) => [
    ...(context ? [FILE, `${path}\n${context}`] : []),
    ...earlier.flatMap(({ old, fresh }) => [
      FILE,
      `${path}.diff\noriginal:\n${old.join("\n")}\nupdated:\n${fresh.join("\n")}\n`,
    ]),
    ...[FILE, `original/${path}\n${original}`],
    ...[FILE, `current/${path}\n${window}`],
    ...[FILE, `updated/${path}\n`],
  ],
  isComplete: (output) => output.endsWith("</s>"),
  read: (output) => output.replace(/<\/s>$/, "").replace("<|cursor|>", ""),
};

const SUFFIX = { marker: "<[fim-suffix]>" };
const PREFIX = { marker: "<[fim-prefix]>" };
const MIDDLE = { marker: "<[fim-middle]>" };
const CURSOR = "<|user_cursor|>";
const UPDATED = /^>>>>>>> UPDATED/m;

export const ZETA_2: Format = {
  name: "Zeta 2",
  markers: [SUFFIX.marker, PREFIX.marker, MIDDLE.marker],
  hasStart: true,
  reserved: /^(?:<<<<<<< |=======$|>>>>>>> )|<\|user_cursor\|>|<filename>/m,
  quotesLatestEarly: true,
  prompt({ path, earlier, latest, above, window, cursor, below }) {
    const diffs = [...earlier, ...(latest ? [latest] : [])].map((diff) => unified(path, diff));
    const history = diffs.length > 0 ? `<filename>edit_history\n${diffs.join("")}\n` : "";
    const region = `${window.slice(0, cursor)}${CURSOR}${window.slice(cursor)}`;
    return [
      ...[SUFFIX, below || "\n"],
      ...[PREFIX, `${history}<filename>${path}\n${above}<<<<<<< CURRENT\n${region}=======\n`],
      MIDDLE,
    ];
  },
  isComplete: (output) => UPDATED.test(output) || output.startsWith("NO_EDITS"),
  read: (output) => (output.startsWith("NO_EDITS") ? undefined : output.split(UPDATED)[0]?.replace(CURSOR, "")),
};

/** A model's file does not name its format, but the two families have different markers. */
export function formatOf(vocabulary: Vocabulary): { format: Format; markers: Map<string, Token> } {
  for (const format of [ZETA_2, SWEEP]) {
    const markers = new Map<string, Token>();
    for (const name of format.markers) {
      const token = vocabulary.markerNamed(name);
      if (token !== undefined) markers.set(name, token);
    }
    if (markers.size === format.markers.length) return { format, markers };
  }
  throw new PilotlightError("bad-setting", {
    problem: "The next-edit model has the markers of neither Sweep nor Zeta 2, so it cannot be asked for edits.",
    remedy: 'Choose one of those, or remove "nextEdit.model" and "server.nextEditUrl".',
  });
}

function unified(path: string, { line, old, fresh }: Diff): string {
  const lines = [...old.map((text) => `-${text}\n`), ...fresh.map((text) => `+${text}\n`)];
  return `--- a/${path}\n+++ b/${path}\n@@ -${line},${old.length} +${line},${fresh.length} @@\n${lines.join("")}`;
}
