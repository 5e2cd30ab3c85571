// Who holds each card's memory. The command reads the drivers itself, so this needs no service and delays none.
import { formatBytes, totalOf } from "../base/bytes";
import { printable } from "../models/gguf/model-file";
import type { LoadedModelStatus } from "../protocol/messages";
import type { CardReading } from "../residency/gpu/drivers/reading";

export interface CardProgram {
  pid: number;
  name: string;
  /** Null where the driver does not say, as on Windows. Our own engines then have the size of their buffers. */
  bytes: number | null;
  /** The model, if it is one of our engines. */
  model: string | null;
}

export interface CardUse {
  busId: string;
  usedBytes: number | null;
  totalBytes: number | null;
  isPoweredDown: boolean;
  /** The largest first. */
  programs: CardProgram[];
}

export function cardUsesOf(readings: CardReading[], models: LoadedModelStatus[]): CardUse[] {
  return readings.map(({ busId, usedBytes = null, totalBytes = null, isPoweredDown = false, processes }) => {
    const ours = models.flatMap((model): CardProgram[] => {
      const listed = processes.find(({ pid }) => pid === model.driverPid);
      // Some Windows drivers give the engine no address.
      const isHere = model.busIds.includes(busId) || (model.busIds.includes("") && readings.length === 1);
      if (model.enginePid === null || !(listed ?? isHere)) return [];
      // How buffers are split over several cards is not known here.
      const bufferBytes = isHere && model.busIds.length === 1 ? totalOf(model.deviceBytes) : null;
      return [{ pid: model.enginePid, name: "Pilotlight", bytes: listed?.bytes ?? bufferBytes, model: model.name }];
    });
    const others = processes
      .filter(({ pid }) => !models.some(({ driverPid }) => driverPid === pid))
      .map(({ pid, name, bytes = null }) => ({ pid, name: printable(name), bytes, model: null }));
    const programs = [...ours, ...others].sort((a, b) => (b.bytes ?? -1) - (a.bytes ?? -1));
    return { busId, usedBytes, totalBytes, isPoweredDown, programs };
  });
}

/** `cards` is null if a driver did not answer. */
export function cardRowsOf(cards: CardUse[] | null): string[][] {
  if (!cards) return [["Card", "unknown, as the driver did not answer"]];
  if (cards.length === 0) return [["Card", "no driver here reports who holds one"]];
  return cards.flatMap((card) => {
    const holders = holdersOf(card);
    const width = Math.max(...holders.map(([size]) => size.length));
    return [
      ["Card", `${card.busId}, ${describeUse(card)}`],
      ...holders.map(([size, who]) => ["", `${size.padStart(width)}  ${who}`]),
    ];
  });
}

function describeUse({ usedBytes, totalBytes, isPoweredDown }: CardUse): string {
  if (isPoweredDown) return "powered down";
  if (usedBytes === null) return "with no total from its driver";
  return `${formatBytes(usedBytes)}${totalBytes === null ? "" : ` of ${formatBytes(totalBytes)}`} in use`;
}

/** Windows lists dozens of programs and sizes none, so those share the last line with whatever is unaccounted for. */
function holdersOf({ usedBytes, programs }: CardUse): [size: string, who: string][] {
  const hasOwnLine = ({ bytes, model }: CardProgram): boolean => bytes !== null || model !== null;
  const lines = programs
    .filter(hasOwnLine)
    .map(({ pid, name, bytes, model }): [string, string] => [
      bytes === null ? "?" : formatBytes(bytes),
      `${name}${model === null ? "" : `: ${model}`} (process ${pid})`,
    ]);
  const unsized = [...new Set(programs.filter((each) => !hasOwnLine(each)).map(({ name }) => name))];
  const restBytes = programs.reduce((rest, { bytes }) => rest - (bytes ?? 0), usedBytes ?? 0);
  const rest = restBytes > 0 ? formatBytes(restBytes) : "?";
  if (unsized.length > 0)
    return [...lines, [rest, `the rest, which the driver does not divide: ${unsized.join(", ")}`]];
  return restBytes > 0 ? [...lines, [rest, "the driver, and programs that it does not name"]] : lines;
}
