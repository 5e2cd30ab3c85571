import { expect, test } from "vitest";
import { TextDocument } from "vscode-languageserver-textdocument";
import { seeded } from "../../scripts/lib/random";
import { Document } from "../../service/workspace/document";

const [BEGIN, END] = ["-----BEGIN RSA ", "PRIVATE KEY-----"];

test("after any edits it has the text that the reference has, and knows whether that holds a private key", () => {
  const random = seeded(5);
  const reference = TextDocument.create("", "", 0, "a\r\nb");
  let document = Document.create("", "", reference.getText());
  const seen = new Set();
  for (let edit = 0; edit < 3000; edit++) {
    const start = random.int(0, reference.getText().length);
    const ends = [start, start + random.pick([0, 0, 1, 30, 90])].map((offset) => reference.positionAt(offset));
    const change = {
      range: { start: ends[0], end: ends[1] },
      text: random.pick(["", "x", "\r\n", "字", BEGIN, END, BEGIN + END]),
    };
    TextDocument.update(reference, [change], edit);
    document = document.edited(change);
    expect(document.text.toString()).toBe(reference.getText().replaceAll("\r\n", "\n"));
    expect(document.holdsPrivateKey).toBe(/-----BEGIN [A-Z ]{0,40}PRIVATE KEY/.test(reference.getText()));
    seen.add(document.holdsPrivateKey);
  }
  expect(seen.size).toBe(2);
});
