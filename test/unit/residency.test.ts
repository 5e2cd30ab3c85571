import { setImmediate as settle } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { SLEEP_TIERS } from "../../service/protocol/tiers";
import { placeAt } from "../support/cursor";
import { coded, createService, deferred, FakeMachine, GIB } from "../support/fake-machine";

/** Holds every call of `method` until the result is called. */
function hold(machine, method) {
  const gate = deferred();
  machine.before = (called) => called === method && gate.promise;
  return gate.resolve;
}

function fail(machine, methods, error) {
  machine.before = async (method, { backend }) => {
    if (methods.includes(method) && backend !== "cpu") throw error;
  };
}

describe("tiers", () => {
  const cases = ["dense", "hybrid"].flatMap((kind) => SLEEP_TIERS.map((tier) => [kind, tier]));
  test.each(cases)("a %s model wakes from %s as if it had not slept", async (kind, tier) => {
    const [slept, unslept] = [0, 1].map(() => createService({}, new FakeMachine(kind)));
    await Promise.all([slept.press(), unslept.press()]);
    await slept.residency.sleep(tier);
    expect([slept.tier(), slept.machine.alive.length]).toEqual([tier, tier === "released" ? 0 : 1]);
    const key = await slept.press("3");
    expect(key.suggestion).toBe((await unslept.press("3")).suggestion);
    expect(key.promptTokensComputed).toBeLessThanOrEqual(4);
  });

  test("after release, only the state that a request needs goes back to the engine", async () => {
    const { ask, press, residency } = createService();
    await ask("another file ".repeat(30), { name: "b.py" });
    await press();
    await residency.sleep("released");
    const { engine } = residency.state.instance;
    const parked = engine.parkedBytes;
    await press();
    expect(engine.parkedBytes).toBeGreaterThan(parked / 2);
    expect(engine.parkedBytes).toBeLessThan(parked);
  });

  test.each(["dense", "hybrid"])(
    "the last %s sequence's state goes ahead, even after a launch failed",
    async (kind) => {
      const { ask, press, residency, machine } = createService({ "engine.backend": "cpu" }, new FakeMachine(kind));
      await ask("another file ".repeat(30), { name: "b.py" });
      await press();
      await residency.sleep("released");
      const { launch } = machine;
      const calls = [];
      machine.before = async (method) => void calls.push(method);
      const { engine } = residency.state.instance;
      const parked = engine.parkedBytes;

      const failed = await launch({ target: engine.running.target });
      await engine.sendAhead(failed, new AbortController().signal);
      await failed.stop();
      expect([calls.includes("give"), engine.parkedBytes]).toEqual([true, parked]);

      calls.length = 0;
      expect((await press()).promptTokensComputed).toBeLessThanOrEqual(4);
      const whileLoading = calls.slice(0, calls.indexOf("memoryUse"));
      const count = (list, method) => list.filter((each) => each === method).length;
      // A checkpoint goes when it is known which one is needed.
      expect(count(whileLoading, "give")).toBe(count(calls, "restoreState") - Number(kind === "hybrid"));
    },
  );

  test("a state is not freed while it is being sent", async () => {
    const { press, residency, machine } = createService({ "engine.backend": "cpu" });
    await press();
    await residency.sleep("released");
    const proceed = hold(machine, "give");
    const key = press().catch(() => "failed");
    await settle();
    await residency.halt();
    const held = () => machine.parkedStates.reduce((sum, { view }) => sum + view.length, 0);
    expect(held()).toBeGreaterThan(0);
    proceed();
    expect([await key, held(), machine.alive]).toEqual(["failed", 0, []]);
  });

  test("a stop during a load fails the key with a known error", async () => {
    const { press, residency, machine } = createService({ "engine.backend": "cpu" });
    const proceed = hold(machine, "memoryUse");
    const key = press().catch((error) => error.code);
    await settle();
    await residency.halt();
    proceed();
    expect(await key).toBe("service-unavailable");
  });

  test("the tokenizer is loaded once the key that woke the model has its answer", async () => {
    const { press, machine } = createService();
    const calls = [];
    machine.before = async (method, running) => {
      running.loadTokenizer = async () => void calls.push("loadTokenizer");
      calls.push(method);
    };
    await press();
    expect(calls.indexOf("loadTokenizer")).toBeGreaterThan(calls.lastIndexOf("step"));
  });

  test("sleep waits for work in flight, and a request that comes meanwhile wakes again", async () => {
    const { press, residency, machine, tier } = createService();
    const proceed = hold(machine, "step");
    const all = Promise.all([press(), residency.sleep("evicted"), press()]);
    await settle();
    expect(tier()).toBe("resident");
    proceed();
    const [first, , second] = await all;
    expect([first.items.length, second.items.length, tier(), machine.processes.length]).toEqual([1, 1, "resident", 1]);
  });

  test.each([
    ["auto", 32 * GIB, true],
    ["auto", 3 * GIB, false],
    ["always", 3 * GIB, true],
    ["never", 32 * GIB, false],
  ])("with %s and %d bytes free, whether weights stay in host memory is %s", async (choice, free, keeps) => {
    const { press, residency, machine } = createService({ "idle.keepWeightsInRam": choice });
    machine.hostBytes = free;
    await press();
    await residency.sleep("evicted");
    expect(machine.alive[0].fake.keepHostCopy).toBe(keeps);
  });
});

