import { expect, onTestFinished, test, vi } from "vitest";
import { bestFirst } from "../../service/engine/compute-backends";
import { parseBusyCoreMs } from "../../service/engine/cpu-time";
import { ThreadCount } from "../../service/engine/thread-count";
import { defaultThreads } from "../../service/engine/threads";
import { selectorFor } from "../../service/engine/visible-cards";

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

/** Each of `work` and `pause` lasts half a second, beside so many busy cores. */
function loadedMachine(cores, threadsMax) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  let othersMs = 0;
  const threads = new ThreadCount(cores, () => ({ elapsedMs: performance.now(), othersMs }));
  const pause = (load) => {
    for (let ms = 0; ms < 500; ms += 10) {
      othersMs += 10 * load;
      vi.advanceTimersByTime(10);
    }
  };
  // As in the addon, a step's work comes after its call has returned.
  const step = (load) => (count) => Promise.resolve().then(() => (pause(load), count));
  return { pause, work: (load) => threads.run(threadsMax, step(load)) };
}

test.each([
  [2, 2, [0.1, 1, 2, 0.5], [2, 1, 1, 2]],
  [16, 8, [1, 8, 10.2, 16, 0], [8, 8, 6, 4, 8]],
  [4, 1, [4], [1]],
])("on %d cores, at most %d threads follow a load of %j", async (cores, threadsMax, loads, expected) => {
  const { work } = loadedMachine(cores, threadsMax);
  const chosen = [];
  for (const load of loads) chosen.push(await work(load).then(() => work(load)));
  expect(chosen).toEqual(expected);
});

test.each([
  ["only in the pause", 0, 2, 2],
  ["throughout", 1, 1, 1],
  ["until the pause", 1, 0, 2],
])("with load %s, the step after a pause has its threads", async (_, before, during, expected) => {
  const { work, pause } = loadedMachine(2, 2);
  await work(before);
  pause(during);
  expect(await work(0)).toBe(expected);
});

test("only the cores that a container may use count towards its load", () => {
  const cores = [1, 2, 4, 8].map((ticks, core) => `cpu${core} ${ticks} 0 ${ticks} 900 7 0 0`);
  expect(parseBusyCoreMs(["cpu  15 0 15 3600", ...cores].join("\n"), "Cpus_allowed_list:\t0,2-3\n")).toBe(260);
});

const card = (name, description) => ({ name, description, busId: "" });
test.each([
  ["cuda", {}, [card("CUDA2"), card("CUDA0")], "2,0"],
  ["cuda", { CUDA_VISIBLE_DEVICES: "GPU-aa, GPU-bb" }, [card("CUDA1")], "GPU-bb"],
  ["vulkan", { GGML_VK_VISIBLE_DEVICES: "3 1" }, [card("Vulkan1", "RTX")], "1"],
  ["vulkan", {}, [card("Vulkan1", "RTX")], "3"],
])("on %s with %j, an engine is shown only %j", async (backend, env, devices, selector) => {
  const all = ["Radeon (RADV)", "Radeon", "llvmpipe", "RTX"];
  expect(await selectorFor(backend, devices, async (index) => [card("Vulkan0", all[index])], env)).toBe(selector);
});
