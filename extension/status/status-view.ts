// What the status bar says, as a pure function of what the window knows.
import { isTemporary, type Problem } from "../../service/base/errors";
import {
  describeHolders,
  describeOutage,
  describeServerFault,
  hostOf,
  ownProblemOf,
} from "../../service/client/wording";
import type { Declined } from "../../service/protocol/completion";
import { type RoleStatus, serverUrlsOf, type Status } from "../../service/protocol/messages";
import { nameOf, OTHER_ROLES, type Role, ROLE_TITLES, ROLES, usesOf } from "../../service/protocol/roles";
import { inEditorTerms } from "../editor/editor-terms";
import type { Difference } from "../settings/settings-sync";
import { capitalised, describeMemory, localStateOf, modelNameOf } from "./model-state";

export type Restriction = Declined | { code: "read-only"; reason: string };

export interface Situation {
  /** Undefined while this window has no service. */
  status?: Status;
  /** Kept after the service ends: the next one will have the same models and team servers. */
  lastStatus?: Status;
  /** Why this window's last request failed. */
  problem?: Problem;
  /** A setting that fails every request here. It stands until it is corrected. */
  settingsProblem?: Problem;
  /** Why the editor's settings cannot reach settings.json. */
  syncProblem?: Problem;
  differences?: Difference[];
  /** What rules out suggestions in the active document. */
  restriction?: Restriction;
  isSnoozed?: boolean;
  working: boolean;
}

export interface StatusView {
  text: string;
  /** The text without its icons. */
  summary: string;
  tooltip: string;
  severity?: "warning" | "error";
  canTryAgain: boolean;
}

/** One thing to report: a label for the bar, and sentences for the tooltip. */
interface Fact {
  icon: string;
  label: string;
  details: string;
  severity?: StatusView["severity"];
  canTryAgain?: boolean;
}

const SPINNER = "loading~spin";
const NO_SERVICE: Fact = { icon: "circle-outline", label: "asleep", details: "Pilotlight wakes when you type." };

const RESTRICTION_LABELS: Partial<Record<Restriction["code"], Pick<Fact, "icon" | "label">>> = {
  "secret-file": { icon: "lock", label: "secret file" },
  "ignored-file": { icon: "lock", label: "ignored file" },
  "read-only": { icon: "circle-outline", label: "read-only" },
  quiet: { icon: "circle-outline", label: "manual" },
};

/** The bar shows the lease and the worst obstacle, or else where the model is. The tooltip has everything. */
export function viewOf(situation: Situation): StatusView {
  const { status, lastStatus = status, differences = [] } = situation;
  const obstacles = [...settingsFaults(situation), ...faults(situation), ...switches(situation), ...outage(status)];
  const activity = activityOf(situation);
  const lease = leaseOf(status);
  const chatFault = otherServerFaults(status);

  const [headline = activity, ...others] = [...lease, ...obstacles.slice(0, 1)];
  const inBar = [headline, ...others, ...chatFault];
  // With no service, "wakes when you type" would contradict an obstacle.
  const isActivityTrue = status !== undefined || obstacles.length === 0;
  const inTooltip = [...lease, ...obstacles, ...(isActivityTrue ? [activity] : []), ...chatFault];

  const summary = `Pilotlight: ${inBar.map(({ label }) => label).join(" · ")}`;
  const lines = [
    ...inTooltip.map(({ details }) => details),
    ...otherModelFaults(status),
    ...differences.map(({ text }) => text),
    ...destinations(lastStatus),
  ].flatMap((text) => text.split("\n"));
  return {
    text: `$(${headline.icon}) ${summary}${serverSign(lastStatus)}`,
    summary,
    tooltip: inEditorTerms([...new Set(lines)].filter(Boolean).join("\n")),
    severity: (["error", "warning"] as const).find((level) => inBar.some(({ severity }) => severity === level)),
    canTryAgain: inTooltip.some(({ canTryAgain }) => canTryAgain),
  };
}

/** Whatever else the bar says, it shows where code is sent. */
function serverSign(status?: Status): string {
  const hosts = new Set(status ? serverUrlsOf(status).map(hostOf) : []);
  return hosts.size > 0 ? ` $(cloud-upload) ${[...hosts].join(", ")}` : "";
}

function leaseOf(status?: Status): Fact[] {
  if (!status?.leases.length) return [];
  const { leases } = status;
  const label = `lent ${describeHolders(leases.slice(0, 1))}`;
  const isWaiting = status.model && !status.server && status.roles.completion.state === "asleep";
  const meanwhile = isWaiting
    ? '\nUntil it is back, suggestions come from the CPU or pause, as "idle.whileLent" says.'
    : "";
  return [{ icon: "export", label, details: `The GPU is lent ${describeHolders(leases)}.${meanwhile}` }];
}

function settingsFaults({ settingsProblem, syncProblem, differences = [] }: Situation): Fact[] {
  const problems = [settingsProblem, syncProblem].filter((problem) => problem !== undefined);
  const facts = problems.map(factOf);
  for (const { kind, text: details } of differences) {
    if (kind === "invalid") facts.push({ icon: "error", label: "error", details, severity: "error" });
    if (kind === "conflict") facts.push({ icon: "warning", label: "settings disagree", details, severity: "warning" });
  }
  return facts;
}

