// Each script runs in a real shell, once with `env` as $RUN and once with `pilotlight yield --`.
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import which from "which";
import { LAUNCHER } from "../../extension/shell/launcher";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { need } from "../support/needs";
import { inBash, PILOTLIGHT } from "../support/shell";

/** Prints each signal that it gets, and ends soon after the first. */
const LISTENER = `const fs = require("fs");
for (const signal of ["SIGINT", "SIGTERM", "SIGUSR2"]) {
  process.on(signal, () => (console.log(signal), setTimeout(() => process.exit(7), 300)));
}
fs.writeFileSync("ready", "");
setTimeout(() => {}, 60_000);`;
const WHEN_READY = "until [ -e ready ]; do sleep 0.05; done; rm ready";

const CASES = {
  "arguments, input and the exit code": [
    `echo in | $RUN sh -c 'cat; printf "<%s>" "$@"; exit 42' sh '' '--help; $(x)' '*'; echo $?`,
    "in\n<><--help; $(x)><*>42\n",
  ],
  "a command that is missing, or cannot be run": [
    "$RUN no-such 2>/dev/null; echo $?; $RUN /dev/null 2>/dev/null; echo $?",
    "127\n126\n",
  ],
  "leading variables": [
    "$RUN CUDA_VISIBLE_DEVICES=0 'B=two words' sh -c 'echo $CUDA_VISIBLE_DEVICES $B'",
    "0 two words\n",
  ],
  "a Latin-1 name": [String.raw`$RUN printf %s $'caf\xe9.bin'`, "caf\xe9.bin"],
  "descriptors above 2": [
    "$RUN bash -c 'cat <&3; echo out >&200; ls -m /proc/$$/fd; :' 3<<<in 200>&1 </dev/null",
    /^in\nout\n0, 1, 2, 200,.* 3\b/,
  ],
  "the rest of the environment": [
    String.raw`f() { :; }; export -f f; env -u PWD a.b=$'\xe9\'' OPTIND=9 $RUN cat /proc/self/environ |
      tr '\0' '\n' | grep -av -e ^PILOTLIGHT_LEASE= -e ^RUN= | LC_ALL=C sort`,
    /BASH_FUNC_f%%=[^]*OPTIND=9[^]*a\.b=\xe9'/,
  ],
  "ignored signals, limits and the process id": [
    `trap '' HUP USR1; ulimit -Sn 300; $RUN sh -c 'grep SigIgn /proc/$$/status; ulimit -n; echo $$ >pid' & wait
     [ $(cat pid) = $! ] && echo same`,
    /^SigIgn:.*207\n300\nsame\n$/,
  ],
  "nohup with no terminal, then SIGHUP": [
    `setsid nohup $RUN sh -c ': >ready; until [ -e sent ]; do sleep 0.05; done; echo finished' & ${WHEN_READY}
     kill -HUP $!; : >sent; wait $!; echo $?; rm sent`,
    "finished\n0\n",
  ],
  "SIGTERM to the group": [
    `setsid $RUN node listener.js & ${WHEN_READY}; kill -TERM -- -$!; wait $!; echo $?`,
    "SIGTERM\n7\n",
  ],
  NODE_OPTIONS: ["NODE_OPTIONS='--require ./missing.js' $RUN sh -c 'echo $NODE_OPTIONS'", "--require ./missing.js\n"],
  "a real-time signal": ["{ $RUN sh -c 'kill -40 $$'; } 2>&-; echo $?", "168\n"],
};

/** A script for the terminal, and what is done from outside it once the job is ready. */
const TERMINAL_CASES = {
  "Ctrl+C in a loop": [
    "for job in 1 2; do $RUN sh -c 'echo job $0; : >ready; exec sleep 3' $job; done; echo went on",
    String.raw`printf '\3'`,
    /^job 1\s+\^C\s*$/,
  ],
  "Ctrl+C": ["$RUN node listener.js; echo $?", String.raw`printf '\3'`, /^\^CSIGINT\s+7\s*$/],
  "kill -INT from elsewhere": ["echo $$ >pid; exec $RUN node listener.js", "kill -INT $(cat pid)", /^SIGINT\s*$/],
  "Ctrl+Z, and fg": [
    "set -m; $RUN sh -c ': >ready; read line; echo got $line'; echo $?; fg >/dev/null",
    String.raw`printf '\32'; sleep 0.5; echo`,
    /148\s+got\s*$/,
  ],
};

const LAUNCHERS = {
  "npm's command": (sandbox) => {
    symlinkSync(PILOTLIGHT, join(sandbox.home.folder, "linked"));
    return join(sandbox.home.folder, "linked");
  },
  "the extension's command": (sandbox) => {
    const path = sandbox.writeFile("installed", LAUNCHER.script(process.execPath, join(distFolder, "cli.js")));
    chmodSync(path, 0o755);
    return path;
  },
};

