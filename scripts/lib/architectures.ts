// One real architecture for each kind of state that llama.cpp keeps.
import type { Metadata } from "../../service/models/gguf/gguf-writer";

export interface Shape {
  layers: number;
  width: number;
  feedForward: number;
  heads: number;
  kvHeads: number;
  /** The side of each head's recurrent state, and the number of such heads. */
  stateSize: number;
  stateHeads: number;
  tiedOutput?: boolean;
  /** Makes a dense model a mixture of experts, each of the size `feedForward`. */
  experts?: { count: number; used: number };
}

const SLIDING_WINDOW_TOKENS = 64;

export const TINY: Shape = {
  layers: 2,
  width: 64,
  feedForward: 128,
  heads: 1,
  kvHeads: 1,
  stateSize: 32,
  stateHeads: 2,
};

/** Qwen2.5-Coder-0.5B. */
export const HALF_BILLION: Shape = {
  ...TINY,
  layers: 24,
  width: 896,
  feedForward: 4864,
  heads: 14,
  kvHeads: 2,
  tiedOutput: true,
};

/** Nearly all of its weights are experts, as in a real mixture of experts. */
export const MIXTURE: Shape = { ...TINY, layers: 6, feedForward: 1024, experts: { count: 32, used: 8 } };

/** Random with standard deviation `spread` (by default, one that keeps activations level), unless `fill` is given. */
export interface TensorSpec {
  shape: number[];
  spread?: number;
  fill?: number;
}

type Layer = Record<string, TensorSpec>;

interface Blueprint {
  name: string;
  settings: Metadata;
  layer: (index: number) => Layer;
}

const matrix = (columns: number, rows: number): TensorSpec => ({ shape: [columns, rows] });
const filled = (fill: number, ...shape: number[]): TensorSpec => ({ shape, fill });

function norms(length: number, ...names: string[]): Layer {
  return Object.fromEntries(names.map((name) => [`${name}.weight`, filled(1, length)]));
}

function attentionSettings({ feedForward, heads, kvHeads }: Shape): Metadata {
  return { feed_forward_length: feedForward, "attention.head_count": heads, "attention.head_count_kv": kvHeads };
}

function attention({ width, heads, kvHeads }: Shape, queryRows: number = width): Layer {
  const kvRows = (width / heads) * kvHeads;
  return {
    // Sharp attention, as a trained model has, so that a few wrong tokens in the context show in the logits.
    "attn_q.weight": { ...matrix(width, queryRows), spread: 2.5 / Math.sqrt(width) },
    "attn_k.weight": matrix(width, kvRows),
    "attn_v.weight": matrix(width, kvRows),
    "attn_output.weight": { ...matrix(width, width), spread: 4 / Math.sqrt(width) },
  };
}

function feedForward({ width, feedForward: inner }: Shape): Layer {
  return {
    "ffn_gate.weight": matrix(width, inner),
    "ffn_up.weight": matrix(width, inner),
    "ffn_down.weight": matrix(inner, width),
  };
}

function mixture(shape: Shape, { count, used }: Required<Shape>["experts"]): Blueprint {
  const { width, feedForward: inner } = shape;
  return {
    name: "qwen3moe",
    settings: {
      ...attentionSettings(shape),
      expert_count: count,
      expert_used_count: used,
      expert_feed_forward_length: inner,
    },
    layer: () => ({
      ...norms(width, "attn_norm", "ffn_norm"),
      ...norms(width / shape.heads, "attn_q_norm", "attn_k_norm"),
      ...attention(shape),
      // A sharp router. Rounding can swap the last expert chosen for the next, so that one must weigh little.
      "ffn_gate_inp.weight": { ...matrix(width, count), spread: 2.5 / Math.sqrt(width) },
      "ffn_gate_exps.weight": { shape: [width, inner, count] },
      "ffn_up_exps.weight": { shape: [width, inner, count] },
      "ffn_down_exps.weight": { shape: [inner, width, count], spread: 2 / Math.sqrt(inner) },
    }),
  };
}

