import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createCardReader } from "../../service/residency/gpu/drivers";
import { DrmReader } from "../../service/residency/gpu/drivers/drm";
import { parseNvidiaReport, readNvidia } from "../../service/residency/gpu/drivers/nvidia";
import { isOnBattery } from "../../service/residency/power";
import {
  BUS_ID,
  DESKTOP,
  GAME,
  nvidiaReport,
  TRAINING,
  windowsReport,
  writeDrmFiles,
  writeFiles,
} from "../support/driver-readings";
import { pathWith } from "../support/fake-programs";

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-drivers-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test("a report gives the card's address, its own memory and each program's bare name", () => {
  const [card, ...others] = parseNvidiaReport(nvidiaReport([DESKTOP[2], GAME]).replaceAll("\n", "\r\n"));
  expect([card.busId, card.usedBytes, others]).toEqual([BUS_ID, 5490 * 2 ** 20, []]);
  expect(card.processes.map(({ name }) => name)).toEqual(["chrome", "game.exe"]);
});

test("a size that the driver withholds is unknown, and a Windows folder may have a dash in it", () => {
  const [card] = parseNvidiaReport(
    windowsReport([{ ...GAME, path: "D:\\Big Game - Two\\big.exe" }], { memory: "N/A" }),
  );
  expect([card.usedBytes, card.processes]).toEqual([
    undefined,
    [expect.objectContaining({ name: "big.exe", bytes: undefined })],
  ]);
});

function readAmd(programs) {
  const root = temporaryFolder();
  writeDrmFiles(root, "amdgpu", programs);
  return new DrmReader(root).read();
}

test("a descriptor that is held twice counts once", async () => {
  const [{ processes }] = await readAmd([TRAINING]);
  expect(processes).toEqual([{ pid: 2001, name: "python3", bytes: 300 * 2 ** 20, isCompute: true }]);
});

test.each([
  ["has only opened the card", { mib: 0 }, false],
  ["keeps its data in an APU's host memory", { mib: 5, gttMiB: 24_000 }, true],
])("whether ROCm's program computes, if it %s", async (_, sizes, isCompute) => {
  const [{ processes }] = await readAmd([{ ...TRAINING, ...sizes }]);
  expect(processes).toMatchObject([{ isCompute }]);
});

test("when one card has failed, nvidia-smi's report of the other is still read", async () => {
  const script = `cat <<'END'\n${nvidiaReport([TRAINING])}\nEND\necho Unable to determine the device handle >&2; exit 255`;
  vi.stubEnv("PATH", pathWith({ "nvidia-smi": script }));
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await readNvidia()).toMatchObject([{ processes: [{ name: "python3" }] }]);
});

test("on a laptop's other card, nvidia-smi is left alone and the back end's budget is read", async () => {
  vi.stubEnv("PATH", pathWith({ "nvidia-smi": `cat <<'END'\n${nvidiaReport([TRAINING])}\nEND` }));
  onTestFinished(() => vi.unstubAllEnvs());
  // Intel's Windows driver gives no address, and a budget that may be larger than the memory.
  const devices = [{ description: "Intel(R) Arc(TM) A770M", busId: "", totalBytes: 16, freeBytes: 20 }];
  const engines = [{ devices, engine: { devices: async () => devices } }];
  const read = createCardReader(undefined, new DrmReader(temporaryFolder()));
  expect(await read({ engines, isRunning: true })).toEqual([
    { busId: "", usedBytes: 0, totalBytes: 16, processes: [] },
  ]);
});

test.each([
  ["a laptop, unplugged", { "BAT0/type": "Battery", "BAT0/status": "Discharging" }, true],
  ["a laptop, plugged in", { "BAT0/type": "Battery", "BAT0/status": "Not charging", "AC/type": "Mains" }, false],
  [
    "a desktop with a wireless mouse",
    { "hid/type": "Battery", "hid/status": "Discharging", "hid/scope": "Device" },
    false,
  ],
])("on battery: %s", async (_, files, expected) => {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  expect(await isOnBattery(folder)).toBe(expected);
});
