import { expect, test } from "vitest";
import { parseSettings } from "../../service/protocol/settings";
import { nameOfCommand } from "../../service/residency/leases/command-line";
import { findMatchingCommand } from "../../service/residency/leases/lend-patterns";

const defaults = parseSettings({}, "")["idle.lendTo"];

test.each([
  ["torchrun --nproc-per-node 1 main.py", "main.py"],
  ["CUDA_VISIBLE_DEVICES=0 accelerate launch --fp16 x.py", "x.py"],
  ["cd work && ./venv/bin/python3 -u scripts/train_lora.py | tee log", "train_lora.py"],
  ["uv run --frozen torchrun x.py", "x.py"],
  ["sudo -E nice -n 5 ollama run llama3", "ollama"],
  ['"/opt/My Apps/blender" -b 场景.blend', "blender"],
  ["accelerate \\\r\n\tlaunch x.py", "x.py"],
  ["echo start\r\nblender ${}", "blender"],
  ["python train*.py", "python"],
  ["HF_TOKEN=hf_secret.py torchrun $SCRIPT", "torchrun"],
  ["pip install blender", undefined],
  ["ollama list", undefined],
  ["git commit -m 'fix torchrun; blender'", undefined],
  ["vim train.py # torchrun", undefined],
  ["", undefined],
])("%j lends the card to %j", (commandLine, name) => {
  const command = findMatchingCommand(commandLine, defaults);
  expect(command && nameOfCommand(command)).toBe(name);
});

test("a blank pattern matches nothing", () => {
  expect(findMatchingCommand("ls", [" "])).toBeUndefined();
});

test.each([
  [["HF_TOKEN=hf_secret", "CONFIG=/etc/secret.py", "python", "-u", "src/train.py"], "train.py"],
  [["env", "KEY=secret", "nice", "./render"], "render"],
  [["sudo", "-u", "someone", "render"], "sudo"],
  [["serve", "--api-key", "secret", "--config=conf/secret.py"], "serve"],
  [["vllm", "serve", "--api-key", "secret.py"], "vllm"],
  [["python", "tool", "-p", "secret.pl"], "python"],
  [["python", "-u", "train.py", "base.py"], "train.py"],
  [["python", "-m", "models.train", "--config", "base.py"], "models.train"],
  [["python", "-m", "torch.distributed.run", "train.py"], "train.py"],
  [["torchrun", "--standalone", "训练 一.py"], "训练 一.py"],
  [["python", "-c", "import secret.py"], "python"],
  [["bash", "-lc", "cd work && TOKEN=secret python fit.py"], "fit.py"],
  [["sh", "-c", "TOKEN=secret ./a"], "sh"],
  [["C:\\Python\\python.exe", "C:\\work\\train.py"], "train.py"],
  [["python train.py --token secret"], "train.py"],
  [["ray::Trainer --token a/secret"], "a command"],
  [["KEY=1", "nohup", "serve secret"], "serve"],
  [["\x1b[2J*"], "a command"],
  [["TOKEN=secret"], "a command"],
])("%j is shown as %j", (words, name) => {
  expect(nameOfCommand(words)).toBe(name);
});