describe("idling", () => {
  test("counts from the end of the last work", async () => {
    const { press, clock, tier, machine } = createService();
    await press();
    await clock.advance(59_000);
    const proceed = hold(machine, "step");
    const long = press("3");
    await clock.advance(700_000);
    expect(tier()).toBe("resident");
    proceed();
    await long;
    await clock.advance(59_999);
    expect(tier()).toBe("resident");
    await clock.advance(1);
    expect(tier()).toBe("evicted");
    await clock.advance(540_000);
    expect([tier(), machine.alive]).toEqual(["released", []]);
  });

  test("0 turns a tier off, and a new setting applies at once", async () => {
    const { press, clock, tier, configure } = createService({ "idle.evictSeconds": 0, "idle.releaseSeconds": 0 });
    await press();
    await clock.advance(700_000);
    expect(tier()).toBe("resident");
    configure({ "idle.evictSeconds": 5, "idle.keepKvOnGpu": true });
    await clock.advance(0);
    expect(tier()).toBe("weights-evicted");
  });

  test("is shorter once no window has the focus", async () => {
    const { press, clock, tier, activity } = createService();
    const [one, other] = [{}, {}];
    activity.setFocus(one, false);
    activity.setFocus(other, true);
    await press();
    await clock.advance(20_000);
    activity.setFocus(other, undefined);
    await clock.advance(14_999);
    expect(tier()).toBe("resident");
    await clock.advance(1);
    expect(tier()).toBe("evicted");
  });

  test("intent wakes, and puts sleep off", async () => {
    const { intend, clock, tier } = createService();
    await intend();
    await clock.advance(50_000);
    await intend();
    await clock.advance(50_000);
    expect(tier()).toBe("resident");
  });

  test("nothing wakes with completion off, or for a secret file", async () => {
    const { intend, machine } = createService();
    await intend({ "completion.enabled": false });
    await intend({ "completion.trigger": "manual" });
    for (const place of [{ ...placeAt("A=▮"), exclusion: { kind: "secret" } }, placeAt("cou▮nter")])
      await intend({}, place);
    expect([machine.processes, machine.looks]).toEqual([[], 0]);
  });

  test("on battery only typing wakes, and release comes sooner", async () => {
    const { intend, press, clock, tier, machine } = createService();
    machine.onBattery = true;
    await intend();
    expect(machine.processes).toEqual([]);
    await press();
    await clock.advance(119_000);
    expect(tier()).toBe("evicted");
    await clock.advance(1000);
    expect(tier()).toBe("released");
  });

  test.each([
    ["resident", "is not trusted", false],
    ["evicted", "is kept", true],
  ])("a suspend at %s starts a new engine, and state %s", async (tier, _, isKept) => {
    const { press, clock, machine, residency } = createService();
    await press();
    if (tier !== "resident") await residency.sleep(tier);
    clock.suspended += 60_000;
    expect((await press("3")).promptTokensReused > 0).toBe(isKept);
    expect(machine.processes.map(({ isAlive }) => isAlive)).toEqual([false, true]);
  });
});

