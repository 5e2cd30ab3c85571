import { mkdirSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { add } from "../../service/cli/models/add";
import { list } from "../../service/cli/models/list";
import { pull } from "../../service/cli/models/pull";
import { remove } from "../../service/cli/models/remove";
import { use } from "../../service/cli/models/use";
import { findInCatalogue } from "../../service/models/catalogue";
import { ModelChecker } from "../../service/models/store/checker";
import { findHome } from "../../service/base/home";
import { SettingsFile } from "../../service/settings/settings-file";
import { cleanUser } from "./clean-user";
import { sha256 } from "./mock-hub";
import { tinyModel } from "./released";

vi.mock("../../service/cli/interruption", () => ({ interruption: () => new AbortController().signal }));
// Copying the certificates for each connection would be a third of a pull.
vi.mock("node:tls", async (original) => ({ default: { ...(await original()).default, rootCertificates: [] } }));

/** The same model with other weights, and of the same size. */
export function variant(number) {
  const bytes = Buffer.from(tinyModel);
  bytes.writeUInt32LE(number, bytes.length - 4);
  return bytes;
}

/** For this test, the catalogue's model of that name is the mock repository's `file`. */
export function pinInCatalogue(name, file, bytes) {
  const model = findInCatalogue(name);
  const before = { ...model };
  const files = [{ name: file, bytes: bytes.length, sha256: sha256(bytes) }];
  Object.assign(model, { repository: "owner/repository", files });
  onTestFinished(() => void Object.assign(model, before));
}

/** A new user, whose `models` commands run in this process with no engine. Each gives its JSON, or `{ error }`. */
export function userOfCommands(hubUrl) {
  const user = cleanUser();
  for (const [name, value] of Object.entries({ ...user.env, PILOTLIGHT_HOME: undefined, HF_ENDPOINT: hubUrl })) {
    vi.stubEnv(name, value);
  }
  vi.spyOn(ModelChecker.prototype, "check").mockResolvedValue(null);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));
  const home = findHome();
  mkdirSync(home.folder, { mode: 0o700 });

  const printed = (running) =>
    running.then(
      () => JSON.parse(log.mock.lastCall[0]),
      (error) => ({ error }),
    );
  const command = (run) => (name, flags) => printed(run(name, { json: true, ...flags }));
  const file = new SettingsFile(home.settings);
  return {
    ...user,
    home,
    log,
    add: command(add),
    pull: command(pull),
    remove: command(remove),
    use: command(use),
    list: () => printed(list({ json: true, check: true })),
    settings: () => file.read().settings,
    configure: (values) => file.write(values, false),
  };
}
