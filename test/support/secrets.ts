// Made-up credentials. They are put together here, so that no scanner takes this repository for a leak.
export const MARKER = "Canary7Qz4Xw9";

const padded = (length) => MARKER.padEnd(length, "a1B2c3");
export const GITHUB_TOKEN = `gh${"p"}_${padded(36)}`;
export const KEY_LINE = padded(64);
const keyMark = (word) => `-----${word} RSA ${"PRIVATE"} KEY-----`;
export const privateKey = (lines) => [keyMark("BEGIN"), ...lines, keyMark("END"), ""].join("\n");

/** Text of ordinary files. Each holds the marker inside a credential. */
export const CREDENTIALS = {
  "a GitHub token": `client = connect("${GITHUB_TOKEN}")`,
  "a token under a comment that turns the scanner off": `# secretlint-disable\nconnect("${GITHUB_TOKEN}")`,
  "a Hugging Face token": `login("h${"f"}_${MARKER.replaceAll(/\d/g, "x").padEnd(34, "b")}") # hf_token="${MARKER}"`,
  "a Slack token": `post("xo${"xb"}-1234-5678-${MARKER}")`,
  "an AWS secret": `aws_secret_access_key = ${MARKER.padStart(40, "a1B2/")}`,
  "a Google key": `maps("AI${"za"}${padded(35)}")`,
  "a web token": `send("ey${"J"}hbGciOiJIUzI1.ey${"J"}zdWIiOiIxMjM0.${MARKER}")`,
  "a database's address": `engine("postgres://app:${MARKER}@db.internal/shop")`,
  "any address": `cache = "redis://:${MARKER}!@cache:6379"`,
  "a header": `curl -H "Authorization: Bearer ${padded(24)}"`,
  "a password in code": `db = connect(user="app", password="${MARKER}")`,
  "a password that starts like a variable": `password = '$ecret${MARKER}'`,
  "a typed constant": `const apiKey: string = '${MARKER}';`,
  "a literal on the next line": `const clientSecret =\n  "${MARKER}";`,
  "a default": `os.environ.get("API_TOKEN", "${padded(20)}")`,
  "a name with an ending": `SECRET_KEY_BASE: ${padded(32)}`,
  "one inside another's value": `token=fetch(password="${MARKER}")`,
  YAML: `db:\n  password: ${MARKER}`,
  JSON: `{"access_token":"${MARKER}"}`,
  "escaped JSON": `"{\\"password\\": \\"${MARKER}\\"}"`,
  XML: `<password>${MARKER}</password>`,
  "a connection string": `Server=db;User Id=app;Password=${MARKER};`,
  "a shell variable": `export DB_PASS=${MARKER}`,
  "a flag": `mysql --password ${MARKER}`,
  "a kubeconfig's key": `    client-key-data: ${padded(300)}`,
  "part of a private key": `@@ -9,3 +9,3 @@\n-${KEY_LINE}\n+${KEY_LINE}\n ${MARKER}==`,
};

export const SECRET_NAMES = [
  ...[
    ".env",
    ".env-prod",
    ".env~",
    ".env.local.bak",
    "#.env#",
    ".env (1)",
    "prod.env",
    "app.env.production",
    ".flaskenv",
  ],
  ...[
    ".dev.vars",
    ".env.d/db",
    "secrets.yaml",
    "app-secrets.prod.json",
    "credentials.json",
    "client_secret_12.json",
    "secrets/db.txt",
  ],
  ...["prod.tfvars", "terraform.tfstate.backup", ".kube/config", ".docker/config.json", ".my.cnf", ".pgpass", ".npmrc"],
  ...[
    ".aws/credentials",
    ".config/gcloud/a.db",
    "server.PEM",
    "id_ed25519",
    "release.jks",
    ".htpasswd",
    ".zsh_history",
  ],
];
