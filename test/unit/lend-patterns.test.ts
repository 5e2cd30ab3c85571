import { expect, test } from "vitest";
import { parseSettings } from "../../service/protocol/settings";
import { findLendPattern } from "../../service/residency/lend-patterns";

const defaults = parseSettings({}, "")["idle.lendTo"];

test.each([
  ["torchrun --nproc-per-node 1 main.py", "torchrun"],
  ["CUDA_VISIBLE_DEVICES=0 accelerate launch --fp16 x.py", "accelerate launch"],
  ["cd work && ./venv/bin/python3 -u scripts/train_lora.py | tee log", "python* train*.py"],
  ["uv run --frozen torchrun x.py", "torchrun"],
  ["sudo -E nice -n 5 ollama run llama3", "ollama run"],
  ['"/opt/My Apps/blender" -b 场景.blend', "blender"],
  ["accelerate \\\r\n\tlaunch x.py", "accelerate launch"],
  ["echo start\r\nblender ${}", "blender"],
  ["pip install blender", undefined],
  ["ollama list", undefined],
  ["git commit -m 'fix torchrun; blender'", undefined],
  ["vim train.py # torchrun", undefined],
  ["", undefined],
])("%j matches %j", (commandLine, pattern) => {
  expect(findLendPattern(commandLine, defaults)).toBe(pattern);
});

test("a blank pattern matches nothing", () => {
  expect(findLendPattern("ls", [" "])).toBeUndefined();
});
