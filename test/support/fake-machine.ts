// The real service on a made-up computer: one card, its driver, a battery, and engine processes that can die.
import assert from "node:assert/strict";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { answerOf } from "../../service/completion/answer";
import { prepareRequest } from "../../service/completion/request";
import { noClientFiles } from "../../service/privacy/named-files";
import { Kernels } from "../../service/engine/kernels";
import { StateBytes } from "../../service/engine/state-pipe";
import { PilotlightError } from "../../service/base/errors";
import { parseSettings, withOverrides } from "../../service/protocol/settings";
import { Service } from "../../service/app/service";
import { placeAt } from "./cursor";
import { CACHE_SETTINGS, FakeEngine, never } from "./fake-engine";
import { CHAT, vocabularyData } from "./fake-model";
import { fakeTemplates } from "./fake-templates";
import { ManualClock } from "./manual-clock";

export const GIB = 2 ** 30;
export const coded = (code) => Object.assign(new Error(code), { code });

export function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => (result.resolve = resolve));
  return result;
}

export class FakeMachine {
  clock = new ManualClock();
  processes = [];
  parkedStates = [];
  onBattery = false;
  hostBytes = 32 * GIB;
  bestBackend = "vulkan";
  compilesKernels = false;
  contextTokens = 4096;
  enginesMax = 1;
  looks = 0;
  /** Other programs, as the driver lists them. */
  programs = [];
  /** Runs before a launch and before every engine call, and may throw or wait. */
  before = async () => {};

  constructor(kind = "dense") {
    this.kind = kind;
  }

  get alive() {
    return this.processes.filter(({ isAlive }) => isAlive);
  }

  get onCard() {
    return this.alive.filter(({ backend }) => backend !== "cpu");
  }

  availableHostBytes = () => this.hostBytes;
  isOnBattery = async () => this.onBattery;

  readCards = async () => {
    this.looks++;
    const ours = this.onCard.map(({ pid }) => ({ pid, name: "node", bytes: GIB, isCompute: true }));
    const processes = [...ours, ...this.programs];
    const usedBytes = processes.reduce((sum, { bytes }) => sum + bytes, 0);
    return [{ busId: "0000:01:00.0", usedBytes, totalBytes: 12 * GIB, processes }];
  };

  launch = async ({ target, standsIn, predecessor, sendStates }) => {
    const wanted = standsIn ? "cpu" : (predecessor?.usual?.backend ?? target.backend);
    const backend = wanted === "auto" ? this.bestBackend : wanted;
    await this.before("launch", { backend });
    assert(this.alive.length < this.enginesMax, "too many engine processes at once");
    const end = deferred();
    const death = new PilotlightError("engine-died", { problem: "It died.", remedy: "Try again." });
    const devices = backend === "cpu" ? [] : [{ description: "A card", busId: "0000:01:00.0", integrated: false }];
    const context = { tokens: this.contextTokens, stepTokens: 128, picksPerStep: 16 };
    const fake = new FakeEngine(undefined, { kind: this.kind });
    const running = {
      target,
      backend,
      devices,
      context,
      standsIn,
      fake,
      isAlive: true,
      ended: end.promise,
      kernels: this.compilesKernels && backend !== "cpu" ? new Kernels(128, { batchesPicks: true }) : undefined,
      pid: 1000 + this.processes.length,
      description: backend,
      info: { trainedTokens: 32_768, kind: this.kind, vocabulary: vocabularyData(), chat: CHAT },
      usual: standsIn ? predecessor?.usual : { backend, devices, context },
      async stop() {
        running.isAlive = false;
        end.resolve(death);
      },
    };
    const remote = (object) =>
      new Proxy(object, {
        get:
          (_, method) =>
          async (...args) => {
            if (running.isAlive) await this.before(method, running);
            if (!running.isAlive) throw death;
            return object[method](...args);
          },
      });
    this.processes.push(Object.assign(running, { engine: remote(fake), states: remote(this.pipeTo(fake)) }));
    if (predecessor?.context.tokens === context.tokens) await sendStates?.(running, never);
    if (!running.isAlive) throw death;
    return running;
  };

  pipeTo({ buffers }) {
    return {
      take: (id) => {
        const { capacity, content } = buffers.get(id);
        this.parkedStates.push(Object.assign(new StateBytes(capacity), { content }));
        return this.parkedStates.at(-1);
      },
      give(id, { view, content }) {
        assert(view.length > 0, "a parked state was used after it was freed");
        buffers.get(id).content = content;
      },
    };
  }
}

export function createService(values = {}, machine = new FakeMachine()) {
  let settings;
  const model = { name: "m", path: "/m.gguf", bytes: GIB, identity: "1" };
  const targetOf = () => ({ model: { ...model }, backend: settings["engine.backend"], cache: CACHE_SETTINGS });
  const configuration = {
    isLentUntilResumed: false,
    file: { read: () => ({ settings }) },
    targetOf,
    inspect: () => ({ settings, target: targetOf(), warnings: [] }),
  };
  settings = parseSettings({ "completion.maxTokens": 3, "completion.minConfidence": 0, ...values }, "the test");
  const service = new Service(configuration, machine, undefined, fakeTemplates);
  const { pool, leases, activity } = service;
  const { card } = pool;
  const { completer, prefetcher } = service.completion;
  const residency = pool.residencyOf(targetOf());
  const caller = (overrides = {}) => ({ settings: withOverrides(settings, overrides), files: noClientFiles() });
  let typed = "total = add(items, 12)\nresult = user.append(items)\ntotal = ";

  async function ask(text, { name = "a.py", signal = never } = {}) {
    const request = prepareRequest(placeAt(`${text}▮`, `file:///${name}`), caller());
    const answer = answerOf(await completer.complete(request, signal), 0, 0);
    return { ...answer, ...answer.report, suggestion: suggestionOf(answer) };
  }
  return {
    service,
    pool,
    leases,
    activity,
    prefetcher,
    caller,
    residency,
    card,
    machine,
    model,
    configuration,
    ask,
    clock: machine.clock,
    press: (key = "7", options) => ask((typed += key), options),
    intend: (overrides = {}, place) => prefetcher.wake(place, caller(overrides)),
    chat: (params, signal = never, onProgress = () => {}) =>
      service.chatter.answer(params, caller(), signal, onProgress),
    tier: () => service.status().tier,
    configure(changes) {
      settings = parseSettings({ ...settings, ...changes }, "the test");
      service.reconfigure();
    },
    async lend(kind = "command") {
      const lease = card.lend({ kind, name: "train" });
      await pool.leaveCard();
      return () => lease[Symbol.dispose]();
    },
  };
}
