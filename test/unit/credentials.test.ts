import { expect, test } from "vitest";
import { chunksOf } from "../../service/completion/context/snippets";
import { withSecretsBack } from "../../service/edits/unmask";
import { maskCredentials } from "../../service/privacy/credentials";
import { countPrivateKeys, findSecretPattern } from "../../service/privacy/secret-files";
import { MASK } from "../../service/protocol/privacy";
import { placeAt, requestAt } from "../support/cursor";
import { CREDENTIALS, GITHUB_TOKEN, MARKER, privateKey, SECRET_NAMES } from "../support/secrets";
import { suggest } from "../support/suggesting";

test.each(Object.entries(CREDENTIALS))("%s is masked wherever it is, and its lines stay", (_, text) => {
  for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`]) {
    const masked = maskCredentials(saved);
    expect(masked).not.toContain(MARKER);
    expect([masked.split("\n").length, maskCredentials(masked)]).toEqual([saved.split("\n").length, masked]);
  }
  const { excerpt } = requestAt(`${text}\n\nx = ▮\n\n${text}`);
  expect(excerpt.before).toBe("x = ");
  expect(JSON.stringify([excerpt, chunksOf(placeAt(`${text}▮`).document.text, 0)])).not.toContain(MARKER);
});

test.each([
  "def check(user, password):\n    return hash(password) == user.password_hash",
  'password = input("Password: ")',
  "password = request.form['password']",
  "token = tokens[i2]",
  "const token = await getToken(scope2);",
  "password: string;",
  'password: "Enter your password"',
  'ACCESS_TOKEN = "access_token"',
  'api_key = "your-api-key"',
  'api_key = os.environ["API_KEY"]',
  'PASSWORD="${DB_PASSWORD}"',
  'eos_token = "<|endoftext|>"',
  'tokenizer = "bert-base-uncased"',
  'token_url = "https://example.com/oauth2/token"',
  "max_tokens = 4096",
  ...["--- PASS: TestBase64Encode (0.00s)", "self.password = password2", "def login(user, password: Base64Str):"],
  ...['RESET_PASSWORD = "auth/RESET_PASSWORD"', "FORGOT_PASSWORD: '/forgot-password'", "password: 'required|min:8'"],
  ...[
    'isSecret ? secret : "nothing"',
    '"next-auth": "5.0.0-beta.25"',
    "PWD=/Users/me",
    'hash_password(text, "sha256")',
  ],
  ...["src/main/java/com/example/shop/api/v2/controllers/OrderController", "The password must match RFC2898"],
  "connect(password=password2, token=self.token)",
  'url = f"postgres://app:{password}@db/shop"',
  "type ResetPasswordResultV2 = SignInContinuationStateV2;",
  `sha256 = "${"0123456789abcdef".repeat(4)}"`,
])("%j only mentions one, and gets suggestions", (text) => {
  expect(maskCredentials(text)).toBe(text);
  expect(requestAt(`${text}▮`)).not.toHaveProperty("reason");
});

test.each([
  ...["POSTGRES_PASSWORD: ▮ # local", "password: ▮\r\n", 'secret = "▮"', "DB_PASSWORD=▮", "db.password=▮"].map(
    (text) => [text, "correcthorse"],
  ),
  ...[
    ...[
      "define( 'DB_PASSWORD', '▮' );",
      '#define WIFI_PASSWORD "▮"',
      'char password[] = "▮";',
      'var password string = "▮"',
    ],
    ...['DB_PASSWORD_PROD = "▮"', 'getenv("DB_PASSWORD", "▮")', 'env.DB_PASSWORD || "▮"', 'source.setPassword("▮");'],
    ...["- name: DB_PASSWORD\n  value: ▮", "ENV DB_PASSWORD ▮", 'Password = @"▮"', '"root:▮@tcp(db:3306)/shop"'],
    ...["curl -s -u admin:▮ host", "mysql -u root -p▮ shop", 'engine("postgresql://app:▮@db/app",echo=True)'],
  ].map((text) => [text, "Made9up27"]),
  ["password: ▮", "Пароль2024секрет"],
  ['"Server=db;Password=▮;Pooling=true"', "Wintersun!"],
  ['password = "▮"', "$Made9up27"],
  ['password = "▮"', "My made 9up27!"],
])("in %j the value %j is masked, and nothing else", (text, value) => {
  expect(maskCredentials(text.replace("▮", () => value))).toBe(text.replace("▮", MASK));
});

test("on the cursor's line a credential is masked before the cursor, and rules out a suggestion at or after it", async () => {
  const line = (marked) => marked.replace("KEY", GITHUB_TOKEN);
  expect(await suggest(line('get("KEY", ▮)'), "url")).toMatchObject({
    result: line('get("KEY", url)'),
    fed: expect.not.stringContaining(MARKER),
  });
  for (const marked of ['get("KEY▮")', 'get(▮"KEY")', `password =\n  "${MARKER}▮`])
    expect((await suggest(line(marked), "x")).declined).toBe("credential");
  expect(JSON.stringify(requestAt(`password =▮\n  "${MARKER}"`).excerpt)).not.toContain(MARKER);
});

test("a prompt leaves out a diff, as under a commit message, and a suggestion never holds a mask", async () => {
  const diff = `diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+HOST=${MARKER}\n`;
  expect(JSON.stringify(requestAt(`Fix ▮\n${diff}`).excerpt)).not.toContain(MARKER);
  expect((await suggest("key = ▮", `"${MASK}"`)).result).toBeNull();
});

test("files are secret by their kind of name, and code that handles secrets is not", () => {
  const isSecret = (name) => findSecretPattern(`file:///project/${name.replaceAll("#", "%23")}`, []) !== undefined;
  expect(SECRET_NAMES.filter((name) => !isSecret(name))).toEqual([]);
  const code = [
    "secrets.py",
    "credentials.ts",
    "token.go",
    "secrets/vault.py",
    "env.py",
    "vite-env.d.ts",
    "kubeconfig.go",
  ];
  const others = [
    "tokenizer.json",
    "locales/auth.json",
    "locales/password-reset.json",
    "config.json",
    "package.json",
    "token/lexer.go",
    "environment.yml",
    "main.tf",
    ".git/COMMIT_EDITMSG",
  ];
  expect([...code, ...others].filter(isSecret)).toEqual([]);
  const [header] = privateKey([]).split("\n");
  expect([`startswith("${header}")`, `key = "${header}\\n"`, header].map(countPrivateKeys)).toEqual([0, 1, 1]);
});

test("a change that the model made to masked code gets its secrets back, or is refused", () => {
  const before = `def f():\n  a = login("me", password="${MARKER}")\n  return a\n`;
  const answer = maskCredentials(before).replaceAll("  ", "    ").replace("return a", "return a or 0");
  expect(withSecretsBack(answer, before)).toBe(before.replaceAll("  ", "    ").replace("return a", "return a or 0"));
  expect(() => withSecretsBack(answer.replace("login", "sign_in"), before)).toThrow(/could lose a secret/);
  const twins = `${before}  a = login("me", password="another9")\n`;
  expect(() => withSecretsBack(maskCredentials(twins), twins)).toThrow(/could lose a secret/);
});
