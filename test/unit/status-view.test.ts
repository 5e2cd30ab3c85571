import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { inEditorTerms, PALETTE_TITLES } from "../../extension/editor/editor-terms";
import { menuOf } from "../../extension/status/menu";
import { viewOf } from "../../extension/status/status-view";
import manifest from "../../package.json";
import { restingStatus } from "../../service/app/status";

const problem = (code) => ({ code, problem: `It is ${code}.`, remedy: "Mend it." });
const untried = { url: "https://gpu.example.com", model: null, problem: null, failure: null, isAnswering: false };
const SERVERS = {
  none: null,
  untried,
  answering: { ...untried, isAnswering: true },
  down: { ...untried, problem: problem("server-unavailable") },
  refusing: { ...untried, failure: problem("server-key-refused") },
  failing: { ...untried, failure: problem("server-failed") },
};
const model = { name: "m" };
const MODELS = {
  none: { state: "no-model", problem: problem("no-model") },
  crashed: { state: "error", model, problem: problem("engine-died") },
  damaged: { state: "error", problem: problem("model-damaged") },
  loading: { state: "loading", model },
  asleep: { state: "asleep", model, tier: "evicted" },
  ready: { state: "ready", model, tier: "resident", backend: "vulkan", device: "A card" },
  onCpu: {
    state: "ready",
    model,
    tier: "resident",
    backend: "cpu",
    device: "A CPU",
    cardProblem: problem("memory-short"),
  },
};
const CHOICES = {
  isConnected: [true, false],
  model: Object.keys(MODELS),
  server: Object.keys(SERVERS),
  chatServer: ["none", "answering", "down", "refusing"],
  lease: [undefined, { kind: "editor", name: "train.py" }],
  failed: [undefined, "service-unavailable"],
  setting: [undefined, "bad", "unwritable", "invalid", "conflict", "override"],
  off: [undefined, "snoozed", "disabled", "secret-file", "quiet"],
  working: [false, true],
};
const resting = restingStatus({ inspect: () => ({ warnings: [] }) }, []);

function situationOf({ isConnected = true, model = "ready", server = "none", chatServer = "none", ...rest }) {
  const { lease, failed, setting, off, working } = rest;
  const completion = { ...resting.roles.completion, ...MODELS[model], server: SERVERS[server] };
  if (completion.server && model === "none") completion.problem = null;
  const chat = { ...resting.roles.chat, server: SERVERS[chatServer] };
  const status = {
    ...resting,
    ...completion,
    roles: { ...resting.roles, completion, chat },
    leases: lease ? [lease] : [],
  };
  return {
    status: isConnected ? status : undefined,
    lastStatus: status,
    working,
    problem: failed && problem(failed),
    settingsProblem: setting === "bad" ? problem("bad-setting") : undefined,
    syncProblem: setting === "unwritable" ? problem("store-unusable") : undefined,
    differences: ["invalid", "conflict", "override"].includes(setting) ? [{ kind: setting, text: "They differ." }] : [],
    isSnoozed: off === "snoozed",
    restriction: off && { code: off === "snoozed" ? "disabled" : off, reason: `It is ${off}.` },
  };
}

function* combinations([[name, values], ...others] = Object.entries(CHOICES)) {
  for (const rest of others.length > 0 ? combinations(others) : [{}])
    for (const value of values) yield { ...rest, [name]: value };
}

