// AMD's and Intel's cards, from the kernel's files: drm-usage-stats for each process, and amdgpu's totals.
import { readdir, readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { type CardProcess, type CardReading, COMPUTE_BYTES_MIN, fieldOf, parseBytes } from "./reading";

/** Searching every process's descriptors is slow. Programs open the card early, so old ones are searched seldom. */
const SEARCH = { firstLooks: 20, thenEvery: 10 };
/** amdgpu and xe call the card's own memory vram, and i915 local. Older amdgpu has only the `drm-memory` key. */
const VRAM_KEY = "drm-(?:resident|memory)-(?:vram|local)0?";
/** Host memory that the card can reach, which is where an AMD APU keeps a job's data. */
const GTT_KEY = "drm-(?:resident|memory)-gtt";

const text = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");
const list = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

export class DrmReader {
  private known = new Map<string, { looks: number; descriptors: string[] }>();

  constructor(private readonly root: string = "/") {}

  /** The cards that have memory of their own. */
  async read(): Promise<CardReading[]> {
    if ((await list(join(this.root, "sys/class/drm"))).length === 0) return [];
    const cards = await this.processesByCard();
    for (const busId of await list(join(this.root, "sys/bus/pci/drivers/amdgpu"))) {
      if (busId.includes(":") && !cards.has(busId)) cards.set(busId, []);
    }
    return Promise.all([...cards].map(([busId, processes]) => this.readCard(busId, processes)));
  }

  private async readCard(busId: string, processes: CardProcess[]): Promise<CardReading> {
    const figure = async (name: string): Promise<number | undefined> =>
      parseBytes(await text(join(this.root, "sys/bus/pci/devices", busId, name)));
    return {
      busId,
      usedBytes: await figure("mem_info_vram_used"),
      totalBytes: await figure("mem_info_vram_total"),
      processes,
    };
  }

  private async processesByCard(): Promise<Map<string, CardProcess[]>> {
    const cards = new Map<string, CardProcess[]>();
    const computing = await list(join(this.root, "sys/class/kfd/kfd/proc"));
    const clientsSeen = new Set<string>();
    for (const [pid, { descriptors }] of await this.findDescriptors()) {
      for (const descriptor of descriptors) {
        const info = await text(join(this.root, "proc", pid, "fdinfo", descriptor));
        const busId = fieldOf(info, "drm-pdev");
        const vram = fieldOf(info, VRAM_KEY);
        // Duplicated and inherited descriptors report one client again.
        const client = `${String(busId)} ${String(fieldOf(info, "drm-client-id"))}`;
        if (!busId || !vram || clientsSeen.has(client)) continue;
        clientsSeen.add(client);

        const processes = cards.get(busId) ?? [];
        cards.set(busId, processes);
        let process = processes.find((other) => other.pid === Number(pid));
        if (!process) {
          const name = (await text(join(this.root, "proc", pid, "comm"))).trim() || `process ${pid}`;
          process = { pid: Number(pid), name, isCompute: false };
          processes.push(process);
        }
        process.bytes = (process.bytes ?? 0) + (parseBytes(vram) ?? 0);
        // ROCm lists a program that has only looked for a card, and a job opens every card.
        const heldBytes = process.bytes + (parseBytes(fieldOf(info, GTT_KEY)) ?? 0);
        process.isCompute ||= computing.includes(pid) && heldBytes >= COMPUTE_BYTES_MIN;
      }
    }
    return cards;
  }

  private async findDescriptors(): Promise<DrmReader["known"]> {
    const found: DrmReader["known"] = new Map();
    for (const pid of (await list(join(this.root, "proc"))).filter((name) => /^\d+$/.test(name))) {
      // What ran before the first look is old, and spread over the looks that follow.
      const firstCount = this.known.size > 0 ? 0 : SEARCH.firstLooks + (Number(pid) % SEARCH.thenEvery);
      const { looks = firstCount, descriptors } = this.known.get(pid) ?? {};
      const isDue = !descriptors || looks < SEARCH.firstLooks || looks % SEARCH.thenEvery === 0;
      found.set(pid, { looks: looks + 1, descriptors: isDue ? await this.search(pid) : descriptors });
    }
    return (this.known = found);
  }

  private async search(pid: string): Promise<string[]> {
    const folder = join(this.root, "proc", pid, "fd");
    const descriptors = await list(folder);
    const files = await Promise.all(descriptors.map((name) => readlink(join(folder, name)).catch(() => "")));
    return descriptors.filter((_, index) => files[index]?.startsWith("/dev/dri/"));
  }
}
