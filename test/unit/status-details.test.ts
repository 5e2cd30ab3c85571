// What `pilotlight status` says of sleeping, and of who holds the card.
import { setImmediate as settle } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { cardRowsOf, cardUsesOf } from "../../service/cli/status-cards";
import { modelsOnceLeft, sleepRowsOf } from "../../service/cli/status-sleeps";
import { readEveryCard } from "../../service/residency/gpu/drivers/every-card";
import { parseNvidiaReport } from "../../service/residency/gpu/drivers/nvidia";
import { cleanUser } from "../support/clean-user";
import {
  BUS_ID,
  DESKTOP,
  nvidiaReport,
  TRAINING,
  WINDOWS_DESKTOP,
  windowsReport,
  writeDrmFiles,
  writeFiles,
} from "../support/driver-readings";
import { createService, deferred, FakeMachine, GIB } from "../support/fake-machine";
import { pathWith } from "../support/fake-programs";

const sleepsOf = (service) => sleepRowsOf(modelsOnceLeft(service.status())).map(([, text]) => text);

describe("sleeping", () => {
  test.each([
    [
      "by default",
      {},
      {},
      [
        ["evicted", 60],
        ["released", 600],
      ],
    ],
    [
      "with KV kept",
      { "idle.keepKvOnGpu": true },
      {},
      [
        ["weights-evicted", 60],
        ["released", 600],
      ],
    ],
    ["with no eviction", { "idle.evictSeconds": 0 }, {}, [["released", 600]]],
    [
      "unfocused on battery",
      {},
      { isAway: true },
      [
        ["evicted", 15],
        ["released", 120],
      ],
    ],
  ])("%s comes when the status says, however often it is asked", async (_, settings, { isAway }, expected) => {
    const { service, machine, activity, press, clock, tier } = createService(settings);
    machine.onBattery = Boolean(isAway);
    if (isAway) activity.setFocus({}, false);
    await press();
    await settle();
    for (const [step, [next, atSeconds]] of expected.entries()) {
      await clock.advance(1000 * (atSeconds - 1) - clock.now);
      expect(service.status().loadedModels[0].sleeps).toEqual(
        expected.slice(step).map(([tier, seconds]) => ({ tier, inSeconds: seconds - atSeconds + 1 })),
      );
      expect(tier()).not.toBe(next);
      await clock.advance(1000);
      expect(tier()).toBe(next);
    }
    expect(sleepsOf(service)).toEqual(["m (completion, chat, next edits) is released"]);
  });

  test("is told of a model that loads, works, rests or stays, and of none before", async () => {
    const { service, residency, machine, configuration, configure, clock } = createService();
    expect(sleepsOf(service)).toEqual([]);
    const gate = deferred();
    machine.before = () => gate.promise;
    const acquiring = residency.acquire(configuration.targetOf());
    await settle();
    expect(sleepsOf(service)[0]).toMatch(/is loading$/);
    gate.resolve();
    const hold = await acquiring;
    await clock.advance(30_000);
    expect(sleepsOf(service)[0]).toMatch(/at work; once idle, evicted after 1 min, released after 10 min$/);
    hold[Symbol.dispose]();
    await clock.advance(2000);
    expect(sleepsOf(service)[0]).toMatch(/is resident; evicted in 58 s, released in 9 min 58 s$/);
    configure({ "idle.evictSeconds": 0, "idle.releaseSeconds": 0 });
    expect(sleepsOf(service)[0]).toMatch(/is resident, and .* keep it so$/);
  });

  test("is told of a model that no role names, and cut short by the service's end", async () => {
    const { service, pool, configuration, model } = createService({ "idle.evictSeconds": 5 });
    const guest = { ...configuration.targetOf(), model: { ...model, name: "guest", path: "/guest.gguf" } };
    (await pool.residencyOf(guest).acquire(guest))[Symbol.dispose]();
    service.lingerSeconds = 20;
    expect(sleepsOf(service)).toEqual(["guest is resident; evicted in 5 s, released in 20 s"]);
  });
});

describe("the card", () => {
  const ENGINE = { pid: 77, type: "C", path: "/usr/bin/node", mib: 1400 };
  const coder = { name: "coder", enginePid: 77, driverPid: 77, busIds: [BUS_ID], deviceBytes: { weights: GIB } };
  const linesOf = (report, models = [coder]) =>
    cardRowsOf(cardUsesOf(parseNvidiaReport(report), models)).map(([, text]) => text);

  test("lists ours and others by size, and what is left over", () => {
    expect(linesOf(nvidiaReport([TRAINING, ENGINE, DESKTOP[0]]))).toEqual([
      `${BUS_ID}, 2.1 GiB of 11.8 GiB in use`,
      "1.4 GiB  Pilotlight: coder (process 77)",
      "420 MiB  Xorg (process 901)",
      "300 MiB  python3 (process 2001)",
      " 30 MiB  the driver, and programs that it does not name",
    ]);
  });

  test("on Windows has our buffers' size, and the others' names", () => {
    expect(linesOf(windowsReport([...WINDOWS_DESKTOP.slice(2), ENGINE])).slice(1)).toEqual([
      "1.0 GiB  Pilotlight: coder (process 77)",
      "1.0 GiB  the rest, which the driver does not divide: explorer.exe, Fan Curves.exe, chrome.exe",
    ]);
  });

  test("in WSL, which lists nobody, has our engine only on its own card", () => {
    const report = ["0A", "0B"].map((bus) => nvidiaReport([ENGINE], { listed: [], bus })).join("");
    const cards = cardUsesOf(parseNvidiaReport(report), [coder, { ...coder, enginePid: 78, busIds: [] }]);
    expect(cards.map(({ programs }) => programs)).toEqual([
      [{ pid: 77, name: "Pilotlight", bytes: GIB, model: "coder" }],
      [],
    ]);
  });

  test("in a container knows our engine under the host's id", async () => {
    const machine = new FakeMachine();
    const { readCards } = machine;
    const asOnHost = (card) => ({ ...card, processes: card.processes.map((each) => ({ ...each, pid: 9 })) });
    machine.readCards = async () => (await readCards()).map(asOnHost);
    const { service, press, clock } = createService({}, machine);
    await press();
    await clock.advance(1000);
    const [{ programs }] = cardUsesOf(await machine.readCards(), service.status().loadedModels);
    expect(programs).toEqual([{ pid: 1000, name: "Pilotlight", bytes: GIB, model: "m" }]);
  });

  test("of each maker is read, but for an NVIDIA one that is powered down", async () => {
    const user = cleanUser();
    const root = `${user.folder}/root`;
    vi.stubEnv(
      "PATH",
      pathWith({ "nvidia-smi": `cat "${user.write("report", nvidiaReport([ENGINE], { bus: "01" }))}"` }),
    );
    writeDrmFiles(root, "amdgpu", [TRAINING]);
    const cardsWhen = async (state) => {
      writeFiles(root, { "sys/bus/pci/drivers/nvidia/0000:01:00.0/power/runtime_status": state });
      return (await readEveryCard(root)).map(({ processes, isPoweredDown }) => isPoweredDown ?? processes[0].name);
    };
    expect([await cardsWhen("active"), await cardsWhen("suspended")]).toEqual([
      ["node", "python3"],
      [true, "python3"],
    ]);
  });
});