test("in every combination of states the status bar says what is so, and hides nothing", () => {
  const lies = [];
  let count = 0;
  for (const is of combinations()) {
    const { text, tooltip, severity, canTryAgain } = viewOf(situationOf(is));
    const usesServer = !["none", "down"].includes(is.server);
    const hasFailed = is.failed && !(is.isConnected && is.model === "loading");
    const hasBadSetting = is.setting && is.setting !== "override";
    const live = (fact) => is.isConnected && fact;
    const canAnswer = usesServer
      ? is.server === "answering"
      : is.server === "none" && ["ready", "onCpu"].includes(is.model);
    const isReady = live(canAnswer) && !is.off && !hasBadSetting && !hasFailed && !is.lease;
    const isBroken = live(
      usesServer ? ["refusing", "failing"].includes(is.server) : ["crashed", "damaged"].includes(is.model),
    );
    const isChatBroken = live(["down", "refusing"].includes(is.chatServer));

    const truths = {
      "a place exactly when a key would be answered": text.includes(": on the ") === Boolean(isReady),
      "the right place": !isReady || text.includes(usesServer ? "team server" : is.model === "onCpu" ? "CPU" : "GPU"),
      "a slow request": !isReady || text.includes("~spin") === is.working,
      "no tier": !/resident|evicted|released/.test(text + tooltip),
      "the lease": text.includes("lent to train.py") === Boolean(live(is.lease)),
      "where code goes": text.includes("gpu.example.com") === (is.server !== "none" || is.chatServer !== "none"),
      "the chat server": text.includes("chat server") === isChatBroken,
      "a fault is coloured": !(isBroken || hasFailed || hasBadSetting || isChatBroken) || severity !== undefined,
      "an outage": tooltip.includes("server-unavailable") === live(is.server === "down" || is.chatServer === "down"),
      "why it is off": !is.off || /snoozed|It is (disabled|secret-file|quiet)/.test(tooltip),
      "a setting": !is.setting || /bad-setting|store-unusable|They differ/.test(tooltip),
      "a way to try again":
        !(hasFailed || live(["down", "failing"].includes(is.server) || (!usesServer && is.model === "crashed"))) ||
        canTryAgain,
      "no hole in the words": !/undefined|null/.test(text + tooltip),
    };
    for (const [truth, holds] of Object.entries(truths)) if (!holds) lies.push({ truth, text, ...is });
    count++;
  }
  expect([lies.slice(0, 3), count]).toEqual([[], 80_640]);
});

