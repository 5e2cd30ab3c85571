// Whatever the user keeps in the store and whichever commands run, only downloads are ever deleted or changed.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { PilotlightError } from "../../service/base/errors";
import { entryAt } from "../../service/base/private-folders";
import { shardsOf } from "../../service/models/gguf/shards";
import { Receipts } from "../../service/models/store/receipts";
import { ModelStore } from "../../service/models/store/store";
import { MODEL_SETTINGS } from "../../service/protocol/models";
import { mockHub, Repository, sendRange, sha256 } from "../support/mock-hub";
import { pinInCatalogue, userOfCommands, variant } from "../support/model-commands";

// The pauses between a download's tries would be most of the time.
vi.mock("../../service/models/download/retries", () => ({ withRetries: (attempt) => attempt() }));

const SEEDS = Number(process.env.PILOTLIGHT_SEEDS ?? 10);
const STEPS = 30;
const CATALOGUED = "qwen2.5-coder-0.5b";
const SHARDS = shardsOf("split-00001-of-00002.gguf");
const PULLS = [CATALOGUED, "owner/repository:one", "owner/repository:split"];
const HUB_FILES = {
  "coder.gguf": variant(1),
  "one.gguf": variant(2),
  [SHARDS[0]]: variant(3),
  [SHARDS[1]]: variant(4),
};
/** Where downloads go, and what they first hold. */
const DOWNLOADS = {
  [`${CATALOGUED}.gguf`]: HUB_FILES["coder.gguf"],
  ...Object.fromEntries(["one.gguf", ...SHARDS].map((file) => [`hub/owner/repository/${file}`, HUB_FILES[file]])),
};
const DRAFT = `partial/${CATALOGUED}/${sha256(sha256(HUB_FILES["coder.gguf"])).slice(0, 16)}/coder.part`;
const OTHER_PLACES = [
  ...["starter.gguf", "qwen2.5-coder-1.5b.gguf", "one.gguf", "hub/me/runs/run3.gguf", "hub/owner/repository/notes.txt"],
  ...["partial/mine/notes.txt", "partial/100%e9/0123456789abcdef/a.part", "pilotlight-receipts/mine.json"],
  ...[
    `partial/${CATALOGUED}/notes.txt`,
    `partial/${CATALOGUED}/0123456789abcdef/coder.part`,
    `${dirname(DRAFT)}/a.txt`,
  ],
];
/** These stop every download, so they are rare. */
const BLOCKING_PLACES = ["store.json", "partial", "hub", `partial/${CATALOGUED}.lock`, `partial/${CATALOGUED}.lock/a`];

/** Every file and link. */
function pathsUnder(folder) {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? pathsUnder(join(folder, entry.name)) : join(folder, entry.name)));
}

/** Changes when the file is written to, replaced or deleted. */
function stateOf(path) {
  const { ino, size, mtimeNs } = fs.lstatSync(path, { bigint: true, throwIfNoEntry: false }) ?? {};
  return `${path} ${ino} ${size} ${mtimeNs}`;
}

class World {
  /** The paths of what the user made or changed. Nothing but the user may touch them. */
  theirs = new Set();
  /** The paths of the models that appeared during a pull. */
  ours = new Set();
  wasKilled = false;
  edition = 100;

  constructor(random, user, repository, tally) {
    Object.assign(this, { random, user, repository, tally, store: user.home.models });
    if (random.chance(0.5)) this.moveStoreTo(join(user.folder, "stuff"));
    this.isReleased = random.chance(0.3);
    if (this.isReleased) this.put(join(this.store, "store.json"), '{"version":1}\n');
    // In a released store, the download's very bytes at its very place are the download.
    else if (random.chance(0.3)) this.putCopyOfDownload(random.pick(Object.keys(DOWNLOADS)));
    for (let count = random.int(0, 6); count > 0; count--) this.plant();
  }

  moveStoreTo(folder) {
    this.store = folder;
    this.user.configure({ "models.directory": folder });
  }

