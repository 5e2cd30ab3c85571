// A card as each driver would report it. The shapes, names and sizes follow the nvidia-smi manual, the kernel's pages and
// public pastes from drivers 470 to 621; none was recorded here.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const BUS_ID = "0000:0a:00.0";
const TOTAL_MIB = 12_288;

/** `type` is nvidia-smi's: C computes, G draws. */
export const DESKTOP = [
  { pid: 901, type: "G", path: "/usr/lib/xorg/Xorg", mib: 420 },
  { pid: 902, type: "G", path: "/usr/bin/gnome-shell", mib: 180 },
  { pid: 903, type: "C+G", path: "/opt/google/chrome/chrome --type=gpu-process --crashpad=/tmp/x", mib: 260 },
];
export const TRAINING = { pid: 2001, type: "C", path: "/home/me/venv/bin/python3", mib: 300 };
export const GAME = { pid: 2002, type: "C+G", path: "Z:\\games\\Big Game\\game.exe", mib: 5200 };

export const WINDOWS_DESKTOP = [
  { pid: 4, type: "C", path: "Insufficient Permissions", mib: 0 },
  { pid: 1300, type: "C+G", path: "Insufficient Permissions", mib: 420 },
  { pid: 8792, type: "C+G", path: "C:\\Windows\\explorer.exe", mib: 180 },
  { pid: 7020, type: "C+G", path: "C:\\Program Files\\Fan Curves\\Fan Curves.exe", mib: 60 },
  { pid: 6328, type: "C+G", path: "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe", mib: 410 },
];

const usedMiB = (programs) => programs.reduce((sum, { mib }) => sum + mib, 30);
const field = (depth, name, value) => `${`${"    ".repeat(depth)}${name}`.padEnd(42)}: ${value}`;

/** `listed` is what the driver shows of `programs`. `size` and `memory` take the place of figures that it withholds. */
export function nvidiaReport(programs, { listed = programs, size, memory, totalMiB = TOTAL_MIB, bus = "0A" } = {}) {
  const section = (title, total, used) => [
    `    ${title}`,
    ...Object.entries({ Total: total, Reserved: 200, Used: used, Free: total - 200 - used }).map(([name, mib]) =>
      field(2, name, memory ?? `${mib} MiB`),
    ),
  ];
  const processes = listed.flatMap(({ pid, type, path, mib }) => [
    field(2, "GPU instance ID", "N/A"),
    field(2, "Compute instance ID", "N/A"),
    field(2, "Process ID", pid),
    field(3, "Type", type),
    field(3, "Name", path),
    field(3, "Used GPU Memory", size ?? `${mib} MiB`),
  ]);
  return [
    "\n==============NVSMI LOG==============\n",
    field(0, "Driver Version", "570.86.16"),
    field(0, "Attached GPUs", 1),
    `GPU 00000000:${bus}:00.0`,
    // Windows moves what does not fit to the host.
    ...section("FB Memory Usage", totalMiB, Math.min(totalMiB - 200, usedMiB(programs))),
    ...section("BAR1 Memory Usage", 256, 9),
    ...(listed.length > 0 ? ["    Processes", ...processes] : [field(1, "Processes", "None")]),
    "",
  ].join("\n");
}

export function windowsReport(programs, options) {
  return nvidiaReport(programs, { size: "Not available in WDDM driver model", ...options }).replaceAll("\n", "\r\n");
}

export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  }
}

export function drmInfoOf(driver, { pid, mib, gttMiB = 2 }) {
  const memory =
    driver === "amdgpu"
      ? `drm-memory-vram:\t${mib * 1024} KiB\ndrm-memory-gtt: \t${gttMiB * 1024} KiB`
      : `drm-total-system:\t0\ndrm-total-vram0:\t${mib} MiB\ndrm-resident-vram0:\t${mib} MiB`;
  return `pos:\t0\ndrm-driver:\t${driver}\ndrm-client-id:\t${pid}\ndrm-pdev:\t${BUS_ID}\n${memory}`;
}

/** Lays out /proc and /sys under `root`. Each program has its descriptor twice, as after a dup. */
export function writeDrmFiles(root, driver, programs) {
  rmSync(root, { recursive: true, force: true });
  writeFiles(root, { "sys/class/drm/version": "drm 1.1.0" });
  if (driver === "amdgpu") {
    writeFiles(root, {
      [`sys/bus/pci/drivers/amdgpu/${BUS_ID}`]: "",
      [`sys/bus/pci/devices/${BUS_ID}/mem_info_vram_total`]: TOTAL_MIB * 2 ** 20,
      [`sys/bus/pci/devices/${BUS_ID}/mem_info_vram_used`]: usedMiB(programs) * 2 ** 20,
    });
  }
  for (const program of programs) {
    const { pid, type, path } = program;
    const info = drmInfoOf(driver, program);
    writeFiles(join(root, "proc", String(pid)), {
      comm: path.replace(/ -.*/, "").split(/[/\\]/).at(-1),
      "fd/0": "",
      "fdinfo/5": info,
      "fdinfo/6": info,
    });
    for (const descriptor of ["5", "6"])
      symlinkSync("/dev/dri/renderD128", join(root, "proc", String(pid), "fd", descriptor));
    if (driver === "amdgpu" && type === "C") writeFiles(root, { [`sys/class/kfd/kfd/proc/${pid}/pasid`]: 1 });
  }
}
