// The real merge, settings file and editor's side, under edits on both sides, broken files and restarts.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SettingsSync } from "../../extension/settings/settings-sync";
import { seeded } from "../../scripts/lib/random";
import { isShared } from "../../service/protocol/limits";
import { parseSettings, withOverrides } from "../../service/protocol/settings";
import { ClientSettings } from "../../service/settings/client-settings";
import { BLANK_GRACE_MS, SettingsFile } from "../../service/settings/settings-file";
import { SharedSettings } from "../../service/settings/shared-settings";
import { cleanUser } from "../support/clean-user";

// Its flush to the disk would take most of the time.
vi.mock("write-file-atomic", () => ({ default: { sync: writeFileSync } }));
beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => void vi.useRealTimers());

const URL_KEY = "server.completionUrl";
const VALUES = {
  [URL_KEY]: { good: ["http://a.test", "http://b.test"], bad: "a.test" },
  "engine.threads": { good: [1, 2, 3], bad: -1 },
  "completion.maxTokens": { good: [5, 9], bad: "many" },
};
const DEFAULTS = parseSettings({}, "the defaults");

class World {
  path = join(cleanUser().folder, "settings.json");
  editor = {};
  stored = {};
  isEditorDirty = false;
  /** What the file holds while it is broken or empty. */
  unsaved;

  constructor() {
    writeFileSync(this.path, "{}");
    this.startService();
    this.openWindow();
  }

  startService() {
    this.shared = new SharedSettings(new SettingsFile(this.path), () => {});
    this.connect();
  }

  connect() {
    this.client = { settings: new ClientSettings() };
  }

  openWindow() {
    const writeEditor = async (key, value) => {
      if (this.isEditorDirty) throw new Error("It has unsaved changes.");
      this.editor[key] = value;
    };
    const memory = { load: () => this.stored, save: async (agreed) => void (this.stored = wire(agreed)) };
    this.sync = new SettingsSync({ readEditor: () => wire(this.editor), writeEditor, memory });
    this.connect();
  }

  /** Resolves to the keys that the status bar names, or to "all" for a message about the whole file. */
  async deliver() {
    const tell = () => this.client.settings.replace({ "completion.maxTokens": null, ...wire(this.editor) });
    tell();
    this.differences = await this.sync
      .run(async (sides) => wire(this.shared.reconcile(this.client.settings, wire(sides))))
      .catch(() => undefined);
    tell();
    return this.differences?.map(({ key }) => key) ?? "all";
  }

  get file() {
    return JSON.parse(this.unsaved ?? readFileSync(this.path, "utf8"));
  }

  saveFile(values) {
    this.unsaved = undefined;
    writeFileSync(this.path, JSON.stringify(values));
  }

  spoilFile(text) {
    this.unsaved = JSON.stringify(this.file);
    writeFileSync(this.path, text);
  }

  /** Undefined if requests fail, which they do with a message. */
  get inForce() {
    try {
      return withOverrides(this.shared.current(), this.client.settings.at({}));
    } catch {
      return undefined;
    }
  }
}

const wire = (value) => JSON.parse(JSON.stringify(value));

test("after any edits, faults and restarts, the user's last choice is in force and shown, or a message names the key", async () => {
  const seen = { inForce: 0, conflict: 0, invalid: 0, override: 0, stale: 0 };
  for (let seed = 0; seed < 40; seed++) {
    const random = seeded(seed);
    const world = new World();
    const last = {};
    let isOpen = true;
    let hasClearedAddress = false;
    for (let step = 0; step < 60; step++) {
      const key = random.pick(Object.keys(VALUES));
      const value = random.chance(0.1) ? VALUES[key].bad : random.pick([...VALUES[key].good, undefined]);
      // Nothing can see a side that was changed and changed back between two looks, so here each edit is one that shows.
      const shows = (now) => value !== now && (isOpen && !world.unsaved ? true : value !== world.stored[key]);
      // A key that a window may have for itself, and that the two sides do not share, falls back on the other side's.
      const orElse = (other) => value ?? (isShared(key) || key in world.stored ? undefined : other);
      const actions = [
        () => {
          if (!shows(world.editor[key])) return;
          if (key === URL_KEY) hasClearedAddress = value === undefined && world.stored[key] !== undefined;
          last[key] = orElse(world.file[key]);
          world.editor[key] = value;
        },
        () => {
          if (!shows(world.file[key])) return;
          if (key === URL_KEY) hasClearedAddress = false;
          last[key] = orElse(world.editor[key]);
          world.saveFile({ ...world.file, [key]: value });
        },
      ];
      const faults = [
        () => world.spoilFile("{ oops"),
        () => world.saveFile(world.file),
        () => world.saveFile(world.file),
        () => (world.isEditorDirty = !world.isEditorDirty),
        () => (isOpen = false),
        () => world.startService(),
      ];
      random.pick(random.chance(0.7) ? actions : faults)();
      if (!isOpen && random.chance(0.4)) [isOpen] = [true, world.openWindow()];
      if (!isOpen) continue;

      const named = await world.deliver();
      const { inForce, differences = [] } = world;
      const where = `seed ${seed}, step ${step}`;
      for (const { kind } of differences) seen[kind]++;
      if (hasClearedAddress) expect(inForce?.[URL_KEY] ?? "", where).toBe("");
      for (const each of Object.keys(VALUES)) {
        if (!inForce || named === "all" || named.includes(each)) continue;
        const chosen = last[each] ?? DEFAULTS[each];
        expect([inForce[each], world.editor[each] ?? DEFAULTS[each]], `${each}, ${where}`).toEqual([chosen, chosen]);
        seen.inForce++;
      }

      const conflict = differences.find(({ kind }) => kind === "conflict");
      if (conflict && random.chance(0.5)) {
        const winner = random.pick(["editor", "file"]);
        last[conflict.key] = world[winner][conflict.key];
        if (conflict.key === URL_KEY) hasClearedAddress = false;
        world.sync.settle(conflict, winner);
        await world.deliver();
      }
    }
  }
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
});