function faults({ status, problem: requestProblem }: Situation): Fact[] {
  const server = status?.server;
  const facts: Fact[] = [];
  if (server?.failure)
    facts.push({ ...factOf(server.failure), label: `server ${String(describeServerFault(server))}` });
  // A load that is under way may cure whatever failed before.
  if (status?.state === "loading") return facts;

  // While a team server is up, the local model's state is beside the point.
  const isServerUp = server && !server.problem;
  if (status?.problem && !isServerUp) facts.push(factOf(status.problem));
  // A server's fault is taken from the status, which also knows when it has passed.
  const isInStatus = server && requestProblem?.code.startsWith("server-");
  if (requestProblem && !isInStatus) facts.push(factOf(requestProblem));
  return facts;
}

function switches({ isSnoozed, restriction }: Situation): Fact[] {
  if (isSnoozed)
    return [{ icon: "bell-slash", label: "snoozed", details: 'Suggestions are snoozed. "Resume" ends that.' }];
  if (!restriction) return [];
  return [{ icon: "circle-slash", label: "off", ...RESTRICTION_LABELS[restriction.code], details: restriction.reason }];
}

function outage(status?: Status): Fact[] {
  const details = status && describeOutage(status);
  if (!details) return [];
  const label = status.model ? "server down, using local model" : "server down";
  return [{ icon: "debug-disconnect", label, details, severity: "warning", canTryAgain: true }];
}

function otherServerFaults(status?: Status): Fact[] {
  return OTHER_ROLES.flatMap((role): Fact[] => {
    const server = status?.roles[role].server;
    const problem = server?.problem ?? server?.failure;
    if (!server || !problem) return [];
    const label = `${nameOf(role)} server ${String(describeServerFault(server))}`;
    return [{ ...factOf(problem), label, severity: "warning" }];
  });
}

/** These stop no suggestion, so only the tooltip has them. */
function otherModelFaults(status?: Status): string[] {
  return OTHER_ROLES.flatMap((role) => {
    const problem = status && ownProblemOf(role, status.roles);
    return problem ? `${ROLE_TITLES[role]}: ${problem.problem} ${problem.remedy}` : [];
  });
}

/** Where suggestions come from. A slow request only spins the icon, so that the words hold still while the user types. */
function activityOf({ status, working }: Situation): Fact {
  const fact = status ? whereaboutsOf(status) : NO_SERVICE;
  return working ? { ...fact, icon: SPINNER, details: `${fact.details}\nWorking on a suggestion…` } : fact;
}

function whereaboutsOf(status: Status): Fact {
  const { server, state, cardProblem, warnings } = status;
  const models = describeLocalModels(status);
  if (server && !server.problem) {
    const details = (first: string): string => [server.failure ? "" : first, ...models].join("\n");
    if (server.isAnswering) {
      const name = server.model ? modelNameOf(status.roles.completion) : "the model";
      return {
        icon: "flame",
        label: "on the team server",
        details: details(`Completion: ${String(name)} is on the team server.`),
      };
    }
    return {
      icon: "circle-outline",
      label: "server not tried yet",
      details: details("The team server is first asked when you type."),
    };
  }

  const details = [...models, models.length > 0 && cardProblem ? cardProblem.problem : "", ...warnings].join("\n");
  if (state === "loading") return { icon: SPINNER, label: "loading", details };
  // While the completion model sleeps, an awake chat model still holds the GPU.
  const awake = ROLES.map((role) => status.roles[role]).find((role) => role.state === "ready");
  if (state !== "ready" || !awake) return { icon: "circle-outline", label: "asleep", details };
  return { icon: "flame", label: localStateOf(awake), details, canTryAgain: cardProblem !== null };
}

/** A line for each model on this machine that has a role to play, and one for their memory. */
function describeLocalModels(status: Status): string[] {
  const rolesBySentence = new Map<string, Role[]>();
  for (const role of ROLES) {
    const sentence = describeLocalModel(status.roles[role]);
    if (sentence) rolesBySentence.set(sentence, [...(rolesBySentence.get(sentence) ?? []), role]);
  }
  const lines = [...rolesBySentence].map(([sentence, roles]) => `${capitalised(usesOf(roles))}: ${sentence}`);
  return lines.length > 0 ? [...lines, describeMemory(status)] : [];
}

function describeLocalModel(role: RoleStatus): string | undefined {
  const { model, server, state, device, backend } = role;
  const isSpare = server && !server.problem && state !== "ready";
  if (!model || isSpare) return undefined;
  const gpuName = state === "ready" && backend !== "cpu" && device ? ` (${device})` : "";
  return `${model.name} is ${localStateOf(role)}${gpuName}.`;
}

function destinations(status?: Status): string[] {
  const sent: Record<Role, string> = {
    completion: "Code is sent as you type",
    chat: "Chat and its attachments are sent",
    nextEdit: "Code and recent edits are sent in pauses",
  };
  return ROLES.flatMap((role) => {
    const server = status?.roles[role].server;
    return server ? `${sent[role]} to ${server.url}.` : [];
  });
}

function factOf(problem: Problem): Fact {
  const details = `${problem.problem}\n${problem.remedy}`;
  if (problem.code === "no-model") return { icon: "cloud-download", label: "no model", details, severity: "warning" };
  return { icon: "error", label: "error", details, severity: "error", canTryAgain: isTemporary(problem) };
}
