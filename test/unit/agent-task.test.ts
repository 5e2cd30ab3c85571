import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Approvals } from "../../extension/chat/agent/approvals";
import { runCommand, withoutMiddle } from "../../extension/chat/agent/command";
import { runTask } from "../../extension/chat/agent/task";
import { never } from "../support/fake-engine";

/** Each word of `script` is one answer, and its calls are joined by "+": `read:a` reads a. */
async function play(script, { outcome = "done", stopAt, earlier = [] } = {}) {
  const answers = script.split(" ");
  const stop = new AbortController();
  const [carriedOut, steps] = [[], []];
  const callOf = (word) => ({ id: word, name: word.split(":")[0], input: { what: word.split(":")[1] } });
  const problem = await runTask({
    ask: async () => ({ toolCalls: answers.shift()?.split("+").map(callOf) }),
    async carryOut({ id }) {
      carriedOut.push(id);
      if (id === stopAt) stop.abort();
      return { outcome, result: "" };
    },
    addStep: (calls) => steps.push(calls),
    onResult: async () => {},
    earlier,
    signal: stop.signal,
  }).catch((error) => error.problem);
  return { carriedOut: carriedOut.join(" "), problem, steps };
}

test.each([
  ["read:a read:a read:b", "read:a read:b", false],
  ["read:a read:a read:a read:b", "read:a", true],
  ["read:a read:b read:a read:b", "read:a read:b", true],
  ["run:test run:test run:test", "run:test", true],
  ["run:test run:install run:test", "run:test run:install run:test", false],
  ["run:test read:a replace:a read:a run:test", "run:test read:a replace:a read:a run:test", false],
  ["read:a run:format read:a", "read:a run:format read:a", false],
])("of %s, a call is made again only if something may have changed", async (script, carriedOut, isHalted) => {
  expect(await play(script)).toMatchObject({
    carriedOut,
    problem: isHalted ? expect.stringMatching(/repeating/) : undefined,
  });
});

test("what was declined is not asked again", async () => {
  expect((await play("run:rm replace:a run:rm replace:a", { outcome: "declined" })).carriedOut).toBe(
    "run:rm replace:a",
  );
});

test("nor after Continue, and an edit that failed may read its file again", async () => {
  const earlier = [{ name: "run", input: { what: "rm" }, outcome: "declined" }];
  expect((await play("run:rm read:a", { earlier })).carriedOut).toBe("read:a");
  expect((await play("read:a replace:a read:a replace:a", { outcome: "failed" })).carriedOut).toBe(
    "read:a replace:a read:a",
  );
});

test("a task ends after 40 steps, and a stop leaves a step's other calls undone", async () => {
  const long = await play(Array.from({ length: 50 }, (_, index) => `read:${index}`).join(" "));
  expect([long.steps.length, long.problem]).toEqual([40, "The agent has taken 40 steps."]);
  const { carriedOut, steps } = await play("read:a+run:b read:c", { stopAt: "read:a" });
  expect([carriedOut, steps.flat().map(({ outcome }) => outcome)]).toEqual(["read:a", ["done", "skipped"]]);
});

test("an approval counts only for its own call, and a stop is a no", async () => {
  const approvals = new Approvals();
  const stop = new AbortController();
  const asking = approvals.ask("second", stop.signal);
  approvals.answer("first", true);
  stop.abort();
  approvals.answer("second", true);
  expect(await asking).toBe(false);
});

test("a long output keeps both ends, in whole lines", () => {
  expect(withoutMiddle("one\ntwo\nthree\nfour\nfive\n", { first: 6, last: 8 })).toBe(
    "one\n[The middle is left out.]\nfive\n",
  );
});

describe.skipIf(process.platform === "win32")("a command, in a POSIX shell", () => {
  const scratch = () => {
    const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    return folder;
  };
  const isRunning = (folder) => {
    const pid = readFileSync(join(folder, "pid"), "utf8").trim();
    try {
      return process.kill(Number(pid), 0) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    } catch {
      return false;
    }
  };

  test("gives both streams and its code, and waits for no input", async () => {
    const result = await runCommand("cat; echo 字; sleep 0.1; echo no >&2; exit 3", scratch(), never, () => {});
    expect(result).toEqual({ output: "字\nno\n", exitCode: 3 });
  });

  test("is stopped with all that it started, even what ignores being told", async () => {
    const [folder, stop] = [scratch(), new AbortController()];
    const command = `sh -c 'trap "" TERM; echo $$ > pid; echo begun; while :; do sleep 1; done' & wait`;
    expect((await runCommand(command, folder, stop.signal, () => stop.abort())).exitCode).toBeNull();
    await expect.poll(() => isRunning(folder)).toBe(false);
  });

  test("leaves nothing running behind it, and keeps a bounded part of endless output", async () => {
    const folder = scratch();
    const { output } = await runCommand("sleep 600 & echo $! > pid; seq 1000000", folder, never, () => {});
    expect(output).toMatch(/^1\n[^]*left out[^]*\n1000000\n$/);
    expect(output.length).toBeLessThan(500_000);
    await expect.poll(() => isRunning(folder)).toBe(false);
  });
});