describe("leases", () => {
  test("nest, and completion goes to the CPU and back with its state", async () => {
    const { press, lend, service } = createService();
    const pressOn = async () => [(await press("3")).promptTokensComputed <= 4, service.status().backend];
    await press();
    const [endOuter, endInner] = [await lend(), await lend()];
    expect(await pressOn()).toEqual([true, "cpu"]);
    endInner();
    expect(await pressOn()).toEqual([true, "cpu"]);
    endOuter();
    expect(await pressOn()).toEqual([true, "vulkan"]);
  });

  test("one that arrives during a load is granted only once that engine has gone", async () => {
    const { press, lend, machine } = createService();
    const proceed = hold(machine, "launch");
    const key = press();
    await settle();
    const lent = lend().then(() => [machine.processes.length, machine.onCard.length]);
    proceed();
    expect(await lent).toEqual([1, 0]);
    await key;
  });

  test.each([
    [{ "idle.whileLent": "pause" }, GIB],
    [{}, 8 * GIB],
  ])("completion pauses with %j and a model of %d bytes", async (settings, bytes) => {
    const { press, intend, lend, machine, model } = createService(settings);
    model.bytes = bytes;
    await lend();
    await intend();
    expect((await press()).declined).toMatchObject({ code: "lent", reason: expect.stringContaining("to train") });
    expect(machine.processes).toEqual([]);
  });

  test("an engine that is stuck is killed, so that the card still comes free", async () => {
    const { press, lend, machine, clock, tier } = createService();
    await press();
    const proceed = hold(machine, "saveState");
    const lending = lend();
    await clock.advance(19_000);
    expect(tier()).toBe("resident");
    await clock.advance(1000);
    expect(machine.processes.map(({ isAlive }) => isAlive)).toEqual([false]);
    proceed();
    await lending;
  });

  test("resuming ends every lease but a yield's", async () => {
    const { leases, lend, service, configuration } = createService();
    await Promise.all([leases.lendUntilResumed(), lend("editor"), lend("command")]);
    expect(configuration.isLentUntilResumed).toBe(true);
    leases.resume();
    expect([service.status().leases.map(({ kind }) => kind), configuration.isLentUntilResumed]).toEqual([
      ["command"],
      false,
    ]);
  });
});

describe("stepping aside", () => {
  const training = { pid: 7, name: "python", bytes: GIB, isCompute: true };

  test("it releases within 2 s, never polls while released, and returns on intent", async () => {
    const { press, intend, clock, machine, service } = createService();
    await press();
    await clock.advance(10);
    machine.programs = [training];
    await clock.advance(2000);
    expect(service.status()).toMatchObject({ tier: "released", leases: [{ kind: "program", name: "python" }] });

    const { looks } = machine;
    await clock.advance(3_600_000);
    expect(machine.looks).toBe(looks);
    await intend();
    expect([machine.looks, machine.alive]).toEqual([looks + 1, []]);

    machine.programs = [];
    await clock.advance(5000);
    await intend();
    expect(service.status()).toMatchObject({ tier: "resident", backend: "vulkan", leases: [] });
  });

  test("a first key does not wake beside a job, unless the user overrules", async () => {
    const { press, clock, machine, leases } = createService();
    machine.programs = [training];
    await press();
    expect(machine.processes.map(({ backend }) => backend)).toEqual(["cpu"]);
    leases.resume();
    await press("3");
    await clock.advance(10_000);
    expect(machine.onCard).toHaveLength(1);
    machine.programs.push({ ...training, pid: 8 });
    await clock.advance(2000);
    expect(machine.onCard).toHaveLength(0);
  });

  test.each([{ "idle.stepAside": false }, { "engine.backend": "cpu" }])("with %j it never looks", async (settings) => {
    const { press, clock, machine } = createService(settings);
    await press();
    await clock.advance(10_000);
    expect(machine.looks).toBe(0);
  });
});

describe("failures", () => {
  test.each([
    ["too full", coded("memory-short")],
    ["lost", new Error("ErrorDeviceLost")],
  ])("a card that is %s is left for the CPU, and tried again later", async (_, error) => {
    const { press, residency, machine, clock, service } = createService();
    await press();
    await residency.sleep("evicted");
    fail(machine, ["occupy", "launch"], error);
    expect((await press("3")).promptTokensComputed).toBeLessThanOrEqual(4);
    const { backend, cardProblem } = service.status();
    expect([backend, cardProblem.problem, machine.onCard]).toEqual([
      "cpu",
      expect.stringMatching(/runs on the CPU/),
      [],
    ]);

    await clock.advance(30_000);
    await press("9");
    expect(service.status().cardProblem).toBe(cardProblem);
    fail(machine, []);
    await clock.advance(59_000);
    await press("1");
    expect(service.status().backend).toBe("cpu");
    await clock.advance(1000);
    expect((await press("4")).promptTokensComputed).toBeLessThanOrEqual(4);
    expect(service.status()).toMatchObject({ backend: "vulkan", cardProblem: null });
  });

  test("requests that wait on a load share it, and share its failure", async () => {
    const { press, machine } = createService({ "engine.backend": "cpu" });
    let launches = 0;
    machine.before = async (method) => {
      if (method === "launch" && ++launches === 1) throw coded("memory-short");
    };
    const failures = await Promise.allSettled(Array.from({ length: 20 }, () => press()));
    expect(failures.every(({ reason }) => /not enough memory/.test(reason.message))).toBe(true);
    await Promise.all(Array.from({ length: 20 }, () => press()));
    expect(launches).toBe(2);
  });

  test("a damaged file is not loaded again until it changes", async () => {
    const { press, machine, model } = createService();
    fail(machine, ["launch"], coded("model-damaged"));
    await expect(press()).rejects.toThrow(/damaged/);
    fail(machine, []);
    await expect(press()).rejects.toThrow(/damaged/);
    model.identity = "2";
    expect((await press()).tokensGenerated).toBe(3);
  });

  test("if eviction fails, the card still comes back", async () => {
    const { press, residency, machine, tier } = createService();
    await press();
    fail(machine, ["vacate"], new Error("device lost"));
    await residency.sleep("evicted");
    expect([tier(), machine.alive]).toEqual(["released", []]);
  });

  test("after an unforeseen error the engine is replaced", async () => {
    const { press, machine } = createService();
    fail(machine, ["step"], new Error("decode failed"));
    await expect(press()).rejects.toThrow("decode failed");
    fail(machine, []);
    await press();
    expect(machine.processes.map(({ isAlive }) => isAlive)).toEqual([false, true]);
  });

  test.each(SLEEP_TIERS)("a model replaced at %s gets none of the old state", async (tier) => {
    const { press, residency, model, service } = createService();
    await press();
    await residency.sleep(tier);
    model.identity = "2";
    expect((await press("3")).promptTokensReused).toBe(0);
    expect(service.status().warnings).toEqual([expect.stringMatching(/m.gguf changed on disk/)]);
  });
});