function dense(shape: Shape): Blueprint {
  if (shape.experts) return mixture(shape, shape.experts);
  return {
    name: "qwen2",
    settings: attentionSettings(shape),
    layer: () => ({ ...norms(shape.width, "attn_norm", "ffn_norm"), ...attention(shape), ...feedForward(shape) }),
  };
}

function slidingWindow(shape: Shape): Blueprint {
  return {
    name: "gemma3",
    settings: {
      ...attentionSettings(shape),
      "attention.sliding_window": SLIDING_WINDOW_TOKENS,
      "attention.sliding_window_pattern": 2,
    },
    layer: () => ({
      ...norms(shape.width, "attn_norm", "ffn_norm", "post_ffw_norm"),
      // Gemma scales embeddings by the root of the width, and attention must keep up with them.
      "post_attention_norm.weight": filled(Math.sqrt(shape.width), shape.width),
      ...norms(shape.width / shape.heads, "attn_q_norm", "attn_k_norm"),
      ...attention(shape),
      ...feedForward(shape),
    }),
  };
}

function hybrid(shape: Shape): Blueprint {
  const { width, stateSize, stateHeads } = shape;
  const inner = stateSize * stateHeads;
  const convolved = 2 * stateSize + inner;
  const deltaNet: Layer = {
    "attn_qkv.weight": matrix(width, convolved),
    "attn_gate.weight": matrix(width, inner),
    "ssm_conv1d.weight": matrix(4, convolved),
    "ssm_alpha.weight": matrix(width, stateHeads),
    "ssm_beta.weight": matrix(width, stateHeads),
    "ssm_dt.bias": filled(0, stateHeads),
    ssm_a: filled(-0.01, stateHeads),
    "ssm_out.weight": matrix(inner, width),
    ...norms(stateSize, "ssm_norm"),
  };
  const gatedAttention = {
    ...attention(shape, 2 * width),
    ...norms(width / shape.heads, "attn_q_norm", "attn_k_norm"),
  };
  return {
    name: "qwen35",
    settings: {
      ...attentionSettings(shape),
      full_attention_interval: shape.layers,
      "rope.dimension_count": 64,
      "rope.dimension_sections": Int32Array.of(11, 11, 10, 0),
      "ssm.conv_kernel": 4,
      "ssm.state_size": stateSize,
      "ssm.group_count": 1,
      "ssm.time_step_rank": stateHeads,
      "ssm.inner_size": inner,
    },
    layer: (index) => ({
      ...norms(width, "attn_norm", "post_attention_norm"),
      ...(index === shape.layers - 1 ? gatedAttention : deltaNet),
      ...feedForward(shape),
    }),
  };
}

function recurrent({ width, stateSize }: Shape): Blueprint {
  const inner = 2 * width;
  const rank = 32;
  return {
    name: "mamba",
    settings: {
      feed_forward_length: 0,
      "attention.head_count": 0,
      "ssm.conv_kernel": 4,
      "ssm.inner_size": inner,
      "ssm.state_size": stateSize,
      "ssm.time_step_rank": rank,
    },
    layer: () => ({
      ...norms(width, "attn_norm"),
      "ssm_in.weight": matrix(width, 2 * inner),
      "ssm_conv1d.weight": matrix(4, inner),
      "ssm_conv1d.bias": filled(0, inner),
      "ssm_x.weight": matrix(inner, rank + 2 * stateSize),
      "ssm_dt.weight": matrix(rank, inner),
      "ssm_dt.bias": filled(-2, inner),
      ssm_a: filled(-0.02, stateSize, inner),
      ssm_d: filled(1, inner),
      "ssm_out.weight": matrix(inner, width),
    }),
  };
}

export const ARCHITECTURES = { dense, "sliding-window": slidingWindow, hybrid, recurrent };
export type Architecture = keyof typeof ARCHITECTURES;
