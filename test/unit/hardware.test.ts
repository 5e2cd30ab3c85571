import { expect, test } from "vitest";
import { bestFirst } from "../../service/engine/backends";
import { defaultThreads } from "../../service/engine/threads";

const threadsWith = (cores, files) => defaultThreads(cores, (path) => files[path] ?? "");

test("threads follow the cores when there is no quota", () => {
  const unlimited = { "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": "max 100000\n" };
  expect([1, 2, 6, 32].map((cores) => threadsWith(cores, unlimited))).toEqual([1, 2, 4, 16]);
});

test("threads follow the tightest quota above the process", () => {
  const files = {
    "/proc/self/cgroup": "0::/pod/app\n",
    "/sys/fs/cgroup/pod/app/cpu.max": "800000 100000\n",
    "/sys/fs/cgroup/pod/cpu.max": "250000 100000\n",
  };
  expect(threadsWith(64, files)).toBe(2);
  expect(threadsWith(64, { ...files, "/sys/fs/cgroup/cpu.max": "50000 100000\n" })).toBe(1);
});

test("threads follow a version 1 control group", () => {
  const files = {
    "/proc/self/cgroup": "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n",
    "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n",
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
  };
  expect(threadsWith(64, files)).toBe(3);
  expect(threadsWith(64, { ...files, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n" })).toBe(32);
});

test("a discrete card wins over an integrated one with more memory", () => {
  const devices = [
    { name: "integrated", integrated: true, freeBytes: 32 },
    { name: "small", integrated: false, freeBytes: 4 },
    { name: "large", integrated: false, freeBytes: 8 },
  ];
  expect(bestFirst(devices).map(({ name }) => name)).toEqual(["large", "small", "integrated"]);
});
