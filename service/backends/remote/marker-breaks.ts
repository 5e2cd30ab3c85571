// Servers read control tokens in any text that they tokenize themselves. A zero-width space inside one keeps it text.

const BREAK = "\u200b";
/** What a control token may look like. So do HTML tags, which is why each kind of server has a way to tell. */
const TAG = /<[^\s<>\u200b]{1,42}>|\[\/?[A-Z_]{3,30}\]/;
/** It takes only a tag's first character, since one tag may hold another: `<[INST]>`. */
const TAG_START = new RegExp(`(?=(${TAG.source})).`, "g");
const WHOLE_TAG = new RegExp(`^(?:${TAG.source})$`);

export class MarkerBreaks {
  /** `oddMarkers` are those that do not look like tags. */
  constructor(
    private readonly markersAmong: (tags: string[]) => string[] | Promise<string[]>,
    private readonly oddMarkers: readonly string[] = [],
  ) {}

  /** Resolves to a function that breaks the markers in any part of `text`. */
  async forPartsOf(text: string): Promise<(part: string) => string> {
    const tags = new Set(Array.from(text.matchAll(TAG_START), ([, tag = ""]) => tag));
    const markers = new Set(await this.markersAmong([...tags]));
    return (part) =>
      this.oddMarkers.reduce(
        (broken, marker) => broken.replaceAll(marker, () => marker.replace(/^./su, `$&${BREAK}`)),
        part.replaceAll(TAG_START, (first, tag: string) => (markers.has(tag) ? first + BREAK : first)),
      );
  }
}

export function looksLikeTag(text: string): boolean {
  return WHOLE_TAG.test(text);
}

/** Code that the model copies must not carry the breaks. */
export function withoutBreaks(text: string): string {
  return text.replaceAll(BREAK, "");
}
