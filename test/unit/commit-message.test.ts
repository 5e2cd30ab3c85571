import { expect, test } from "vitest";
import { changesIn, summaryOf } from "../../extension/commit-message/diff-summary";
import { exampleOf, messageIn, typedIn } from "../../extension/commit-message/message-text";

function diffOf(name, lines) {
  const added = Array.from({ length: lines }, (_, index) => `+line ${index} of ${name}\n`).join("");
  return `diff --git a/${name} b/${name}\nindex 1..2 100644\n--- a/${name}\n+++ b/${name}\n@@ -1 +1,${lines} @@\n-old\n${added}`;
}

test("a huge diff lists every file, and shares its room among those that people wrote", () => {
  const diff = [
    diffOf("Cargo.lock", 5000),
    diffOf("big.ts", 5000),
    "diff --git a/logo.png b/logo.png\nnew file mode 100644\nBinary files /dev/null and b/logo.png differ\n",
    "diff --git a/old.ts b/new.ts\nsimilarity index 100%\nrename from old.ts\nrename to new.ts\n",
    diffOf("other big.ts", 5000),
    diffOf("package-lock.json", 5000),
    diffOf("small.ts", 2),
  ];
  const { list, diff: shown } = summaryOf(changesIn(diff.join("")), 0, 4000);
  expect(list.split("\n")).toEqual([
    "changed big.ts (+5000 -1)",
    "added logo.png (binary)",
    "renamed old.ts to new.ts (+0 -0)",
    "changed other big.ts (+5000 -1)",
    "changed small.ts (+2 -1)",
    "changed Cargo.lock (+5000 -1)",
    "changed package-lock.json (+5000 -1)",
    "",
  ]);
  expect(list.length + shown.length).toBeLessThanOrEqual(4000);
  for (const line of ["line 50 of big.ts", "line 50 of other big.ts", "line 1 of small.ts"])
    expect(shown).toContain(line);
  expect(shown).not.toContain("lock");
});

test("thousands of files stay within the room, and the list says how many it lacks", () => {
  const changes = changesIn(Array.from({ length: 2000 }, (_, index) => diffOf(`${index}.ts`, 50)).join(""));
  const { list, diff } = summaryOf(changes, 7, 4000);
  expect(list.length + diff.length).toBeLessThanOrEqual(4000);
  expect(list).toContain(`and ${2007 - list.match(/^changed/gm).length} more`);
  expect(diff).toMatch(/\+line 5 of 0\.ts[^]*\+line 5 of 1\d{3}\.ts/);
});

test.each([
  ["```\nFix it\n\nBecause.\n```", "Fix it\n\nBecause."],
  ["Here is the commit message:\n\n```text\r\nFix it\r\n```\nIt follows your style.", "Fix it"],
  ["This should do:\n```\nFix it\n```", "Fix it"],
  ["```\nFix it", "Fix it"],
  ["```Fix it```", "Fix it"],
  ['Commit message: "Fix it"', "Fix it"],
  ["**Fix it**\n\nBecause.", "Fix it\n\nBecause."],
  ["'Don't round'", "Don't round"],
  ["```diff\ndiff --git a/a b/a\n+x\n```", ""],
  ["# Fix it", "Fix it"],
  ["```\n```", ""],
  ["Fix it\n\nRun:\n```sh\nmake\n```", "Fix it\n\nRun:\nmake"],
  ["`total` now calls `round`", "`total` now calls `round`"],
  ['Revert "Fix it"', 'Revert "Fix it"'],
  ["Commit messages follow the rules", "Commit messages follow the rules"],
])("the message in %j", (answer, message) => expect(messageIn(answer)).toBe(message));

test("an example credits nobody", () => {
  expect(exampleOf("fix: round\n\nSigned-off-by: A <a@example.com>\nCo-authored-by: B")).toBe("fix: round");
});

test("only the model's own unchanged message is replaced", () => {
  const boxes = ["Fix it", "mine\n\nFix it", "Fix it now", "SHOP-1 Fix it"];
  expect(boxes.map((box) => typedIn(box, "Fix it"))).toEqual(["", "mine", "Fix it now", "SHOP-1 Fix it"]);
});
