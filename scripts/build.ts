import { bundle } from "./build/bundle";
import { buildNative } from "./build/native";
import { run } from "./run";

run(async () => {
  buildNative();
  await bundle();
});
