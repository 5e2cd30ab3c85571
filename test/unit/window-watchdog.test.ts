import { expect, onTestFinished, test, vi } from "vitest";
import { watchWindow } from "../../extension/connection/window-watchdog";

/** A window that answers only when told to, and a link that notes what is done to it. */
function watched(state = {}) {
  vi.useFakeTimers();
  const link = {
    isConnected: true,
    hasPendingRequests: false,
    ...state,
    disconnect() {
      const was = link.isConnected;
      link.isConnected = false;
      return was;
    },
    join: async () => (link.isConnected = true),
  };
  let answer;
  const watchdog = watchWindow(() => new Promise((resolve) => (answer = resolve)), link);
  onTestFinished(() => {
    watchdog.dispose();
    vi.useRealTimers();
  });
  const isConnectedAfter = async (seconds) => {
    await vi.advanceTimersByTimeAsync(seconds * 1000);
    return link.isConnected;
  };
  return { link, watchdog, answer: () => answer(), isConnectedAfter };
}

test("a silent window is given up within 6 s, and joins again when it answers, each time", async () => {
  const { answer, isConnectedAfter } = watched();
  for (let stalls = 0; stalls < 2; stalls++) {
    expect(await isConnectedAfter(5.9)).toBe(true);
    expect(await isConnectedAfter(0.1)).toBe(false);
    expect(await isConnectedAfter(600)).toBe(false);
    answer();
    expect(await isConnectedAfter(0)).toBe(true);
  }
});

test("a request is not cut short by a stall, nor waited on for ever", async () => {
  const finishing = watched({ hasPendingRequests: true });
  expect(await finishing.isConnectedAfter(60)).toBe(true);
  finishing.link.hasPendingRequests = false;
  expect(await finishing.isConnectedAfter(4)).toBe(false);

  const paused = watched({ hasPendingRequests: true });
  expect(await paused.isConnectedAfter(122)).toBe(false);
});

test("a stall starts no service that had been stopped", async () => {
  const { answer, isConnectedAfter } = watched({ isConnected: false });
  await isConnectedAfter(10);
  answer();
  expect(await isConnectedAfter(0)).toBe(false);
});

test("nor does an answer that comes after the extension has ended", async () => {
  const { watchdog, answer, isConnectedAfter } = watched();
  await isConnectedAfter(10);
  watchdog.dispose();
  answer();
  expect([await isConnectedAfter(0), vi.getTimerCount()]).toEqual([false, 0]);
});
