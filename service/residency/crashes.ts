import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../base/clock";
import { PilotlightError } from "../base/errors";
import type { EngineTarget } from "../engine/placement";
import type { ComputeBackend } from "../protocol/messages";

const CRASHES_BEFORE_REST = 3;
/** A back end that goes this long without a crash, not counting a rest, has a clean record again. */
const CALM_MS = 300_000;
/** While a GPU's back end rests another serves. While the CPU's does, none can, so its rests are shorter. */
const REST_MS = { gpu: { first: 60_000, longest: 1_800_000 }, cpu: { first: 5000, longest: 300_000 } };
const TITLES: Record<ComputeBackend, string> = { cuda: "CUDA", vulkan: "Vulkan", metal: "Metal", cpu: "the CPU" };

interface History {
  count: number;
  /** When its last rest ends, or if it has had none, when it last crashed. */
  restsUntilMs: number;
}

/** Which compute back ends keep crashing under one target. Such a one rests (is not used), twice as long after each further crash. */
export class Crashes {
  private readonly histories = new Map<ComputeBackend, History>();
  private target?: EngineTarget;

  constructor(private readonly clock: Pick<Clock, "nowMs">) {}

  /** Its text does not change with later crashes, so that the user is warned only once. */
  get warning(): string | undefined {
    const failing = [...this.histories.keys()].filter((backend) => this.countOf(backend) >= CRASHES_BEFORE_REST);
    const [first] = failing;
    if (!first) return undefined;
    const measure = first === "cpu" ? "it is restarted less and less often" : "the next back end stands in for now";
    return `The engine keeps crashing on ${TITLES[first]}, so ${measure}. Run \`pilotlight doctor\`, and see service.log.`;
  }

  note(target: EngineTarget, backend: ComputeBackend): void {
    this.follow(target);
    this.record(backend, this.countOf(backend) + 1);
  }

  /** For a substitute back end that turns out not to be installed. */
  ruleOut(target: EngineTarget, backend: ComputeBackend): void {
    this.follow(target);
    this.record(backend, Math.max(CRASHES_BEFORE_REST, this.countOf(backend) + 1));
  }

  forget(): void {
    this.histories.clear();
  }

  /** The back end to use in place of the target's own, while that rests. One that the user chose gives way only to the CPU. */
  detourFor(target: EngineTarget): ComputeBackend | undefined {
    this.follow(target);
    if (this.isResting("vulkan") || this.isResting("metal")) return "cpu";
    if (!this.isResting("cuda")) return undefined;
    return target.backend === "auto" ? "vulkan" : "cpu";
  }

  /** Throws while the CPU rests, since nothing can stand in for that. */
  checkMayStart(target: EngineTarget): void {
    this.follow(target);
    if (!this.isResting("cpu")) return;
    const seconds = Math.ceil(((this.histories.get("cpu")?.restsUntilMs ?? 0) - this.clock.nowMs()) / 1000);
    throw new PilotlightError("engine-died", {
      problem: `The engine keeps crashing, so it is not started again for ${seconds} s.`,
      remedy: "Choose another model, or run `pilotlight doctor`. `pilotlight wake` tries at once.",
    });
  }

  /** Other settings, or another model, get a fresh start. */
  private follow(target: EngineTarget): void {
    if (this.histories.size > 0 && !isDeepStrictEqual(target, this.target)) this.forget();
    this.target = target;
  }

  private record(backend: ComputeBackend, count: number): void {
    const { first, longest } = REST_MS[backend === "cpu" ? "cpu" : "gpu"];
    const restMs = count < CRASHES_BEFORE_REST ? 0 : Math.min(longest, first * 2 ** (count - CRASHES_BEFORE_REST));
    this.histories.set(backend, { count, restsUntilMs: this.clock.nowMs() + restMs });
  }

  private countOf(backend: ComputeBackend): number {
    const history = this.histories.get(backend);
    return history && this.clock.nowMs() < history.restsUntilMs + CALM_MS ? history.count : 0;
  }

  private isResting(backend: ComputeBackend): boolean {
    return this.clock.nowMs() < (this.histories.get(backend)?.restsUntilMs ?? -Infinity);
  }
}