test("a window whose user cleared an address sends nothing there, though the file has since named another", async () => {
  const world = new World();
  world.editor[URL_KEY] = "http://a.test";
  await world.deliver();
  delete world.editor[URL_KEY];
  world.saveFile({ [URL_KEY]: "http://b.test" });
  expect([await world.deliver(), world.inForce[URL_KEY]]).toEqual([[URL_KEY], ""]);
});

test("a key that the editor may only have lost is changed on neither side", async () => {
  const world = new World();
  const agreed = { [URL_KEY]: "http://a.test", "engine.threads": 2 };
  world.saveFile({ ...agreed, [URL_KEY]: "http://b.test" });
  expect(world.shared.reconcile(world.client.settings, { editor: {}, agreed, mayHaveLostKeys: true })).toEqual({
    agreed,
    forEditor: {},
    disagreements: [],
  });
  expect(world.inForce).toMatchObject({ [URL_KEY]: "", "engine.threads": 2 });
});

test("a change in the file is in force at once, though the editor still has its copy of the old value", async () => {
  const world = new World();
  world.saveFile({ "completion.maxTokens": 5 });
  for (let round = 0; round < 2; round++) await world.deliver();
  world.saveFile({ "completion.maxTokens": 9 });
  expect([world.editor["completion.maxTokens"], world.inForce["completion.maxTokens"]]).toEqual([5, 9]);
});

test.each([
  ["empty", (path) => writeFileSync(path, "")],
  ["gone", rmSync],
])("a settings.json that is %s for a moment changes nothing, and counts once it stays so", async (_, blank) => {
  const world = new World();
  world.saveFile({ "engine.threads": 2, "privacy.secretFiles": ["vault"] });
  await world.deliver();
  blank(world.path);
  world.editor[URL_KEY] = "http://a.test";
  await world.deliver();
  expect([world.inForce["privacy.secretFiles"], world.editor["engine.threads"]]).toEqual([["vault"], 2]);

  vi.advanceTimersByTime(BLANK_GRACE_MS);
  await world.deliver();
  expect(world.inForce).toMatchObject({ "privacy.secretFiles": [], [URL_KEY]: "http://a.test" });
});

test("a client's settings outlast a notification that says nothing of them, and its patterns one that omits them", () => {
  const client = new ClientSettings();
  client.replace({ pilotlight: { privacy: { secretFiles: ["vault"] }, "completion.enabled": false } });
  for (const nothing of [null, {}, { pilotlight: {} }, { python: { analysis: true } }]) client.replace(nothing);
  expect(client.at({})).toEqual({ "privacy.secretFiles": ["vault"], "completion.enabled": false });
  client.replace({ "completion.maxTokens": 3 });
  expect(client.at({})).toEqual({ "privacy.secretFiles": ["vault"], "completion.maxTokens": 3 });
  client.replace({ "privacy.secretFiles": null });
  expect(client.at({})).toEqual({});
});

test("a language's settings outrank a folder's, and neither lifts a pattern or names a server", () => {
  const client = new ClientSettings();
  const forbidden = { "privacy.secretFiles": [], [URL_KEY]: "http://a.test" };
  client.replace({
    "completion.maxTokens": 1,
    "privacy.secretFiles": ["vault"],
    "[python]": { completion: { maxTokens: 3 }, ...forbidden },
    folders: { "file:///a": { "completion.maxTokens": 2, "[go]": { "completion.maxTokens": 4 }, ...forbidden } },
  });
  const places = [
    {},
    { folder: "file:///a" },
    ...["python", "go"].map((language) => ({ language, folder: "file:///a" })),
  ];
  expect(places.map((place) => withOverrides(DEFAULTS, client.at(place)))).toEqual(
    [1, 2, 3, 4].map((tokens) => ({ ...DEFAULTS, "completion.maxTokens": tokens, "privacy.secretFiles": ["vault"] })),
  );
});
