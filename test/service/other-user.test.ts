// Two throwaway user ids, which have no names, in folders that the test makes.
import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findHome } from "../../service/base/home";
import { addressOf, readRecord, writeRecord } from "../../service/client/service-record";
import { buildVersion } from "../support/builds";

const [OWNER, STRANGER] = [61_001, 61_002];

function runAs(uid, args, env = {}) {
  return new Promise((resolve) => {
    execFile(process.execPath, args, { uid, gid: uid, env, cwd: "/" }, (error, stdout, stderr) =>
      resolve(`${stdout}${stderr}` || (error?.message ?? "")),
    );
  });
}

const strangerDoes = (code, path) => runAs(STRANGER, ["-e", `const path = process.argv[1]; ${code}`, path]);
const strangerMakes = (path) => strangerDoes("process.umask(0); fs.mkdirSync(path, { recursive: true })", path);
const strangerDials = (path) =>
  strangerDoes(
    "net.connect(path, () => process.exit(console.log('in'))).on('error', (e) => console.log(e.code))",
    path,
  );

function openFolder() {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-shared-"));
  chmodSync(folder, 0o1777);
  return folder;
}

test("another user cannot reach the service, whichever of its folders they make first", async (context) => {
  if (process.getuid?.() !== 0) context.skip("only root can act as two users");
  if ((await runAs(OWNER, ["-p", "1"])) !== "1\n") context.skip("other users cannot run this Node");
  const [shared, cli] = [openFolder(), join(await buildVersion("1.0.0"), "cli.js")];
  const owner = (home, command) => runAs(OWNER, [cli, command], { PILOTLIGHT_HOME: home, HOME: shared });
  const [plain, long] = [join(shared, "plain"), join(shared, "long".repeat(30))];
  const usual = dirname(findHome(long).socket).replace(/-0$/, `-${OWNER}`);
  const made = [shared, usual];
  onTestFinished(async () => {
    for (const home of [plain, long]) await owner(home, "stop");
    for (const folder of made) rmSync(folder, { recursive: true, force: true });
  });

  // The home, or a folder above it.
  const taken = join(shared, "taken");
  await strangerMakes(taken);
  expect(await owner(taken, "lend")).toMatch(/taken belongs to another user.*PILOTLIGHT_HOME/);
  expect(readdirSync(taken)).toEqual([]);
  expect(await owner(join(taken, "below"), "lend")).toMatch(/taken belongs to another user/);
  await strangerDoes(`fs.symlinkSync("${shared}/target", path)`, join(shared, "link"));
  mkdirSync(join(shared, "target"));
  expect(await owner(join(shared, "link"), "lend")).toMatch(/link belongs to another user|cannot make its folder/);

  // The run folder, in a home that was open for a while.
  const once = join(shared, "once-open");
  await runAs(OWNER, ["-e", `process.umask(0); fs.mkdirSync("${once}")`]);
  await strangerMakes(join(once, "run"));
  expect(await owner(once, "lend")).toMatch(/Other users can write in/);
  chmodSync(once, 0o755);
  expect(await owner(once, "lend")).toMatch(/run is not a folder that only you can open/);

  // A long home's folder in /tmp: the service goes elsewhere, and works.
  await strangerMakes(usual);
  for (const home of [plain, long]) {
    await owner(home, "lend");
    const { socket } = readRecord(findHome(home));
    made.push(dirname(socket));
    expect(await strangerDials(socket)).toBe("EACCES\n");
    expect(await owner(home, "stop")).toBe("Stopped.\n");
  }
  expect(readdirSync(usual)).toEqual([]);
});

test("on Windows, a pipe's name is trusted only while the service that chose it lives", () => {
  const home = { ...findHome(openFolder()), socket: "\\\\.\\pipe\\pilotlight" };
  onTestFinished(() => rmSync(home.folder, { recursive: true }));
  mkdirSync(home.runFolder);
  expect(addressOf(home, "win32")).toBeUndefined();
  writeRecord(home, { pid: process.pid, socket: `${home.socket}-1`, program: "" });
  expect(addressOf(home, "win32")).toBe(`${home.socket}-1`);
  writeRecord(home, { pid: 2 ** 30, socket: `${home.socket}-1`, program: "" });
  expect(addressOf(home, "win32")).toBeUndefined();
});
