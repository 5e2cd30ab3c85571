import type { EditSource } from "../protocol/next-edit";
import type { Syntax } from "../syntax/parsers";
import type { Document } from "../workspace/document";
import type { Change } from "./changes";
import type { Edit } from "./history";

/** A document at one moment, and how it came to be so. */
export interface Moment {
  document: Document;
  syntax: Syntax;
  /** The oldest first. The last one leads to the document's text. */
  edits: readonly Edit[];
  cursor: number;
}

export interface Offer {
  source: EditSource;
  title: string;
  /** In order, and never empty. They are made together. */
  changes: Change[];
  /** For an offer whose dismissal should also end the ones that would follow it. */
  endSeries?: () => void;
}

/**
 * The best first. A long search yields undefined now and then, which lets the caller serve other messages or give up.
 */
export type Offers = Generator<Offer | undefined, void>;