describe("repeated crashes", () => {
  function crashing(settings) {
    const world = createService(settings);
    const { machine, press, activity } = world;
    machine.bestBackend = "cuda";
    const notices = [];
    const window = { warn: (text) => notices.push(text) };
    activity.setFocus(window, true);
    /** Returns the back end of each engine that it killed. */
    async function crash(times) {
      const backends = [];
      while (backends.length < times) {
        await press();
        backends.push(machine.alive[0].backend);
        await machine.alive[0].stop();
        await settle();
      }
      return backends.join(" ");
    }
    return { ...world, notices, window, crash };
  }

  test("lead from CUDA to Vulkan to the CPU, then to rests that double, and are said once", async () => {
    const { crash, press, clock, machine, notices, service } = crashing();
    expect(await crash(9)).toBe("cuda cuda cuda vulkan vulkan vulkan cpu cpu cpu");
    for (const seconds of [5, 10]) {
      await clock.advance(seconds * 1000 - 1);
      await expect(press()).rejects.toThrow(/keeps crashing.* 1 s/);
      await clock.advance(1);
      await crash(1);
    }
    expect(machine.processes).toHaveLength(11);
    expect(notices).toEqual([expect.stringMatching(/keeps crashing on CUDA/)]);
    expect(service.status().warnings).toEqual(notices);
  });

  test("the detour keeps its cache, and a back end that has rested gets one try", async () => {
    const { crash, press, clock, residency, machine } = crashing();
    await crash(3);
    await press();
    await residency.sleep("released");
    expect((await press("3")).promptTokensComputed).toBeLessThanOrEqual(4);
    await clock.advance(60_000);
    await machine.alive[0].stop();
    await settle();
    expect(await crash(2)).toBe("cuda vulkan");
  });

  test.each([
    ["the user chose the back end", { "engine.backend": "cuda" }],
    ["there is no Vulkan", {}],
  ])("go straight to the CPU if %s", async (_, settings) => {
    const { crash, machine, service } = crashing(settings);
    machine.before = async (method, { backend }) => {
      if (backend === "vulkan" && !settings["engine.backend"]) throw coded("backend-unavailable");
    };
    expect(await crash(4)).toBe("cuda cuda cuda cpu");
    expect(service.status().cardProblem).toBeNull();
  });

  test("count during a load too", async () => {
    const { press, machine } = crashing({ "engine.backend": "cpu" });
    machine.before = () => Promise.reject(coded("engine-died"));
    for (let tries = 0; tries < 3; tries++) await expect(press()).rejects.toThrow("engine-died");
    await expect(press()).rejects.toThrow(/keeps crashing/);
  });

  test("are forgotten after a calm, on resuming, and with another model", async () => {
    const { crash, clock, leases, model } = crashing();
    await crash(2);
    await clock.advance(300_000);
    expect(await crash(4)).toBe("cuda cuda cuda vulkan");
    leases.resume();
    expect(await crash(3)).toBe("cuda cuda cuda");
    model.identity = "2";
    expect(await crash(1)).toBe("cuda");
  });

  test("are told when a window next has the focus", async () => {
    const { crash, activity, window, notices } = crashing();
    activity.setFocus(window, false);
    await crash(3);
    expect(notices).toEqual([]);
    activity.setFocus(window, true);
    expect(notices).toHaveLength(1);
  });
});
