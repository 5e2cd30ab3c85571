// When each loaded model will go to which tier.
import type { LoadedModelStatus, Status } from "../protocol/messages";
import { usesOf } from "../protocol/roles";

/**
 * If this command is the service's last client, the service's own end releases every model, and may come first.
 * After an update the old service may still be the one that answers, without these fields.
 */
export function modelsOnceLeft(status: Partial<Status>): LoadedModelStatus[] {
  const { loadedModels = [], lingerSeconds = null } = status;
  if (lingerSeconds === null) return loadedModels;
  return loadedModels.map((model) => {
    const sleeps = model.sleeps.filter(({ inSeconds }) => inSeconds < lingerSeconds);
    const isReleased = (sleeps.at(-1) ?? model).tier === "released";
    return { ...model, sleeps: isReleased ? sleeps : [...sleeps, { tier: "released", inSeconds: lingerSeconds }] };
  });
}

export function sleepRowsOf(models: LoadedModelStatus[]): string[][] {
  return models.map((model) => {
    const uses = model.roles.length > 0 ? ` (${usesOf(model.roles, ", ")})` : "";
    return ["Sleep", `${model.name}${uses} is ${describeFuture(model)}`];
  });
}

function describeFuture({ tier, isBusy, sleeps }: LoadedModelStatus): string {
  if (tier === "released" && isBusy) return "loading";
  if (tier === "released") return "released";
  const now = isBusy ? `${tier} and at work` : tier;
  if (sleeps.length === 0) return `${now}, and the "idle.*" settings keep it so`;
  const steps = sleeps.map(({ tier, inSeconds }) => `${tier} ${isBusy ? "after" : "in"} ${formatSeconds(inSeconds)}`);
  return `${now}; ${isBusy ? "once idle, " : ""}${steps.join(", ")}`;
}

export function formatSeconds(seconds: number): string {
  const parts = { h: Math.floor(seconds / 3600), min: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  const shown = Object.entries(parts).filter(([, count]) => count > 0);
  return shown.map(([unit, count]) => `${count} ${unit}`).join(" ") || "0 s";
}