  put(path, bytes, write = fs.writeFileSync) {
    try {
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.rmSync(path, { force: true });
    } catch {
      return; // a file is where its folder would be, or a folder where it would be
    }
    write(path, bytes);
    this.theirs.add(path);
  }

  putCopyOfDownload(place) {
    this.put(join(this.store, place), DOWNLOADS[place]);
  }

  /** A file or a link of the user's, in place of whatever was there. */
  plant(path = this.somePlace()) {
    const bytes = variant(this.edition++);
    const kind = this.random.pick(["file", "file", "symlink", "hard link", "dangling"]);
    if (kind === "file") return this.put(path, bytes);
    const target = join(this.user.folder, "own", String(this.edition), basename(path));
    if (kind !== "dangling") this.put(target, bytes);
    this.put(path, bytes, () => (kind === "hard link" ? fs.linkSync : fs.symlinkSync)(target, path));
  }

  somePlace() {
    const { random } = this;
    const drafts = this.isReleased || this.wasKilled ? [] : [DRAFT];
    const usual = random.chance(0.3) ? [...Object.keys(DOWNLOADS), ...drafts] : OTHER_PLACES;
    return join(this.store, random.pick(random.chance(0.03) ? BLOCKING_PLACES : usual));
  }

  /** Edits, replaces or links to something that Pilotlight wrote. A killed pull's drafts are known by name alone. */
  meddle() {
    const isFair = (path) => this.ours.has(path) || (path.endsWith(".part") && !this.wasKilled);
    const paths = pathsUnder(this.user.folder).filter((path) => isFair(path) && !this.theirs.has(path));
    if (paths.length === 0) return;
    const path = this.random.pick(paths);
    const how = this.random.pick(["edit", "append", "replace", "back up"]);
    if (how === "replace") return this.plant(path);
    if (how === "back up") {
      return this.put(join(this.user.folder, "backup", String(this.edition++)), "", (to) => fs.linkSync(path, to));
    }
    const bytes = fs.readFileSync(path);
    bytes[bytes.length - 5]++;
    fs.writeFileSync(path, how === "edit" ? bytes : Buffer.concat([bytes, Buffer.from("more")]));
    this.theirs.add(path);
  }

  copyToAnotherDisk() {
    if (!fs.existsSync(this.store)) return;
    const [from, to] = [this.store, join(this.user.folder, `disk ${this.edition++}`)];
    fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    for (const paths of [this.theirs, this.ours]) {
      for (const path of [...paths]) if (path.startsWith(`${from}/`)) paths.add(path.replace(from, to));
    }
    this.moveStoreTo(to);
  }

  async pull() {
    const { random, repository } = this;
    const fault = random.pick(["none", "none", "none", "dropped", "wrong bytes", "killed", "new edition"]);
    if (fault === "new edition") {
      for (const file of ["one.gguf", SHARDS[1]]) repository.files[file] = variant(this.edition++);
    }
    repository.send = (bytes, request, response) => {
      const cut = fault === "dropped" ? { limit: 3000, thenDo: () => response.socket.end() } : {};
      sendRange(fault === "wrong bytes" ? variant(0) : bytes, request, response, cut);
    };
    const spies = fault === "killed" ? this.killAtReceipt(random.int(1, 8)) : [];

    const before = new Set(pathsUnder(this.user.folder));
    const { path, error } = await this.user.pull(random.pick(PULLS), { force: random.chance(0.4) });
    for (const spy of spies) spy.mockRestore();
    for (const made of pathsUnder(this.user.folder)) {
      if (made.endsWith(".gguf") && !before.has(made)) this.ours.add(made);
    }
    if (path) expect(shardsOf(path).filter((shard) => this.theirs.has(shard))).toEqual([]);
    if (/in the way/.test(error?.message)) this.tally.refused++;
    return error;
  }

  /** From that change of a receipt on, the command can record nothing more. */
  killAtReceipt(count) {
    this.wasKilled = true;
    return ["write", "drop"].map((method) => {
      const real = Receipts.prototype[method];
      return vi.spyOn(Receipts.prototype, method).mockImplementation(function (...args) {
        if (count-- > 1) return real.apply(this, args);
        throw new PilotlightError("busy", { problem: "Killed.", remedy: "" });
      });
    });
  }

