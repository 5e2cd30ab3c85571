// The index thread. It reads, parses and searches projects, so that the service's own thread is always free for a key.
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { createBirpc } from "birpc";
import { Parsers } from "../../syntax/parsers";
import type { IndexCalls, ThreadData } from "../index-calls";
import { INDEX_MAX } from "../limits";
import { callsOn } from "./calls";
import { Indexes } from "./indexes";

const { lastKey } = workerData as ThreadData;

const parsers = new Parsers((name) => join(__dirname, "grammars", name));
// The date can be set back.
const msSinceKey = (): number => Math.abs(Date.now() - Number(Atomics.load(lastKey, 0)));
createBirpc<object, IndexCalls>(callsOn(new Indexes(parsers, INDEX_MAX, msSinceKey)), {
  post: (data) => parentPort?.postMessage(data),
  on: (listener) => parentPort?.on("message", listener),
});
