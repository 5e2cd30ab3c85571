// The real service beside each platform's readings, replayed as they change.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { DrmReader } from "../../service/residency/gpu/drivers/drm";
import { parseNvidiaReport } from "../../service/residency/gpu/drivers/nvidia";
import {
  DESKTOP,
  GAME,
  nvidiaReport,
  TRAINING,
  WINDOWS_DESKTOP,
  windowsReport,
  writeDrmFiles,
} from "../support/driver-readings";
import { createService, FakeMachine } from "../support/fake-machine";

const DRIVER_MIB = 450;
const JOB = { ...TRAINING, mib: 2500 };
const OFFICE = ["soffice.bin", "gimp-2.10", "darktable", "rustdesk", "WINWORD.EXE"].map((path, index) => ({
  pid: 700 + index,
  type: "C",
  path,
  mib: index === 0 ? 20 : 107,
}));

const nvidia = (report) => () => (programs) => parseNvidiaReport(report(programs));
const withHostPids = (programs) => programs.map((each) => ({ ...each, pid: each.pid + 50_000 }));
const nameless = (programs) => programs.map((each) => ({ ...each, path: "" }));
const drm = (driver) => () => {
  const root = mkdtempSync(join(tmpdir(), "pilotlight-drivers-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const reader = new DrmReader(root);
  let written;
  return (programs) => {
    const wanted = JSON.stringify(programs);
    if (wanted !== written) writeDrmFiles(root, driver, programs);
    written = wanted;
    return reader.read();
  };
};

/** `seesCompute` is whether the driver tells a small job from a window, and `hasNames` whether it tells it from GIMP. */
const PLATFORMS = {
  "NVIDIA on Linux": { create: nvidia(nvidiaReport), seesCompute: true },
  "NVIDIA on Windows": { create: nvidia(windowsReport), desktop: WINDOWS_DESKTOP, seesCompute: true },
  "a Windows laptop's second card": { create: nvidia(windowsReport), desktop: [], seesCompute: true },
  "WSL, or a container with no list": { create: nvidia((programs) => nvidiaReport(programs, { listed: [] })) },
  "WSL with its own programs listed, under other ids": {
    create: nvidia((programs) => {
      const listed = withHostPids(programs.filter(({ path }) => path.startsWith("/")));
      return nvidiaReport(programs, { listed, size: "N/A" });
    }),
    desktop: [...WINDOWS_DESKTOP, { pid: 34, type: "G", path: "/Xwayland", mib: 10 }],
    seesCompute: true,
  },
  "a container that is shown only its own programs": {
    create: nvidia((programs) => nvidiaReport(programs, { listed: programs.filter(({ isOurs }) => isOurs) })),
  },
  "a container with the host's ids and no names": {
    create: nvidia((programs) => nvidiaReport(nameless(withHostPids(programs)))),
    seesCompute: true,
    hasNames: false,
  },
  "a GB10, whose memory is the CPU's": {
    create: nvidia((programs) => nvidiaReport(programs, { memory: "N/A" })),
    seesCompute: true,
  },
  amdgpu: { create: drm("amdgpu"), seesCompute: true, isSlow: true },
  xe: { create: drm("xe"), isSlow: true },
};

function watchedBy(read, desktop, settings = {}) {
  const machine = new FakeMachine();
  let reading;
  machine.programs = desktop;
  machine.readCards = () => {
    const ours = machine.onCard.map(({ pid, fake }) => ({
      pid,
      type: "C",
      path: "/opt/runtime/bin/engine",
      isOurs: true,
      mib: DRIVER_MIB + (fake.hasWeights ? 1024 : 0),
    }));
    return (reading = Promise.resolve(read([...machine.programs, ...ours])));
  };
  const world = createService({ "idle.evictSeconds": 0, "idle.releaseSeconds": 0, ...settings }, machine);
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
  world.holders = () => world.service.status().leases.map(({ name }) => name);
  world.pressOn = async () => (await world.press("3"), world.service.status().backend);
  return world;
}

describe.each(Object.entries(PLATFORMS))(
  "%s",
  (_, { create, desktop = DESKTOP, seesCompute, hasNames = true, isSlow }) => {
    test.each([
      ["a job", { ...JOB, mib: seesCompute ? 300 : JOB.mib }],
      ["a game", GAME],
    ])("load, evict, wake, release, wake; then %s gets the card within 2 s, until it ends", async (_, program) => {
      const { run, pressOn, residency, machine, holders } = watchedBy(create(), desktop);
      for (const tier of [undefined, "evicted", "weights-evicted", "released"]) {
        if (tier) await residency.sleep(tier);
        expect(await run(desktop, 6)).toBe(tier ?? "released");
        expect([await pressOn(), await run(desktop), holders()]).toEqual(["vulkan", "resident", []]);
      }
      expect(machine.processes).toHaveLength(2);

      expect(await run([...desktop, program])).toBe("released");
      for (const seconds of [6, 600]) {
        await run([...desktop, program], seconds);
        expect(await pressOn()).toBe("cpu");
      }
      await run(desktop, 6);
      expect([await pressOn(), await run(desktop), holders()]).toEqual(["vulkan", "resident", []]);
    });

    test("a game that came while it was released keeps it off the card, and a desktop that grew does not", async () => {
      const { run, pressOn, residency } = watchedBy(create(), desktop);
      await pressOn();
      await run(desktop);
      await residency.sleep("released");
      await run([...desktop, GAME], 600);
      expect(await pressOn()).toBe("cpu");
      await run([...desktop, { ...DESKTOP[2], pid: 950, mib: 900 }], 600);
      expect(await pressOn()).toBe("vulkan");
    });

    if (hasNames)
      test("tabs, windows and office programs never make it step aside", async () => {
        const { run, pressOn } = watchedBy(create(), desktop);
        await pressOn();
        const viewer = { pid: 951, type: "G", path: "/usr/bin/some-viewer", mib: 250 };
        for (let tabs = 1; tabs <= (isSlow ? 5 : 20); tabs++) {
          const browser = { ...DESKTOP[2], pid: 950, mib: 90 * tabs };
          expect(await run([...desktop, browser, viewer, ...OFFICE.slice(0, tabs)], isSlow ? 4 : 12)).toBe("resident");
        }
      });

    if (!isSlow)
      test("through any order of moves, jobs and games, it is off the card just when one is there", async () => {
        for (let seed = 1; seed <= 5; seed++) {
          const random = seeded(seed);
          const { run, pressOn, residency } = watchedBy(create(), desktop);
          await pressOn();
          await run(desktop);
          for (let turn = 0, browserMiB = 300; turn < 25; turn++) {
            browserMiB = Math.min(900, Math.max(0, browserMiB + random.int(-100, 100)));
            const browser = { ...DESKTOP[2], pid: 950, mib: browserMiB };
            const workloads = random.pick([[], [], [JOB], [GAME]]).map((each) => ({ ...each, pid: 3000 + turn }));
            const tier = random.pick([undefined, "weights-evicted", "evicted", "released"]);
            if (tier) await residency.sleep(tier);
            await run([...desktop, browser, ...workloads], random.int(6, 20));
            expect(await pressOn(), `seed ${seed}, turn ${turn}`).toBe(workloads.length > 0 ? "cpu" : "vulkan");
            await run([...desktop, browser], 6);
            expect(await pressOn(), `seed ${seed}, after turn ${turn}`).toBe("vulkan");
            await run([...desktop, browser]);
          }
        }
      });
  },
);

describe("with no sizes", () => {
  const onWindows = PLATFORMS["NVIDIA on Windows"].create();
  const withBrowser = (mib) => [...WINDOWS_DESKTOP.slice(0, -1), { ...WINDOWS_DESKTOP.at(-1), mib }];

  test.each(["NVIDIA on Windows", "WSL, or a container with no list"])(
    "a busy desktop is usual, in %s",
    async (name) => {
      const { run, pressOn, machine } = watchedBy(PLATFORMS[name].create(), withBrowser(4200));
      expect([await pressOn(), await run(machine.programs, 60)]).toEqual(["vulkan", "resident"]);
    },
  );

  test("a game is named, also one that was there first", async () => {
    const game = { ...GAME, path: "D:\\SteamLibrary\\steamapps\\common\\Big\\big.exe" };
    const { pressOn, holders } = watchedBy(onWindows, [...WINDOWS_DESKTOP, game]);
    expect([await pressOn(), holders()]).toEqual(["cpu", ["big.exe"]]);
  });

  test("a browser's burst is the desktop's, and a job in WSL, which no list shows, is not", async () => {
    const unlistedJob = (programs) =>
      parseNvidiaReport(windowsReport(programs, { listed: programs.filter((each) => each !== JOB) }));
    const { run, pressOn, holders } = watchedBy(unlistedJob, WINDOWS_DESKTOP);
    await pressOn();
    await run(WINDOWS_DESKTOP);
    expect(await run(withBrowser(2200))).toBe("resident");
    expect([await run([...withBrowser(2200), JOB]), holders()]).toEqual(["released", ["another program"]]);
  });

  test("a game gets a card that we had nearly filled, though the count can hardly grow", async () => {
    const small = (programs) => parseNvidiaReport(windowsReport(programs, { totalMiB: 3200 }));
    const { run, pressOn, holders } = watchedBy(small, WINDOWS_DESKTOP);
    await pressOn();
    await run(WINDOWS_DESKTOP);
    expect([await run([...WINDOWS_DESKTOP, GAME]), holders()]).toEqual(["released", ["game.exe"]]);
  });

  test.each(["NVIDIA on Windows", "WSL, or a container with no list"])(
    "one Resume is enough for a job that has grown since it was noticed, in %s",
    async (name) => {
      const { run, pressOn, leases } = watchedBy(PLATFORMS[name].create(), WINDOWS_DESKTOP);
      const grown = [...WINDOWS_DESKTOP, { ...JOB, mib: 6000 }];
      await pressOn();
      await run(WINDOWS_DESKTOP);
      expect(await run([...WINDOWS_DESKTOP, JOB])).toBe("released");
      await run(grown, 8);
      leases.resume();
      expect([await pressOn(), await run(grown, 30)]).toEqual(["vulkan", "resident"]);
      expect(await run([...grown, GAME])).toBe("released");
    },
  );

  test("Resume shares the card with the game that is there", async () => {
    const { run, pressOn, leases } = watchedBy(onWindows, WINDOWS_DESKTOP);
    await pressOn();
    await run(WINDOWS_DESKTOP);
    await run([...WINDOWS_DESKTOP, GAME]);
    leases.resume();
    expect([await pressOn(), await run([...WINDOWS_DESKTOP, GAME], 30)]).toEqual(["vulkan", "resident"]);
    expect(await run([...WINDOWS_DESKTOP, { ...GAME, mib: 8000 }])).toBe("resident");
  });
});

const onLinux = PLATFORMS["NVIDIA on Linux"].create();

test.each([
  ["a program that the user ignores", TRAINING, ["Python*"]],
  ["one that is ignored without its .exe", GAME, ["game"]],
  ["one that is ignored with it", GAME, ["GAME.exe"]],
  ["the probe of `doctor`", { ...TRAINING, path: "/usr/bin/node", mib: 550 }, []],
  ["a program that has only asked what the card can do", { ...TRAINING, path: "/opt/sheets", mib: 20 }, []],
])("it does not step aside for %s", async (_, program, patterns) => {
  const { run, pressOn } = watchedBy(onLinux, DESKTOP, { "idle.ignorePrograms": patterns });
  await pressOn();
  expect(await run([...DESKTOP, program])).toBe("resident");
});

test.each([
  ["a second large card", 12_288, "vulkan"],
  ["a laptop's small one", 512, "cpu"],
])("before the first load, with a job on one card and %s free", async (_, totalMiB, backend) => {
  const both = (programs) => parseNvidiaReport(nvidiaReport(programs) + nvidiaReport([], { totalMiB, bus: "0B" }));
  expect(await watchedBy(both, [JOB]).pressOn()).toBe(backend);
});

describe("a driver that takes 1.5 s", () => {
  function slowly(programs) {
    const world = watchedBy(onLinux, programs);
    const { readCards } = world.machine;
    const driver = { answers: true };
    world.pool.watch.options.read = async () => {
      await new Promise((resolve) => world.clock.after(1500, resolve));
      if (!driver.answers) throw new Error("it timed out");
      return readCards();
    };
    /** How long a key waits. */
    const timeKey = async () => {
      const startMs = world.clock.now;
      const answered = world.press("3").then(() => world.clock.now - startMs);
      await world.clock.advance(6000);
      return answered;
    };
    return { ...world, driver, timeKey };
  }

  test("is not waited for, and a job that it then shows still gets the card", async () => {
    const { timeKey, tier, holders } = slowly([JOB]);
    expect(await timeKey()).toBe(200);
    expect([tier(), holders()]).toEqual(["released", ["python3"]]);
    expect(await timeKey()).toBe(0);
  });

  test("and then does not answer leaves the card with the job", async () => {
    const { timeKey, driver, holders, machine } = slowly([JOB]);
    await timeKey();
    await timeKey();
    driver.answers = false;
    for (let key = 0; key < 3; key++) await timeKey();
    expect([holders(), machine.onCard]).toEqual([["python3"], []]);
  });
});
