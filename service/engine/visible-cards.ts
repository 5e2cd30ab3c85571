// Merely listing a CUDA card makes a lasting context on it, and Vulkan keeps its host buffers with the first card that
// it sees. So cards are compared in one process, and the engine is another that is shown only its own.
import type { ComputeBackend } from "../protocol/messages";
import { identityOf, listDevices, type OpenBackend, openBackend, VISIBLE_CARDS } from "./compute-backends";
import type { Device } from "./engine";
import type { WorkerProgram } from "./engine-process";

/** ggml names a device for its place among those that it can see, as in CUDA1. */
export function positionOf({ name }: Device): number {
  return Number(/\d+$/.exec(name)?.[0]);
}

/**
 * The value of the back end's variable that shows just these devices, in their order. They come from a full listing.
 */
export async function selectorFor(
  backend: ComputeBackend,
  devices: Device[],
  list: (selector: string) => Promise<Device[]>,
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  const usersChoice = env[VISIBLE_CARDS[backend] ?? ""]?.split(/[ ,]+/).filter(Boolean);
  const entries = [];
  for (const device of devices) {
    let index = positionOf(device);
    // Vulkan's own count includes devices that ggml leaves out, such as a second driver for one card.
    const isSame = (other?: Device): boolean =>
      other?.description === device.description && identityOf(other) === identityOf(device);
    while (backend === "vulkan" && !usersChoice && !isSame((await list(String(index)))[0])) index++;
    entries.push(usersChoice?.[index] ?? index);
  }
  return entries.join();
}

/** An engine process that sees just `devices`, which have new names there. */
export async function openOnly(
  backend: ComputeBackend,
  devices: Device[],
  program: WorkerProgram,
): Promise<{ opened: OpenBackend; selector: string; devices: Device[] }> {
  const selector = await selectorFor(backend, devices, (visibleCards) =>
    listDevices(backend, program, { visibleCards }),
  );
  const opened = await openBackend(backend, program, { visibleCards: selector });
  return { opened, selector, devices: opened.devices.toSorted((a, b) => positionOf(a) - positionOf(b)) };
}
