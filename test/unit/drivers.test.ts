import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { DrmReader } from "../../service/residency/drivers/drm";
import { parseNvidiaReport } from "../../service/residency/drivers/nvidia";
import { isOnBattery } from "../../service/residency/drivers/power";
import { BUS_ID, DESKTOP, GAME, nvidiaReport, TRAINING, writeDrmFiles, writeFiles } from "../support/driver-readings";
import { createService, FakeMachine } from "../support/fake-machine";

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-drivers-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function drm(driver) {
  const root = temporaryFolder();
  const reader = new DrmReader(root);
  return (programs) => (writeDrmFiles(root, driver, programs), reader.read());
}

/** Each makes a reader. `seesCompute` is whether the driver tells a small compute process from a window. */
const DRIVERS = {
  nvidia: { create: () => (programs) => parseNvidiaReport(nvidiaReport(programs)), seesCompute: true },
  amdgpu: { create: () => drm("amdgpu"), seesCompute: true },
  xe: { create: () => drm("xe") },
  "nvidia, in a container": {
    create: () => (programs) => parseNvidiaReport(nvidiaReport(programs, { listsProcesses: false })),
  },
  "nvidia, with the host's process ids": {
    create: () => (programs) =>
      parseNvidiaReport(nvidiaReport(programs.map((each) => ({ ...each, pid: each.pid + 50_000 })))),
  },
};

async function watchedBy(read, settings = {}) {
  const machine = new FakeMachine();
  let reading;
  machine.programs = DESKTOP;
  machine.readCards = () => {
    const ours = machine.onCard.map(({ pid }) => ({ pid, type: "C", path: "/usr/bin/node", mib: 1400 }));
    return (reading = Promise.resolve(read([...machine.programs, ...ours])));
  };
  const world = createService({ "idle.evictSeconds": 0, ...settings }, machine);
  /** Real files are read in real time, which the manual clock would run past. */
  world.run = async (programs, seconds = 2) => {
    machine.programs = programs;
    for (let tick = 0; tick < 2 * seconds; tick++) {
      await world.clock.advance(500);
      await reading;
    }
    await world.clock.advance(0);
    return world.tier();
  };
  await world.press();
  expect([await world.run(DESKTOP), machine.onCard.length]).toEqual(["resident", 1]);
  return world;
}

describe.each(Object.entries(DRIVERS))("%s", (_, { create, seesCompute }) => {
  test.each([
    ["a training job", { ...TRAINING, mib: seesCompute ? 300 : 2500 }],
    ["a game", GAME],
  ])("%s gets the card within 2 s, and keeps it until it ends", async (_, program) => {
    const { run, press, machine } = await watchedBy(create());
    expect(await run([...DESKTOP, program])).toBe("released");
    await run([...DESKTOP, program], 5);
    await press("3");
    expect(machine.onCard).toHaveLength(0);
    await run(DESKTOP, 5);
    await press("9");
    expect(machine.onCard).toHaveLength(1);
  });

  test("a desktop that opens tabs and windows does not", async () => {
    const { run } = await watchedBy(create());
    const viewer = { pid: 950, type: "G", path: "/usr/bin/mpv", mib: 250 };
    for (let tabs = 1; tabs <= 10; tabs++) {
      const [xorg, shell, browser] = DESKTOP;
      expect(await run([xorg, shell, { ...browser, mib: browser.mib + 90 * tabs }, viewer], 4)).toBe("resident");
    }
  });
});

test("a program that the user ignores does not", async () => {
  const { run } = await watchedBy(DRIVERS.nvidia.create(), { "idle.ignorePrograms": ["Python*"] });
  expect(await run([...DESKTOP, TRAINING])).toBe("resident");
});

test("a report gives the card's address, its own memory and each program's bare name", () => {
  const [card, ...others] = parseNvidiaReport(nvidiaReport([DESKTOP[2], GAME]).replaceAll("\n", "\r\n"));
  expect([card.busId, card.usedBytes, others]).toEqual([BUS_ID, 5490 * 2 ** 20, []]);
  expect(card.processes.map(({ name }) => name)).toEqual(["chrome", "game.exe"]);
});

test("a descriptor that is held twice counts once", async () => {
  const [{ processes }] = await drm("amdgpu")([TRAINING]);
  expect(processes).toEqual([{ pid: 2001, name: "python3", bytes: 300 * 2 ** 20, isCompute: true }]);
});

test.each([
  ["a laptop, unplugged", { "BAT0/type": "Battery", "BAT0/status": "Discharging" }, true],
  ["a laptop, plugged in", { "BAT0/type": "Battery", "BAT0/status": "Not charging", "AC/type": "Mains" }, false],
  [
    "a desktop with a wireless mouse",
    { "hid/type": "Battery", "hid/status": "Discharging", "hid/scope": "Device" },
    false,
  ],
])("on battery: %s", async (_, files, expected) => {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  expect(await isOnBattery(folder)).toBe(expected);
});
