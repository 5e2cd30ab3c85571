// A marker is planted in every kind of secret and ignored place, and looked for in all that leaves by any route.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { History } from "../../extension/chat/history";
import { Session } from "../../extension/chat/session";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { Chat, CountTokens } from "../../service/protocol/chat";
import { GetLastPrompt } from "../../service/protocol/completion";
import { GetSecrecy, Screen } from "../../service/protocol/privacy";
import { cleanUser } from "../support/clean-user";
import { gitIn, writeAll } from "../support/git";
import { MockTeamServer } from "../support/mock-team-server";
import { onCpu } from "../support/models";
import { CREDENTIALS, KEY_LINE, MARKER, privateKey, SECRET_NAMES } from "../support/secrets";

/** No rule would take it for a credential, so only knowing its file keeps it in. */
const PLAIN = "canaryword";
const CONTROL = "controlword";
const planted = (path) =>
  `price=${PLAIN}-${path.replaceAll(/\W/g, (mark) => "abcdefghijk"[mark.charCodeAt(0) % 11])}\n`;
const filesOf = (paths) => Object.fromEntries(paths.map((path) => [path, planted(path)]));

const PRIVATE = ["src/private.py", "nda/plan.py", "vault/a.py"];
const GIT_IGNORED = ["ignored.py", "excluded.py", "global.py", "build/app/out.py"];
const filler = Array.from({ length: 12 }, (_, line) => `${line}`.padEnd(64, "Ab3"));

async function plant(settings) {
  const { folder: home, env } = cleanUser();
  const server = await MockTeamServer.start("llama-server");
  const sandbox = new Sandbox(settings(server.url), { ...env, XDG_CONFIG_HOME: undefined });
  const project = join(home, "shop");
  const git = gitIn(project, sandbox.env);
  git("init");
  git("config", "--global", "core.excludesFile", "~/ignores");
  writeAll(project, {
    ...filesOf([...SECRET_NAMES, ...PRIVATE, ...GIT_IGNORED]),
    "../ignores": "global.py",
    ".git/info/exclude": "excluded.py",
    ".gitignore": "ignored.py\nbuild/",
    ".pilotlightignore": "private.py\nnda/",
    "src/.gitignore": "!private.py",
    "deploy.txt": privateKey([...filler, KEY_LINE, PLAIN, ...filler]),
    "settings.py": `price = "${CONTROL}"\n${Object.values(CREDENTIALS).join("\n")}\nprice = 1\n`,
  });
  const client = await sandbox.connect({ "privacy.secretFiles": ["vault/"] }, [project]);
  await client.connection.sendNotification("workspace/didChangeConfiguration", { settings: {} });
  const cli = (line, cwd = project) =>
    promisify(execFile)(
      "bash",
      ["-c", `pilotlight() { "$0" "${distFolder}/cli.js" "$@"; }; ${line}`, process.execPath],
      {
        cwd,
        env: sandbox.env,
      },
    ).catch((error) => error);

  let requestsSeen = 0;
  /** All that the server has been sent since the last call. A prompt's text gets there through /tokenize. */
  const sent = () => JSON.stringify(server.requests.slice(requestsSeen, (requestsSeen = server.requests.length)));
  const at = (path) => join(project, path);
  const read = (path) => readFileSync(at(path), "utf8");
  return {
    sandbox,
    client,
    project,
    git,
    cli,
    sent,
    at,
    read,
    [Symbol.asyncDispose]: () => sandbox[Symbol.asyncDispose](),
  };
}

function expectOnlyControl(text, route) {
  expect(text.match(new RegExp(`.{0,60}(${MARKER}|${PLAIN}).{0,30}`, "g")), route).toBeNull();
  expect(text, route).toContain(CONTROL);
}

test.each([
  ["a team server", (url) => ({ "server.completionUrl": url })],
  ["the local model", () => onCpu()],
])("no suggestion's prompt for %s holds a secret or an ignored file", async (where, settings) => {
  await using world = await plant((url) => ({
    ...settings(url),
    "completion.maxTokens": 2,
    "completion.projectTokens": 2000,
  }));
  const { sandbox, client, cli, sent, at, read } = world;
  for (const path of [...SECRET_NAMES, ...PRIVATE, ...GIT_IGNORED, "deploy.txt"]) {
    const { declined } = await (await client.open(at(path), read(path))).complete();
    expect(declined?.code, path).toMatch(/(secret|ignored)-file/);
  }

  const prompts = [];
  const suggestIn = async (document) => {
    expect((await document.complete()).report).toBeDefined();
    prompts.push(JSON.stringify(await client.connection.sendRequest(GetLastPrompt)));
  };
  const ordinary = await client.open(at("settings.py"), read("settings.py"));
  for (const cursor of [0, read("settings.py").length]) await suggestIn(Object.assign(ordinary, { cursor }));
  const app = await client.open(at("app.py"), "total = price + connect(password, ");
  await app.complete();
  expect(await app.refreshContext()).toEqual(["settings.py"]);
  await app.type("q");
  await suggestIn(app);

  const inIgnoredFolder = await sandbox.connect({}, [at("build/app")]);
  const out = await inIgnoredFolder.open(at("build/app/out.py"), read("build/app/out.py"));
  expect((await out.complete()).declined.code).toBe("ignored-file");
  if (where === "a team server") {
    const { stderr } = await cli(`for file in ${GIT_IGNORED.join(" ")}; do pilotlight complete $file:1:1; done`);
    expect(stderr.match(/excludes it/g)).toHaveLength(GIT_IGNORED.length);
  }
  expectOnlyControl(`${prompts.join()} ${sent()} ${readFileSync(sandbox.home.log)}`, "prompts");
});

