// The messages between the service and its engine process.
import type { Addon } from "./addon";
import type { Engine, ModelInfo } from "./engine";

export interface WorkerCalls extends Engine, Omit<Addon, "loadModel"> {
  loadModel(path: string, device: string): Promise<ModelInfo>;
}

export interface WorkerRequest {
  id: number;
  method: keyof WorkerCalls;
  args: unknown[];
}

export type WorkerReply = { id: number; result: unknown } | { id: number; error: { code?: string; message: string } };
