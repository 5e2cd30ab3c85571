// Runs secretlint's rules, which know each provider's tokens. Its own runner is asynchronous and keeps a profile of
// every run.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintRuleCreator, SecretLintSourceCode } from "@secretlint/types";
import type { Span } from "./span";

const AWS_KEY_IDS = { enableIDScanRule: true };

/** All that its rules find is a long token or a webhook. Most lines have neither, and each key brings one. */
const MAY_HOLD_ONE = /[\w+/=-]{20}|:\/\//;

const reports: { from: number; to: number; quoted: unknown[] }[] = [];

/** A report's message is of no use here, only what the rule would put in it. */
const context = {
  sharedOptions: {},
  ignore: () => undefined,
  createTranslator: () => (messageId: string, data: object) => ({ messageId, message: "", data }),
  report: ({ range: [from, to], message }) => {
    reports.push({ from, to, quoted: Object.values(message.data as object) });
  },
} as SecretLintRuleContext;

/**
 * `filter-comments` would let a comment in the text turn the other rules off. The other two match everything up to the
 * next space, while our own rules mask only the password.
 */
const LEFT_OUT = /filter-comments|basicauth|connection-string/;

const scanners = (rules as SecretLintRuleCreator[])
  .filter(({ meta }) => !LEFT_OUT.test(meta.id))
  .map((rule) => rule.create(context, AWS_KEY_IDS));

export function findWithSecretlint(content: string): Span[] {
  if (!MAY_HOLD_ONE.test(content)) return [];
  for (const scanner of scanners) void scanner.file?.({ content } as SecretLintSourceCode);
  return reports.splice(0).map(({ from, to, quoted }) => {
    // Some rules give the secret's length, but count it from the start of the name before it.
    const secret = quoted.find((text) => typeof text === "string" && text.length === to - from) as string | undefined;
    const start = secret === undefined ? from : Math.max(from, content.indexOf(secret, from));
    return { start, end: start + to - from };
  });
}
