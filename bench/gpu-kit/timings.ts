import { formatBytes, totalOf } from "../../service/base/bytes";
import { SLEEP_TIERS } from "../../service/protocol/tiers";
import { median, ratio, tableOf } from "../report";
import { driverBytes, type CheckSetup, Session, sourceOf } from "./session";

/** From a key to its first token at each tier, against starting afresh, with the memory held meanwhile. */
export async function timeTiers(setup: CheckSetup, lines: number, rounds: number): Promise<string> {
  const idleBytes = await driverBytes();
  const timed = { ...setup, settings: { ...setup.settings, "completion.maxTokens": 1 } };
  {
    // The driver compiles its shaders once, which no row should pay for.
    await using session = await Session.open(timed, sourceOf(lines));
    for (const key of ["", "7"]) await session.press(key);
  }
  await using session = await Session.open(timed, sourceOf(lines));
  const afresh = await session.press("");
  await session.client.wake(); // returns once the shaders are compiled
  const rows = [["nothing: load and compute", afresh.milliseconds, "1×", afresh.promptTokensComputed, "", ""]];

  for (const tier of ["resident", ...SLEEP_TIERS] as const) {
    const keys = [];
    let held = ["", ""];
    for (let round = 0; round < rounds; round++) {
      const { deviceBytes } = await (tier === "resident" ? session.client.status() : session.client.sleep(tier));
      const bytes = await driverBytes();
      held = [
        formatBytes(totalOf(deviceBytes)),
        bytes === undefined ? "no reading" : formatBytes(bytes - (idleBytes ?? 0)),
      ];
      keys.push(await session.press(String((round * 7) % 10)));
    }
    const ms = median(keys.map((key) => key.milliseconds));
    rows.push([tier, ms, ratio(afresh.milliseconds, ms), median(keys.map((key) => key.promptTokensComputed)), ...held]);
  }
  return tableOf(["From", "Median ms", "Faster by", "Tokens computed", "Our buffers", "The driver's count"], rows);
}
