import { expect, test } from "vitest";
import { ownerOf } from "../../service/completion/request";
import { createService, FakeMachine } from "../support/fake-machine";

const NAMES = Array.from({ length: 10 }, (_, file) => `${file}.py`);
const textOf = (name) => `${name.charAt(0).repeat(60)} = `;

test.each([
  ["dense", "released"],
  ["dense", "evicted"],
  ["dense", "resident"],
  ["hybrid", "released"],
])(
  "on a %s model that is %s, closed files lose their state within a minute, but for the last few",
  async (kind, tier) => {
    const { service, ask, residency, clock } = createService({ "idle.evictSeconds": 0 }, new FakeMachine(kind));
    for (const name of NAMES) await ask(textOf(name), { name });
    if (tier !== "resident") await residency.sleep(tier);
    // The first stays open, and another is opened again. The one still on the device is closed first.
    for (const name of NAMES.slice(1).reverse()) service.completion.closedFiles.add(ownerOf(0, `file:///${name}`));
    service.completion.closedFiles.remove(ownerOf(0, "file:///8.py"));
    const before = service.status().hostBytes.state;
    await clock.advance(60_000);
    if (tier !== "resident") expect(service.status().hostBytes.state).toBeLessThan(0.55 * before);

    await residency.sleep("released");
    const kept = [];
    for (const name of NAMES) if ((await ask(textOf(name), { name })).promptTokensReused > 50) kept.push(name);
    expect(kept).toEqual(["0.py", "1.py", "2.py", "3.py", "8.py"]);
  },
);
