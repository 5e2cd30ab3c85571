import { expect, test } from "vitest";
import { parseDuration } from "../../service/cli/lend";
import { membersOf } from "../../service/residency/leases/job";
import { Lease } from "../../service/residency/leases/lease";
import { parsePsList, parseWindowsList } from "../../service/residency/leases/process-table";
import { formatTicket, parseTicket, ticketFor } from "../../service/residency/leases/tickets";

const job = { kind: "job", pid: 100, takenMs: 50_000 };
const pidsOf = (...args) => membersOf(...args).map(({ pid }) => pid);
const entry = (pid, parent, startedMs, more) => ({ pid, parent, startedMs, ...more });

test("on Windows, a job lives on in the children of its ended processes", () => {
  const before = parseWindowsList("4 0 10\r\n100 8 49900\r\n104 100 50400\r\n");
  const after = parseWindowsList("4 0 10\r\n108 104 51000\r\n112 108 52000\r\n116 100 20000\r\n");
  expect(pidsOf(job, after, { known: membersOf(job, before) })).toEqual([108, 112]);
});

test("on macOS, it lives on in an orphan with its mark, and not in a zombie", () => {
  const table = parsePsList(
    [
      "  100    90   100 Z+   Thu Jan  1 00:00:49 1970     (sh)",
      "  120     1   120 Ss   Tue Dec 29 10:00:01 2026     python train.py HOME=/Users/a PILOTLIGHT_LEASE=500000000100 A=b",
      "  130     1   130 S    Tue Dec 29 10:00:02 2026     python other.py PILOTLIGHT_LEASE=500000000101",
    ].join("\n"),
  );
  expect(pidsOf(job, table)).toEqual([120]);
});

test.each(["job", "process"])("a later process with the same id is not the %s", (kind) => {
  const table = [entry(100, 1, 90_000, { group: 100 }), entry(101, 100, 91_000, { group: 100 })];
  expect(pidsOf({ ...job, kind }, table)).toEqual([]);
});

test("the service and its engine are no part of the job that started them", () => {
  const table = [entry(100, 1, 49_900), entry(101, 100, 51_000), entry(102, 101, 52_000)];
  expect([pidsOf(job, table), pidsOf(job, table, { servicePid: 101 })]).toEqual([[100, 101, 102], [100]]);
});

test("a ticket from before a reboot is over", async () => {
  const ticket = ticketFor("process", process.pid, "a");
  expect([await new Lease(ticket).holds(), await new Lease({ ...ticket, boot: "earlier" }).holds()]).toEqual([
    true,
    false,
  ]);
});

test("a ticket with any name is one short file name", () => {
  const ticket = ticketFor("job", 4_194_304, `../${"训".repeat(200)}`);
  expect(formatTicket(ticket)).toMatch(/^[\w.-]{1,143}$/);
  expect(parseTicket(formatTicket(ticket))).toEqual({ ...ticket, name: `../${"训".repeat(19)}` });
});

test("a duration has units", () => {
  expect(["90s", "1h30m", "1.5H", "2d"].map((text) => parseDuration(text) / 1000)).toEqual([90, 5400, 5400, 172_800]);
  for (const text of ["", "30", "0s", "-1h", "1h30", "soon", "400d"]) expect(() => parseDuration(text)).toThrow(/90s/);
});
