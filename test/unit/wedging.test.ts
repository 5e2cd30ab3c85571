import { setImmediate as settle } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { HealedGeneration } from "../../service/backends/local/healed-generation";
import { Deadlines } from "../../service/engine/deadlines";
import { Kernels, sizeClassOf, tokensIn } from "../../service/engine/kernels";
import { Pacer } from "../../service/scheduling/pacer";
import { Speculator } from "../../service/scheduling/speculation/speculator";
import { placeAt } from "../support/cursor";
import { never } from "../support/fake-engine";
import { coded, createService, deferred, FakeMachine, GIB } from "../support/fake-machine";

const QUESTION = { id: "a", messages: [{ role: "user", text: "total = add(items" }] };
const CHAT = { "chat.maxTokens": 12, "chat.temperature": 0 };

describe("a fault costs one request at most", () => {
  test.each(["accept", "propose", "draftHints"])(
    "an exception in a suggestion's %s spares the engine and a chat",
    async (method) => {
      const { press, chat, service, machine, configuration } = createService(CHAT);
      const { targetOf } = configuration;
      configuration.targetOf = () => ({ ...targetOf(), speculates: true });
      const expected = await chat(QUESTION);
      using broken = vi.spyOn(HealedGeneration.prototype, method).mockImplementation(() => {
        throw new TypeError("a filter's bug");
      });
      for (let key = 0; key < 4; key++) await expect(press()).rejects.toThrow("a filter's bug");
      const [answer] = await Promise.all([chat(QUESTION), press().catch(() => {})]);
      expect(answer.text).toBe(expected.text);
      broken.mockRestore();
      expect((await press()).tokensGenerated).toBe(3);
      expect([machine.processes.length, service.status().warnings]).toEqual([1, []]);
    },
  );

  test.each([
    ["our own mistake", new Error("native call refused"), "vulkan"],
    ["the device", coded("device-failed"), "cpu"],
  ])(
    "a prefetch that fails by %s fails no key, and only the device's faults count against it",
    async (_, error, backend) => {
      const { press, service, prefetcher, caller, machine, clock } = createService();
      for (let round = 0; round < 3; round++) {
        await press();
        machine.before = (method) => method === "step" && Promise.reject(error);
        await expect(prefetcher.prefetch(placeAt(`other_${round} = ▮`, "file:///b.py"), caller(), never)).rejects.toBe(
          error,
        );
        machine.before = () => {};
        await clock.advance(1000);
      }
      expect((await press()).tokensGenerated).toBe(3);
      expect(service.status().backend).toBe(backend);
    },
  );
});

