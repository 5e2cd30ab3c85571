import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** Whether the machine itself is draining a battery. A mouse's or a headset's has the scope `Device`. */
export async function isOnBattery(supplies: string = "/sys/class/power_supply"): Promise<boolean> {
  for (const supply of await readdir(supplies).catch(() => [])) {
    const read = async (name: string): Promise<string> =>
      (await readFile(join(supplies, supply, name), "utf8").catch(() => "")).trim();
    const isSystemBattery = (await read("type")) === "Battery" && (await read("scope")) !== "Device";
    if (isSystemBattery && (await read("status")) === "Discharging") return true;
  }
  return false;
}
