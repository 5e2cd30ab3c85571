// Files that are secret as a whole: by their names, or because they hold a private key.
import { posix } from "node:path";
import picomatch from "picomatch";
import { findPattern, pathsOf } from "./path-patterns";

/** `secrets.yaml` holds secrets, and `secrets.py` is code that handles them. */
const DATA = "{json,jsonc,yaml,yml,toml,ini,cfg,conf,config,properties,xml,plist,txt,csv,enc,nix}";
const SECRET_WORD = "{secret,secrets,credential,credentials,creds,passwords,apikey,apikeys,api[_-]key{,s}}";
const STAGE = "{local,dev,development,test,stage,staging,prod,production,list}";

/** Each matches at any depth. One that ends with a slash is a folder, with all that is in it. */
const SECRET_FILES = [
  // Environments
  ...[".env", ".env.*", ".env[-_]*", "*.env", `*.env.${STAGE}`, `env.${STAGE}`, ".env{,.*}/", ".envs/", ".envrc{,.*}"],
  ...[".flaskenv", ".Renviron", ".dev.vars{,.*}", "local.settings.json"],
  // Named for what they hold
  ...[
    `{,*[._-]}${SECRET_WORD}{,.*,[_-][0-9]*,[_-]${STAGE}}.${DATA}`,
    `.${SECRET_WORD}`,
    "{,*[._-]}password.txt",
    ".secrets/",
    "{.,}token{,.json,.txt,.pickle}",
  ],
  ...[`{secrets,credentials}/**/*.${DATA}`, "run/secrets/", "service[_-]account*.json", "*-adminsdk-*.json"],
  // Keys, and stores of them
  ...["*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.p8", "*.jks", "*.keystore", "*.keytab", "*.kdbx", "*.ovpn"],
  ...["id_{rsa,dsa,ecdsa,ed25519}*", "{key,keystore,signing}.properties", ".ssh/", ".gnupg/", ".password-store/"],
  // Clouds and clusters
  ...["*.tfvars{,.json}", "*.tfstate", ".terraformrc", "terraform.rc", ".terraform.d/", ".vault{-token,[_-]pass*}"],
  ...[".kube/", "kubeconfig", "*.kubeconfig", `kubeconfig*.${DATA}`, ".docker/config.json", ".dockercfg"],
  ...[".aws/", ".azure/", ".oci/", ".config/{gcloud,doctl,rclone,sops}/", "rclone.conf", ".s3cfg", ".boto"],
  ...[".databrickscfg", "kaggle.json", "*.publishsettings", "huggingface/stored_tokens"],
  // Databases, servers and registries
  ...[".pgpass", "pgpass.conf", ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".htpasswd", "etc/{,g}shadow"],
  ...[
    ".netrc",
    "_netrc",
    ".authinfo",
    ".msmtprc",
    ".git-credentials",
    ".git/config",
    "gh/hosts.yml",
    "{.codex,composer,.composer,containers}/auth.json",
  ],
  ...[".npmrc", ".pypirc", ".{gem,cargo,bundle}/credentials", ".m2/settings*.xml", ".gradle/gradle.properties"],
  // What was typed at a prompt
  ...[".*_history", "ConsoleHost_history.txt"],
];

/** What editors, merges and people add to the name of a copy. */
const COPY_ENDING = /(?:[~#]|\.(?:bak|backup|old|orig|save|tmp|sw[op]|\d+)|(?: -)? copy(?: \d+)?| \(\d+\))$/i;
/** Alone in quotes, it is code that looks for one. */
const PRIVATE_KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?!(?: BLOCK)?-{0,5}["'`]\s{0,4}[);])/g;
export const KEY_HEADER_LENGTH_MAX = 80;

let compiled: { anyName: RegExp; anyPath: RegExp; each: RegExp[] } | undefined;

export function countPrivateKeys(text: string): number {
  return text.match(PRIVATE_KEY_HEADER)?.length ?? 0;
}

/** The pattern that makes a file secret, as it was opened or with links followed. */
export function findSecretPattern(uri: string, userPatterns: readonly string[]): string | undefined {
  const paths = pathsOf(uri);
  return (
    paths.map((path) => builtInPatternOf(path)).find(Boolean) ??
    findPattern([...paths, ...paths.map(originalOf)], userPatterns)
  );
}

/** The same by the path alone, which is quick enough for every file of a project. */
export function hasSecretName(path: string, userPatterns: readonly string[]): boolean {
  return (builtInPatternOf(path) ?? findPattern([path, originalOf(path)], userPatterns)) !== undefined;
}

function builtInPatternOf(path: string): string | undefined {
  const { anyName, anyPath, each } = (compiled ??= compile());
  const secret = [path, originalOf(path)].find((one) => anyName.test(posix.basename(one)) || anyPath.test(one));
  return secret && SECRET_FILES.find((_, index) => each[index]?.test(secret));
}

/** Nearly every file matches none, and two expressions tell that far sooner than a hundred. */
function compile(): NonNullable<typeof compiled> {
  const expressionOf = (glob: string): RegExp => picomatch.makeRe(glob, { dot: true, flags: "is" });
  const anywhere = (pattern: string): string => `**/${pattern.replace(/\/$/, "/**")}`;
  const anyOf = (globs: string[]): RegExp => new RegExp(globs.map((glob) => expressionOf(glob).source).join("|"), "is");
  return {
    anyName: anyOf(SECRET_FILES.filter((pattern) => !pattern.includes("/"))),
    anyPath: anyOf(SECRET_FILES.filter((pattern) => pattern.includes("/")).map(anywhere)),
    each: SECRET_FILES.map(anywhere).map(expressionOf),
  };
}

/** The file that this one is a copy of, going by its name. */
function originalOf(path: string): string {
  let original = path.replace(/\/#(?=[^/]*#$)/, "/");
  while (COPY_ENDING.test(original)) original = original.replace(COPY_ENDING, "");
  return original;
}
