import { MIXTURE } from "../scripts/lib/architectures";
import { softwareVulkan } from "../scripts/lib/machine";
import { checkExperts } from "./gpu-kit/experts";
import type { BenchContext } from "./models";
import { printTable } from "./report";

/** The GPU kit's check, on the software Vulkan device. */
export async function measureExperts({ models }: BenchContext): Promise<void> {
  const title = "A mixture-of-experts model on a small card";
  const device = softwareVulkan();
  if (!device) return printTable(title, ["Not run"], [["It needs x64, mesa-vulkan-drivers and libvulkan1"]]);

  // Engine processes inherit the environment.
  const usual = process.env;
  process.env = { ...usual, ...device };
  try {
    const measured = await checkExperts(await models.random("dense", MIXTURE), "vulkan");
    printTable(title, ["Device", "Measured"], [["Software Vulkan", measured]]);
  } finally {
    process.env = usual;
  }
}