describe("an answer from a model too large for the CPU", () => {
  async function interrupted(takeCard) {
    const world = createService(CHAT);
    const { chat, machine, model, clock } = world;
    model.bytes = 5 * GIB;
    const expected = await chat(QUESTION);
    const [progress, cancel, halfway] = [[], new AbortController(), deferred()];
    const proceed = deferred();
    machine.before = (method) => method === "step" && progress.length >= 4 && (halfway.resolve(), proceed.promise);
    const answer = chat(QUESTION, cancel.signal, (each) => progress.push(each));
    await halfway.promise;
    const taken = takeCard(world);
    await clock.advance(2000);
    proceed.resolve();
    const giveBack = await taken;
    await clock.advance(3_600_000);
    expect([machine.alive, progress.at(-1).paused]).toEqual([
      [],
      expect.stringMatching(/paused while the GPU is lent \(to train/),
    ]);
    return { ...world, expected, answer, progress, cancel, giveBack };
  }

  test.each([
    ["a lease", ({ lend }) => lend()],
    [
      "a job on the card",
      ({ machine }) => {
        machine.programs = [{ pid: 7, name: "train", bytes: GIB, isCompute: true }];
        return () => (machine.programs = []);
      },
    ],
  ])("pauses with its reason for %s, and then ends as it would have", async (_, takeCard) => {
    const { giveBack, clock, answer, expected, progress } = await interrupted(takeCard);
    giveBack();
    await clock.advance(6000);
    expect(await answer).toMatchObject({ text: expected.text, ending: expected.ending });
    expect(progress.map(({ text }) => text).join("")).toBe(expected.text);
    expect(progress.at(-1).paused).toBeUndefined();
  });

  test("goes on with the CPU once the user asks for that", async () => {
    const { configure, clock, answer, expected, service } = await interrupted(({ lend }) => lend());
    configure({ "idle.whileLent": "cpu" });
    await clock.advance(1000);
    expect([(await answer).text, service.status().backend]).toEqual([expected.text, "cpu"]);
  });

  test("says so if its model changes meanwhile", async () => {
    const { model, giveBack, clock, answer } = await interrupted(({ lend }) => lend());
    const failure = answer.catch((error) => `${error.code}: ${error.message}`);
    model.identity = "2";
    giveBack();
    await clock.advance(1000);
    expect(await failure).toMatch(/^engine-died: .*cannot go on.*changed or unloaded/);
  });

  test("can be stopped while it is paused, and keeps its text", async () => {
    const { cancel, answer, expected } = await interrupted(({ lend }) => lend());
    cancel.abort();
    const { text, ending } = await answer;
    expect([ending, text !== "" && expected.text.startsWith(text)]).toEqual(["stopped", true]);
  });
});

describe("kernels", () => {
  function compiling(kind) {
    const machine = new FakeMachine(kind);
    machine.compilesKernels = true;
    const classesRun = () => new Set(machine.alive[0].fake.steps.map((feeds) => sizeClassOf(tokensIn(feeds))));
    return { ...createService({}, machine), classesRun };
  }

  test.each(["dense", "hybrid"])(
    "of a %s model are compiled in each new process, with no harm to its state",
    async (kind) => {
      const [{ press, intend, residency, classesRun, service }, plain] = [
        compiling(kind),
        createService({}, new FakeMachine(kind)),
      ];
      for (const wake of [
        () => service.roles.load("completion", service.settings.current()),
        intend,
        () => Promise.all([press("3"), plain.press("3")]),
      ]) {
        await wake();
        await settle();
        expect([...classesRun()].sort((a, b) => a - b)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128]);
        expect((await press()).suggestion).toBe((await plain.press()).suggestion);
        await residency.sleep("released");
      }
    },
  );

  test("once they are compiled, the warm-up times the steps that check guesses", async () => {
    const { intend, configuration } = compiling("hybrid");
    const { targetOf } = configuration;
    configuration.targetOf = () => ({ ...targetOf(), speculates: true });
    using trials = vi.spyOn(Speculator.prototype, "noteTrialStep");
    await intend();
    await settle();
    expect(trials.mock.calls.map(([tokens]) => tokens)).toEqual([1, 1, 1, 4, 16, 65]);
  });

  test("a key waits for one step of the warm-up at most", async () => {
    const { intend, press, machine, classesRun } = compiling("dense");
    const proceed = deferred();
    machine.before = (method) => method === "step" && proceed.promise;
    await intend();
    const key = press();
    await settle();
    proceed.resolve();
    await key;
    await settle();
    expect(machine.alive[0].fake.steps.findIndex(([{ tokens }]) => tokens.some((token) => token !== 0))).toBe(1);
    expect(classesRun().size).toBe(12);
  });

  test("a step that may have compiled them is not taken for the cost of prefill", async () => {
    const { ask } = compiling("dense");
    using noteStep = vi.spyOn(Pacer.prototype, "noteStep");
    using firsts = vi.spyOn(Kernels.prototype, "noteStep");
    await ask("total = add(items, 12)\n".repeat(3));
    expect(firsts.mock.results[0].value).toBe(true);
    expect(noteStep.mock.calls.filter(([prefilled]) => prefilled > 0)).toEqual([]);
  });
});

test("a call has a minute, unless it may read the disk or compile, or the machine has been slow", () => {
  const deadlines = new Deadlines();
  const step = (count) => ({ method: "step", args: [[{ tokens: Array(count) }]] });
  const minutesFor = (request, tookMs = 0) => {
    const limit = deadlines.limitMs(request) / 60_000;
    deadlines.noteDone(request, tookMs);
    return limit;
  };
  expect(
    [{ method: "occupy" }, step(1), step(1), step(40), { method: "saveState" }].map((each) => minutesFor(each, 9000)),
  ).toEqual([15, 15, 1, 1, 1]);
  minutesFor({ method: "loadGpuBackend" });
  expect([minutesFor(step(3), 300_000), minutesFor(step(3), 30_000), minutesFor(step(3))]).toEqual([15, 1, 2]);
});
