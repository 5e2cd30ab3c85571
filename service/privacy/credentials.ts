// Finds credentials in text, and masks them.
import { MASK } from "../protocol/privacy";
import { findShaped } from "./credential-shapes";
import { findNamed } from "./named-credentials";
import { findWithSecretlint } from "./secretlint";
import { merged, type Span } from "./span";

/** In order, and merged where they overlap. Text that has been masked has none. */
export function findCredentials(text: string): Span[] {
  const found = [...findWithSecretlint(text), ...findShaped(text), ...findNamed(text)];
  return merged(found.filter(({ start, end }) => /\w/.test(text.slice(start, end).replaceAll(MASK, ""))));
}

export function maskCredentials(text: string): string {
  return maskSpans(text, findCredentials(text));
}

/** Every line stays where it was, with its indentation. */
export function maskSpans(text: string, spans: readonly Span[]): string {
  let masked = "";
  let from = 0;
  for (const { start, end } of merged(spans)) {
    masked += text.slice(from, start) + text.slice(start, end).replaceAll(/\S.*/g, MASK);
    from = end;
  }
  return masked + text.slice(from);
}