test.each([
  ["asleep", { isConnected: false }],
  ["asleep", { model: "asleep" }],
  ["loading", { model: "loading", working: true }],
  ["on the GPU", {}],
  ["on the GPU", { working: true }],
  ["on the CPU", { model: "onCpu" }],
  ["no model", { model: "none" }],
  ["snoozed", { off: "snoozed" }],
  ["off", { off: "disabled" }],
  ["manual", { off: "quiet" }],
  ["secret file", { off: "secret-file" }],
  ["error", { setting: "bad" }],
  ["settings disagree", { setting: "conflict" }],
  ["lent until you resume", { lease: { kind: "user" } }],
  ["lent to a · error", { model: "crashed", lease: { kind: "command", name: "a" } }],
  ["on the team server", { model: "damaged", server: "answering" }],
  ["server not tried yet", { server: "untried" }],
  ["server key refused", { server: "refusing", failed: "server-key-refused" }],
  ["server down", { model: "none", server: "down", failed: "server-unavailable" }],
  ["server down, using local model", { server: "down" }],
  ["on the GPU · chat server down", { chatServer: "down" }],
])("the status bar says %s", (label, is) => {
  expect(/Pilotlight: (.*?)( \$\(cloud-upload.*)?$/.exec(viewOf(situationOf(is)).text)[1]).toBe(label);
});

test("the tooltip says what is wrong with the chat model, and what a lease means for suggestions", () => {
  const situation = situationOf({ model: "asleep", lease: { kind: "editor", name: "train.py" } });
  expect(viewOf(situation).tooltip).not.toContain("Chat:");
  situation.status.roles.chat.problem = problem("model-missing");
  const { tooltip, summary } = viewOf(situation);
  expect(summary).toBe("Pilotlight: lent to train.py");
  expect(tooltip).toMatch(/come from the CPU or pause[^]*Chat: It is model-missing\. Mend it\./);
});

test("the tooltip names each model once, with where it is and the memory held", () => {
  const situation = situationOf({});
  const { roles } = situation.status;
  situation.status.deviceBytes = { weights: 2 ** 30, kv: 2 ** 29, compute: 0 };
  roles.chat = roles.completion;
  expect(viewOf(situation).tooltip).toBe(
    "Completion and chat: m is on the GPU (A card).\nHolding 1.5 GiB on the GPU and 0 MiB in RAM.",
  );

  roles.completion = { ...roles.completion, ...MODELS.asleep, model: { name: "small" }, backend: null };
  expect(viewOf(situation)).toMatchObject({
    summary: "Pilotlight: on the GPU",
    tooltip: expect.stringContaining("Completion: small is asleep.\nChat: m is on the GPU"),
  });
});

const itemsOf = (is, languageId) => menuOf(situationOf(is), languageId).flatMap(({ items }) => items);
const ALWAYS_OFFERED = /Open Chat|Choose the|Download a Model|^Settings|Show Service Log/;

test.each([
  [{}, ["Free GPU Now", "Lend GPU Until Resumed", "Snooze Suggestions"]],
  [{ model: "asleep" }, ["Free GPU Now", "Wake", "Lend GPU Until Resumed", "Snooze Suggestions"]],
  [{ isConnected: false }, ["Wake", "Lend GPU Until Resumed", "Snooze Suggestions"]],
  [{ model: "none" }, ["Set Up", "Snooze Suggestions"]],
  [{ model: "none", server: "answering" }, ["Set Team Server Key", "Snooze Suggestions"]],
  [{ model: "onCpu" }, ["Try Again", "Resume", "Free Memory Now", "Lend GPU Until Resumed", "Snooze Suggestions"]],
  [{ model: "asleep", lease: { kind: "user" }, off: "snoozed" }, ["Resume", "Free GPU Now"]],
])("with %j the menu offers %j", (is, offered) => {
  const titles = itemsOf(is).map(({ label }) => label.replace(/^\S+ /, ""));
  expect(titles.filter((title) => !ALWAYS_OFFERED.test(title))).toEqual(offered);
});

test("the menu does not offer to lend a GPU that the model never uses", () => {
  const situation = situationOf({ model: "onCpu" });
  situation.status.cardProblem = null;
  expect(JSON.stringify(menuOf(situation))).not.toContain("GPU");
});

test.each([
  [{}, "m · on the GPU"],
  [{ isConnected: false }, "m · asleep"],
  [{ model: "none" }, "no model"],
  [{ server: "answering" }, "Team server · gpu.example.com"],
  [{ server: "down" }, "m · on the GPU"],
])("with %j the menu describes the completion model as %s", (is, description) => {
  expect(itemsOf(is, "python")).toEqual(
    expect.arrayContaining([expect.objectContaining({ command: "pilotlight.chooseCompletionModel", description })]),
  );
});

test("a setting whose heading VS Code garbles opens with its real title, and no description leans on another", () => {
  const settings = manifest.contributes.configuration.flatMap(({ properties }) => Object.entries(properties));
  const unclear = settings.filter(
    ([key, { markdownDescription: text }]) =>
      (/[Gg]pu|[Kk]v|MiB|Ram|Url/.test(key) && !text.startsWith("**")) || text.startsWith("The same"),
  );
  expect(unclear).toEqual([]);
});

test("a remedy names the palette's command, or says how to get the shell's", () => {
  const titles = manifest.contributes.commands.map(({ title }) => title);
  expect(titles).toEqual(expect.arrayContaining([...Object.values(PALETTE_TITLES), "Install Shell Command"]));
  expect(inEditorTerms('Run `pilotlight models pull starter`, or "Pilotlight: Download a Model" in VS Code.')).toBe(
    'Run "Pilotlight: Download a Model".',
  );
  expect(inEditorTerms("Run `pilotlight runtime remove`.")).toMatch(/runtime remove.*Install Shell Command/);

  // Only a command in backquotes is recognised.
  const sources = globSync("service/**/*.ts", { ignore: ["service/cli/*.ts"] }).map((path) =>
    readFileSync(path, "utf8"),
  );
  expect(sources.join("\n").match(/[Rr]un ["']?pilotlight .*/g)).toBeNull();
});
