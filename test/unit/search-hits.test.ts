import { expect, test } from "vitest";
import { hitsOf, subjectsOf } from "../../extension/chat/apply/subject";
import { definitionOf, worthSending } from "../../extension/chat/search/hits";

const uri = "file:///a.py";
const hitAt = (startLine, text = "x") => ({
  uri,
  path: "a.py",
  startLine,
  endLine: startLine + 2,
  text,
  language: "python",
});
const linesSent = (hits, attached) => worthSending(hits, attached, 1000).map(({ startLine }) => startLine);

test("a hit is left out only if the model sees all of it in another attachment", () => {
  const hits = [hitAt(0), hitAt(500)];
  const file = { uri, label: "a.py", language: "python", text: "x\n".repeat(510) };
  expect(linesSent(hits, [file])).toEqual([]);
  expect(linesSent(hits, [{ ...file, text: "a longer line\n".repeat(510), focusLine: 500 }])).toEqual([0]);
  expect(linesSent(hits, [{ ...file, label: "a.py:1-3", text: "x\nx\nx" }])).toEqual([500]);
  expect(linesSent(hits, [{ ...file, label: "a.py:2-3", text: "x\nx" }])).toEqual([0, 500]);
  expect(linesSent(hits, [{ uri, label: "Problems in a.py", text: "line 1" }])).toEqual([0, 500]);
});

test("hits leave most of the context to the rest", () => {
  const long = "x".repeat(500);
  expect(linesSent([hitAt(0, long), hitAt(10, long), ...[20, 30, 40, 50, 60].map((line) => hitAt(line))], [])).toEqual([
    0, 20, 30, 40, 50,
  ]);
});

test("neither a hit nor a mentioned symbol is taken for a selection", () => {
  const symbol = definitionOf(hitAt(4), "a.py");
  const hit = { ...symbol, automatic: true };
  const selection = { uri, label: "a.py:2", text: "y", language: "python", automatic: true };
  const asked = (...attachments) => ({ role: "user", text: "Why?", attachments });
  const earlier = [asked(selection, hit), asked(hit)];
  expect(subjectsOf(earlier)).toMatchObject([[{ selection: { text: "y", line: 1 } }]]);
  expect(hitsOf(earlier)).toEqual([hit, hit]);
  expect(subjectsOf([asked(symbol)])).toEqual([[{ uri, language: "python", isChosen: true }]]);
});