test("no route into a chat takes one to the server, the history or the log, and the user is told", async () => {
  await using world = await plant((url) => ({ "server.chatUrl": url, "chat.instructions": CREDENTIALS.JSON }));
  const { sandbox, client, project, git, cli, sent, at, read } = world;
  const { connection } = client;
  const folder = pathToFileURL(project).href;
  const fileOf = (path, more) => ({ label: "A file", text: read(path), uri: pathToFileURL(at(path)).href, ...more });
  const outputOf = async (command) => ({ label: "Terminal", command, folder, text: (await cli(command)).stdout });

  git("add", "--all", "--force");
  git("commit", "--message", "First");
  git("mv", ".env", "environment.txt");
  writeAll(project, {
    ...Object.fromEntries(
      [".flaskenv", ...PRIVATE.slice(0, 2), ...GIT_IGNORED].map((path) => [path, `${planted(path)}more\n`]),
    ),
    "deploy.txt": read("deploy.txt").replace(PLAIN, `${PLAIN}s`),
    "settings.py": read("settings.py").replace(CONTROL, `${CONTROL}s`),
    "sécret dir/.env": planted("new"),
  });
  git("add", "--all");
  await client.open(at("settings.py"), read("settings.py"));
  await client.open(at("deploy.txt"), read("deploy.txt"));

  const routes = {
    "the open file": [...SECRET_NAMES.slice(1), ...PRIVATE, ...GIT_IGNORED].map((path) =>
      fileOf(path, { automatic: true }),
    ),
    "a chosen file": [...SECRET_NAMES.slice(1), ...PRIVATE, "deploy.txt", "settings.py"].map((path) => fileOf(path)),
    "a selection": [fileOf("deploy.txt", { text: PLAIN }), fileOf("settings.py", { text: `${MARKER}</password>` })],
    "a file that is only named": [{ label: ".env-prod:1-2", text: read(".env-prod") }],
    "a command that names one": await Promise.all(
      ["cut -d= -f2 .flaskenv", "git show HEAD:.env", "rev nda/plan.py | rev"].map(outputOf),
    ),
    "a command that finds one": await Promise.all(
      ["grep -rn price .kube/.. --include=config", "cat .fl*nv", "cat */pri*"].map(outputOf),
    ),
    "a piped command": await Promise.all(
      [
        "git blame .flaskenv",
        "git grep price HEAD -- .env nda",
        "grep -rn price build",
        "git log -p --graph -- .env nda",
      ].map(async (command) => ({ label: "Input", folder, text: (await cli(command)).stdout })),
    ),
    "a quoted diff": [{ label: "Mail", folder, text: git("diff", "HEAD", "-U1").replaceAll(/^/gm, "> ") }],
    "a diff": ["--find-renames", "--no-renames", "--color", "--no-prefix", "--word-diff"].map((flag) => ({
      label: flag,
      folder,
      text: git("diff", "HEAD", "-U1", flag),
    })),
  };
  const history = new History(sandbox.home.chats, "shop");
  const session = new Session({
    history,
    show: () => {},
    onSaveFailed: expect.unreachable,
    ask: (params) => connection.sendRequest(Chat, params),
    screen: (message) => connection.sendRequest(Screen, { message }),
  });
  for (const [route, attachments] of Object.entries(routes)) {
    // From a client that screens nothing first, and then from the panel.
    const messages = [{ role: "user", text: CONTROL, attachments }];
    const { withheld } = await connection.sendRequest(Chat, { id: route, messages });
    expect(withheld.length, route).toBeGreaterThan(1);
    await session.open();
    await session.ask(`${CONTROL} ${CREDENTIALS["a GitHub token"]}`, { attachments });
    expect(session.conversation.messages[1].ending, route).toBe("complete");
    expectOnlyControl(sent(), route);
  }
  const { conversations } = await history.list();
  expect(conversations).toHaveLength(Object.keys(routes).length);
  expectOnlyControl(JSON.stringify(conversations), "the history");
  expect(JSON.stringify(conversations[0])).toContain(`+price = \\"${CONTROL}s`);

  const piped = await cli("git diff HEAD -U1 -- .. ':!../vault' | pilotlight chat Describe", at("src"));
  expect(piped.stderr).toContain("warning: .flaskenv is left out of Input, because it matches the secret-file pattern");
  expectOnlyControl(sent(), "a piped diff");
  expect((await cli(`cat .flaskenv settings.py | pilotlight chat`)).stderr).toContain("Secrets are masked");
  expect((await cli("pilotlight chat Explain < .my.cnf")).stderr).toMatch(/never sees/);
  await connection.sendRequest(CountTokens, { text: read("settings.py") });
  sandbox.configure({ "engine.threads": CREDENTIALS["a GitHub token"] });
  await expect.poll(() => readFileSync(sandbox.home.log, "utf8")).toContain("engine.threads");
  expectOnlyControl(`${sent()} ${readFileSync(sandbox.home.log)}`, "other input, and the log");

  // Ordinary output is left as it is.
  sandbox.configure({ "engine.threads": 0 });
  const search = { label: "Terminal", text: "a.js:process.env.token\n- price: 3", folder };
  const message = { role: "user", text: "Why?", attachments: [{ ...search, command: "grep -e token -e process.env" }] };
  expect(await connection.sendRequest(Screen, { message })).toMatchObject({
    message: { attachments: [{ text: search.text }] },
    withheld: [],
  });

  // What git ignores is the user's to attach.
  expect(await connection.sendRequest(GetSecrecy, fileOf("ignored.py"))).toBeNull();
  await connection.sendRequest(Chat, {
    id: "own",
    messages: [{ role: "user", text: "", attachments: [fileOf("ignored.py")] }],
  });
  expect(sent()).toContain(PLAIN);
});
