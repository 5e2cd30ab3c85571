// The extension's logic and the service's, with every message between the window, the extension and the service delayed.
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { Tabbing } from "../../extension/next-edit/tabbing";
import { ManualClock } from "../support/manual-clock";
import { Author } from "../support/next-edits";

const FUNCTION = (n) => `def f${n}(bs):\n    bs += 1\n    report(bs, ${n})\n    return bs\n`;

function createWorld(random, delayMsMax) {
  const clock = new ManualClock();
  const author = new Author("a.py", [1, 2, 3].map(FUNCTION).join(""), { clock });
  const late = () => new Promise((resolve) => clock.after(random.int(0, delayMsMax), resolve));
  /** The document that each offer was worked out on. */
  const offeredOn = new Map();
  const world = { author, clock, applied: [], tabsTyped: 0, keys: {} };
  const host = {
    caret() {
      const { uri, version, document, cursor } = author;
      const before = document.text.sliceString(document.text.lineAt(cursor).from, cursor);
      return { uri, version, position: document.positionAt(cursor), isInIndentation: before.trim() === "" };
    },
    async ask(options) {
      const request = {
        textDocument: { uri: author.uri, version: author.version },
        position: host.caret().position,
        ...options,
      };
      await late();
      const { text } = author;
      // It ignores being cancelled, as a message that is on its way does.
      const [offer] = (await author.session.next(request, new AbortController().signal)).edits;
      offeredOn.set(offer?.id, text);
      await late();
      return offer;
    },
    show: (offer, action) => Object.assign(world, { offer, action }),
    claimKeys: (keys) => (world.keys = keys),
    catchUp: late,
    moveTo: (position) => (author.cursor = author.document.offsetAt(position)),
    /** As in VS Code, the window refuses an edit if its text has changed since the extension made that edit. */
    async apply(offer) {
      const { version } = author;
      await late();
      if (version !== author.version) return false;
      world.applied.push({ offeredOn: offeredOn.get(offer.id), appliedTo: author.text });
      author.accept(offer);
      return true;
    },
    dismiss: ({ id }) => author.session.dismiss(id),
    async typeTab() {
      world.tabsTyped++;
      world.tabbing.noteEdit();
    },
  };
  world.pressTab = () => Promise.all([world.tabbing.tab(), clock.advance(200)]);
  return Object.assign(world, { tabbing: new Tabbing(host, clock) });
}

async function withRename() {
  const world = createWorld(seeded(1), 20);
  await world.author.offer();
  world.author.retype("f1(", "bs", "size");
  await world.author.offer();
  world.tabbing.noteEdit();
  await world.clock.advance(400);
  return world;
}

test("Tab goes and then accepts, however quickly it is pressed and even in a line's indentation, until none is left", async () => {
  const world = await withRename();
  expect(world.action).toBe("go");
  // Two of these overshoot.
  for (let count = 0; count < 8; count++) void world.tabbing.tab();
  await world.clock.advance(2000);
  await world.pressTab();
  expect(world.author.text).toBe(FUNCTION(1).replaceAll("bs", "size") + FUNCTION(2) + FUNCTION(3));
  expect(world).toMatchObject({ tabsTyped: 1, offer: undefined, keys: { tab: false, escape: false } });
});

test("Tab keeps its meaning where the user has put the cursor in the indentation, and Escape still dismisses", async () => {
  const world = await withRename();
  world.author.cursor = world.author.text.indexOf("bs +=");
  world.tabbing.refresh();
  expect(world.keys).toEqual({ tab: false, escape: true });
  await world.tabbing.escape();
  world.tabbing.noteEdit();
  await world.clock.advance(1000);
  expect(world.offer).toBeUndefined();
});

test("Tab stays with an offer while it is asked for again under new settings", async () => {
  const world = await withRename();
  world.tabbing.reconsider({ mayUseModel: true });
  for (let count = 0; count < 2; count++) void world.tabbing.tab();
  await world.clock.advance(1000);
  expect([world.applied.length, world.tabsTyped]).toEqual([1, 0]);
});

test("a Tab that a key overtakes does nothing, and those that follow a key are all typed", async () => {
  const world = await withRename();
  const { author, tabbing, clock } = world;
  const key = () => (author.type("s"), tabbing.noteEdit());
  void tabbing.tab();
  key();
  const { cursor } = author;
  await clock.advance(100);
  expect([author.cursor, world.tabsTyped]).toEqual([cursor, 0]);

  key();
  for (let count = 0; count < 2; count++) void tabbing.tab();
  await clock.advance(100);
  expect(world.tabsTyped).toBe(2);
});

test("a service that stalls after an acceptance does not keep Tab", async () => {
  const world = await withRename();
  world.author.session.next = () => new Promise(() => {});
  for (let count = 0; count < 2; count++) void world.tabbing.tab();
  await world.clock.advance(3000);
  await world.pressTab();
  expect(world).toMatchObject({ applied: [{}], tabsTyped: 1, keys: { tab: false } });
});

test("Tab first goes to an edit that is far along the cursor's own line", async () => {
  const world = await withRename();
  world.author.retype("size):\n    ", "", `g("${"x".repeat(200)}"); `);
  world.author.cursor = world.author.text.indexOf("xxx");
  world.tabbing.noteEdit();
  await world.clock.advance(400);
  expect([world.offer.range.start.line, world.action]).toEqual([1, "go"]);
  await world.pressTab();
  expect(world.action).toBe("accept");
});

test("no edit is applied to text that has changed since it was offered", async () => {
  let applied = 0;
  for (let seed = 0; seed < 50; seed++) {
    const random = seeded(seed);
    const world = createWorld(random, 120);
    const { author, tabbing, clock } = world;
    await author.offer();
    const edit = (change) => {
      change();
      // The extension hears of it late, and until then only the version tells.
      clock.after(random.int(0, 150), () => tabbing.noteEdit());
    };
    const overWord = (pattern, fresh) => {
      const found = [...author.text.matchAll(pattern)];
      const word = found.length > 0 && random.pick(found);
      if (word) author.typeOver(word.index, word[0].length, fresh);
    };
    const EVENTS = [
      () => edit(() => overWord(/(?<=def f\d\()\w+/g, `n${random.int(0, 99)}`)),
      () => edit(() => overWord(/report/g, "notify")),
      () => edit(() => author.change({ from: 0, to: 0, insert: "# a\n" })),
      () => void tabbing.escape(),
      ...Array(8).fill(() => void tabbing.tab()),
    ];
    for (let step = 0; step < 120; step++) {
      random.pick(EVENTS)();
      await clock.advance(random.pick([0, 20, 100, 600]));
    }
    for (const { offeredOn, appliedTo } of world.applied) expect(appliedTo, `seed ${seed}`).toBe(offeredOn);
    applied += world.applied.length;
  }
  expect(applied).toBeGreaterThan(100);
});
