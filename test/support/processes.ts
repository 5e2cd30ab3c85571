import { readFileSync } from "node:fs";

/** A process that has ended but was not yet reaped counts as gone. */
export function isAlive(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** Lets a process run for a twentieth of the time, until the result is disposed of or the process ends. */
export function slowDown(pid) {
  const send = (signal) => {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  };
  const runBriefly = () => {
    send("SIGCONT");
    // A timer could fire late, and give it far longer.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    send("SIGSTOP");
  };
  send("SIGSTOP");
  const timer = setInterval(runBriefly, 200);
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      send("SIGCONT");
    },
  };
}