async function compare(install, script, expected, files = {}) {
  await using sandbox = new Sandbox();
  for (const [name, text] of Object.entries({ "listener.js": LISTENER, ...files })) sandbox.writeFile(name, text);
  const reference = await inBash(sandbox, script, { RUN: "env" });
  expect(reference).toEqual(expected instanceof RegExp ? expect.stringMatching(expected) : expected);
  const ours = await inBash(sandbox, script, { RUN: `${install(sandbox)} yield --` });
  const withoutJobLine = (text) => text.replace(/Stopped.*/, "");
  expect(withoutJobLine(ours)).toBe(withoutJobLine(reference));
}

describe.each(Object.entries(LAUNCHERS))("through %s, yield is as env is with", (_, install) => {
  test.each(Object.entries(CASES))("%s", (_, [script, expected]) => compare(install, script, expected));

  test.for(Object.entries(TERMINAL_CASES))("%s", async ([, [inside, outside, expected]], context) => {
    need(context, which.sync("script", { nothrow: true }), "script, which makes a terminal, is not on the PATH");
    const script = `{ ${WHEN_READY}; ${outside}; until [ -e over ]; do sleep 0.05; done; rm over; } |
      { SHELL=/bin/sh script -qec 'exec bash inside.sh' /dev/null; : >over; }`;
    await compare(install, script, expected, { "inside.sh": inside });
  });
});

test("a variable's value reaches neither the status nor the log", async () => {
  await using sandbox = new Sandbox();
  await sandbox.connect();
  sandbox.writeFile("train.sh", "pilotlight status --json");
  const status = await inBash(sandbox, "pilotlight yield -- HF_TOKEN=hf_secret sh train.sh");
  expect(JSON.parse(status).leases).toEqual([{ kind: "command", name: "train.sh" }]);
  expect(readFileSync(sandbox.home.log, "utf8")).toMatch(/^(?![^]*secret)[^]*lent to train.sh/);
});

test("a variable that the shell would drop is put back without its value being anyone's argument", async () => {
  await using sandbox = new Sandbox();
  const output = await inBash(
    sandbox,
    `env "it's.password=a secret" sh -x ${PILOTLIGHT} yield -- printenv "it's.password"`,
  );
  expect(output).toMatch(/^\+ exec \S*env (?!.*secret).*\na secret\n$/m);
});

test("a program with a space in its path keeps its name", async () => {
  await using sandbox = new Sandbox();
  chmodSync(sandbox.writeFile("my job", "#!/bin/sh\npilotlight status --json"), 0o755);
  expect(JSON.parse(await inBash(sandbox, "pilotlight yield -- './my job'")).leases).toMatchObject([
    { name: "my job" },
  ]);
});

test("with only variables, it prints no environment", async () => {
  await using sandbox = new Sandbox();
  expect(await inBash(sandbox, "pilotlight yield -- 'A=1 python train.py'; echo $?")).toMatch(/^.*no command.*\n1\n$/);
});

test("a hang-up under nohup, while the lease is being taken, does not lose the job", async () => {
  await using sandbox = new Sandbox();
  const { servicePid } = await (await sandbox.connect()).status();
  const script = `kill -STOP ${servicePid}; setsid nohup pilotlight yield -- echo ran 2>/dev/null &
    until ls run/lease.* >/dev/null 2>&1; do sleep 0.05; done; kill -HUP -- -$!; kill -CONT ${servicePid}; wait`;
  expect(await inBash(sandbox, script)).toBe("ran\n");
});

describe("as a child of Node, as on Windows", () => {
  const underNode = () => `${process.execPath} ${join(distFolder, "cli.js")}`;
  const names = [
    "arguments, input and the exit code",
    "a command that is missing, or cannot be run",
    "leading variables",
  ];
  test.each(names)("%s", (name) => compare(underNode, ...CASES[name]));

  test("an argument that Node would change is refused, and a real U+FFFD is passed on", async () => {
    await using sandbox = new Sandbox();
    const print = (word) => inBash(sandbox, `${underNode()} yield -- printf %s $'${word}'; echo " $?"`);
    expect(await print(String.raw`caf\xe9`)).toMatch(/not UTF-8.*\/pilotlight yield.*\n 1\n$/);
    expect(await print(String.raw`\xef\xbf\xbd`)).toBe("\xef\xbf\xbd 0\n");
  });

  test("signals are passed on", () =>
    compare(underNode, `$RUN node listener.js & ${WHEN_READY}; kill -USR2 $!; wait $!; echo $?`, "SIGUSR2\n7\n"));

  test("under nohup, a hang-up does not end the command", async (context) => {
    need(context, which.sync("script", { nothrow: true }), "script, which makes a terminal, is not on the PATH");
    const script = `script -qec "nohup $RUN sh job.sh" /dev/null >/dev/null; cat nohup.out; rm nohup.out`;
    await compare(underNode, script, "finished\n", { "job.sh": "kill -HUP $$; sleep 0.3; echo finished" });
  });
});