  async remove() {
    const { random, user } = this;
    const listed = (await user.list()).flatMap(({ name, path, partialPath }) =>
      path || partialPath ? [name, partialPath ?? path] : [],
    );
    const given = random.pick(random.chance(0.8) && listed.length > 0 ? listed : [...PULLS, "mine", this.somePlace()]);
    const isWhollyOurs = this.isIntactDownload(given);
    const { error, message = "", path } = await user.remove(given);
    if (isWhollyOurs) expect(shardsOf(given).filter(entryAt), `${given} was ours`).toEqual([]);
    if (message) this.tally[message.startsWith("Deleted") ? "deleted" : "forgotten"]++;

    // What the user then puts there is not ours, even with the same bytes.
    const place = Object.keys(DOWNLOADS).find((each) => join(this.store, each) === path);
    if (place && !entryAt(path) && !this.isReleased && random.chance(0.2)) this.putCopyOfDownload(place);
    return error;
  }

  isIntactDownload(path) {
    const isInStore = [this.store, this.user.home.models].some((folder) => path.startsWith(`${folder}/`));
    return (
      isInStore && shardsOf(path).every((shard) => this.ours.has(shard) && !this.theirs.has(shard) && entryAt(shard))
    );
  }

  async choose() {
    const { random, user } = this;
    const paths = (await user.list()).flatMap(({ path }) => path ?? []);
    if (paths.length === 0) return;
    const path = random.pick(paths);
    if (random.chance(0.5))
      return user.configure({ [random.pick(MODEL_SETTINGS)]: random.pick([...shardsOf(path), CATALOGUED]) });
    return (await (random.chance(0.5) ? user.use(path) : user.add(random.pick([path, this.store])))).error;
  }

  /** The files that the settings name. */
  named() {
    const settings = this.user.settings();
    const store = new ModelStore(this.user.home, settings["models.directory"]);
    return MODEL_SETTINGS.map((key) => (settings[key] ? (store.locate(settings[key], "chat").path ?? "gone") : ""));
  }

  async step() {
    const { random } = this;
    const own = random.pick(["plant", "meddle", "meddle", ...Array(10).fill(undefined)]);
    if (own) this[own]();
    if (random.chance(0.02)) this.copyToAnotherDisk();

    const command = random.pick(["pull", "pull", "pull", "remove", "remove", "choose"]);
    const theirs = [...this.theirs];
    const before = theirs.map(stateOf);
    const wasThere = this.named().map((path) => fs.existsSync(path));
    const error = await this[command]();
    if (error && !(error instanceof PilotlightError)) throw error;

    expect(theirs.map(stateOf), `the user's files after ${command}`).toEqual(before);
    const dangling = this.named().filter((path, index) => wasThere[index] && path && !fs.existsSync(path));
    if (command === "remove") expect(dangling, "settings that name a deleted file").toEqual([]);
  }
}

test(
  "no run of commands deletes or changes what Pilotlight did not download, and what it did can be deleted",
  { timeout: SEEDS * 12_000 },
  async () => {
    const repository = new Repository({});
    const hub = await mockHub(repository.handle);
    pinInCatalogue(CATALOGUED, "coder.gguf", HUB_FILES["coder.gguf"]);
    const tally = { deleted: 0, forgotten: 0, refused: 0 };
    for (let seed = 1; seed <= SEEDS; seed++) {
      repository.files = { ...HUB_FILES };
      const world = new World(seeded(seed), userOfCommands(hub.url), repository, tally);
      for (let step = 0; step < STEPS; step++) {
        await world.step().catch((cause) => {
          throw new Error(`seed ${seed}, step ${step}: ${cause.message}`, { cause });
        });
      }
    }
    expect(Math.min(...Object.values(tally))).toBeGreaterThan(SEEDS);
  },
);
