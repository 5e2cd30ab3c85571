import assert from "node:assert/strict";
import { completerOn } from "../../scripts/lib/single-model";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import { stepsOfRun } from "../../service/engine/run-steps";
import { Vocabulary } from "../../service/engine/vocabulary";
import { zeroCounters } from "../../service/app/status";
import { createLoadedModel } from "../../service/backends/local/loaded-model";
import { erraticModel, pickBest, tokenize, vocabularyData } from "./fake-model";
import { ManualClock } from "./manual-clock";

const CHECKPOINT_BYTES = 100;
const CELL_BYTES = 10;

/** As in the addon, no later engine gives a handle out again. */
let lastLogitsHandle = 0;

/**
 * Keeps tokens where llama.cpp keeps state, and fails where llama.cpp would fail or be silently wrong.
 * `cells` stands for attention KV, and `seen` for state that cannot be cut back.
 */
export class FakeEngine {
  sequences = new Map();
  buffers = new Map();
  steps = [];
  lastStep = [];
  saves = [];
  keptContexts = new Map();
  /** By sequence, what a run with no reports has computed so far. */
  unreported = new Map();
  onDevice = true;
  hasWeights = true;
  vocabulary = new Vocabulary(vocabularyData());
  beforeStep = async () => {};

  constructor(model = erraticModel, { kind = "dense", cellsMax = Infinity, hostBytesMax = Infinity } = {}) {
    Object.assign(this, { kind, cellsMax, hostBytesMax });
    this.pick = (context, required) => pickBest(model(context), required);
  }

  get cellsUsed() {
    const used = new Set();
    for (const { cells } of this.sequences.values()) for (const cell of cells) used.add(cell);
    return used.size;
  }

  get hostBytes() {
    return [...this.buffers.values()].reduce((sum, { capacity }) => sum + capacity, 0);
  }

  sequence(id) {
    assert(this.onDevice, "the engine is not on its device");
    if (!this.sequences.has(id)) this.sequences.set(id, { cells: [], seen: [] });
    return this.sequences.get(id);
  }

  contextOf(id) {
    const { cells, seen } = this.sequence(id);
    if (this.kind === "recurrent") return seen;
    assert(
      cells.every((cell, index) => cell.position === index),
      "cells have gaps or doubles",
    );
    const tokens = cells.map((cell) => cell.token);
    if (this.kind !== "dense") assert.equal(seen.join(), tokens.join(), "the two kinds of state disagree");
    return tokens;
  }

  addCells(id, cells) {
    this.sequence(id).cells.push(...cells);
    // Counting each shared cell once is slow, and needed only when the plain sum is too much.
    const sum = [...this.sequences.values()].reduce((total, sequence) => total + sequence.cells.length, 0);
    assert(sum <= this.cellsMax || this.cellsUsed <= this.cellsMax, "the KV cache is full");
  }

  async tokenize(texts) {
    return texts.map(tokenize);
  }

  async occupy() {
    this.onDevice = this.hasWeights = true;
  }

  async vacate(keepHostCopy) {
    Object.assign(this, { onDevice: false, hasWeights: false, keepHostCopy });
    this.sequences.clear();
  }

  async evictWeights() {
    this.hasWeights = false;
  }

  async restoreWeights() {
    assert(this.onDevice, "there is no context");
    this.hasWeights = true;
  }

  /** As native/run.cpp. Without a `clock`, each step counts as too slow for a run. */
  async step(feeds, run) {
    if (!run || !this.clock) return this.compute(feeds);
    const { stops, signal, onPicks } = run;
    const deadline = this.clock.nowMs() + stops.milliseconds;
    const picks = feeds.map(() => []);
    for (let step = feeds; ;) {
      const start = this.clock.nowMs();
      for (const [index, [pick]] of (await this.compute(step)).entries()) picks[index].push(pick);
      const meetsStop = (own, index) => {
        const { token } = own.at(-1);
        const piece = this.vocabulary.piece(token);
        return (
          token < 0 ||
          this.vocabulary.isMarker(token) ||
          piece.length < step[index].required[0].length ||
          own.length >= stops.picks ||
          own.reduce((product, { probability = 1 }) => product * probability, 1) < stops.probability ||
          (stops.atLineEnd && piece.includes("\n"))
        );
      };
      if (picks.some(meetsStop) || 2 * this.clock.nowMs() - start >= deadline || signal.aborted) {
        this.unreported.clear();
        return picks;
      }
      if (onPicks) onPicks(picks[0]);
      else
        for (const { sequence, tokens } of step)
          this.unreported.set(sequence, [...(this.unreported.get(sequence) ?? []), ...tokens]);
      step = feeds.map((feed, index) => ({
        ...stepsOfRun(feed, [...picks[index], {}]).at(-1),
        logitsKept: feed.logitsKept - picks[index].length,
      }));
    }
  }

  async compute(feeds) {
    await this.beforeStep(feeds);
    assert(this.hasWeights, "the weights are not on their device");
    assert(feeds.length > 0 && new Set(feeds.map((feed) => feed.sequence)).size === feeds.length, "a malformed step");
    this.steps.push(feeds);
    this.lastStep = feeds;
    return feeds.map(({ sequence, position, tokens, required, logitsKept }) => {
      const held = this.contextOf(sequence);
      assert.equal(position, held.length, "a feed is not at its sequence's end");
      const all = [...held, ...tokens];
      this.sequence(sequence).seen = all;
      if (this.kind !== "recurrent")
        this.addCells(
          sequence,
          tokens.map((token, index) => ({ token, position: position + index })),
        );
      const picks = [];
      for (const [index, bytes] of required.entries()) {
        const context = all.slice(0, all.length - required.length + index + 1);
        const kept = index < logitsKept && { keptLogits: ++lastLogitsHandle };
        if (kept) this.keptContexts.set(kept.keptLogits, context);
        picks.push({ ...this.pick(context, bytes), ...kept });
        if (picks.at(-1).token !== all[context.length]) break;
      }
      return picks;
    });
  }

  async pickAgain(keptLogits, required) {
    const context = this.keptContexts.get(keptLogits);
    return context && { ...this.pick(context, required), keptLogits };
  }

  async truncate(id, length) {
    const state = this.sequence(id);
    const stepStart = this.lastStep.find(({ sequence }) => sequence === id)?.position ?? Infinity;
    if (this.kind === "sliding-window" && length >= stepStart) state.seen = state.seen.slice(0, length);
    assert(this.kind === "dense" || length === 0 || length >= state.seen.length, "this state cannot be cut back");
    state.cells = state.cells.filter((cell) => cell.position < length);
    if (length === 0) state.seen = [];
  }

  async share(source, target, from, to) {
    if (this.kind === "hybrid" || this.kind === "recurrent") {
      assert.equal(from, to, "a range would carry the wrong state");
      this.sequence(target).seen = this.sequence(source).seen;
      return;
    }
    assert.equal(this.kind, "dense");
    this.addCells(target, this.read({ kind: "range", sequence: source, from, to }).cells);
  }

  read({ kind, sequence, from = 0, to = Infinity }) {
    assert(kind !== "range" || this.kind === "dense", "a range would carry the wrong state");
    const { cells, seen } = this.sequence(sequence);
    return {
      seen,
      cells: kind === "checkpoint" ? [] : cells.filter(({ position }) => position >= from && position < to),
    };
  }

  async stateSize(part) {
    return CHECKPOINT_BYTES + CELL_BYTES * this.read(part).cells.length;
  }

  async allocateState(id, capacity, zeroFilled) {
    assert(zeroFilled && !this.buffers.has(id));
    this.buffers.set(id, { capacity });
    assert(this.hostBytes <= this.hostBytesMax, "the host budget was passed");
  }

  async saveState(part, id) {
    assert((await this.stateSize(part)) <= this.buffers.get(id).capacity, "the buffer is too small");
    this.buffers.get(id).content = { ...this.read(part), kind: part.kind };
    this.saves.push(part);
  }

  async restoreState({ kind, sequence }, id) {
    const { content } = this.buffers.get(id);
    assert.equal(content.kind, kind);
    const state = this.sequence(sequence);
    if (kind === "whole") state.cells = [];
    state.seen = content.seen;
    this.lastStep = [];
    this.addCells(
      sequence,
      content.cells.map((cell) => ({ ...cell })),
    );
  }

  async freeState(id) {
    assert(this.buffers.delete(id), "a buffer was freed twice");
  }

  async memoryUse() {
    return {
      deviceBytes: { weights: this.hasWeights ? 2 ** 30 : 0, kv: 0, compute: 0 },
      hostBytes: { state: 0, weights: 0 },
    };
  }
}

export const CACHE_SETTINGS = { hostBytes: 2 ** 30, spareBuffers: 4, checkpoints: { stepTokens: 256, countMax: 32 } };

export function fakeLoadedModel(engine, { withMarkers = true, tokens = 4096, clock = new ManualClock() } = {}) {
  const info = { trainedTokens: 32_768, kind: engine.kind, vocabulary: vocabularyData(withMarkers) };
  const context = { tokens, stepTokens: 128, picksPerStep: 16 };
  return createLoadedModel(
    new RestartableEngine({ engine, info, context, devices: [], target: { model: { name: "m" } } }),
    { cache: CACHE_SETTINGS, speculates: true },
    { counters: zeroCounters(), clock },
  );
}

export const fakeCompleter = (engine = new FakeEngine(), options) => completerOn(fakeLoadedModel(engine, options));

export const never = new AbortController().signal;
