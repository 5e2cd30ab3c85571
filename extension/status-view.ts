// What the status bar says. It is one function of all that the window knows.
import type { Declined } from "../service/protocol/completion";
import { isTemporary, type Problem } from "../service/base/errors";
import { formatBytes, totalOf } from "../service/base/bytes";
import { describeHolders, describeOutage, describeServerFault, hostOf } from "../service/client/wording";
import { ROLES, serverUrlsOf, type Status } from "../service/protocol/messages";
import { inEditorTerms } from "./editor-terms";
import type { Difference } from "./settings-sync";

export type Standing = Declined | { code: "read-only"; reason: string };

export interface Situation {
  /** Undefined while this window has no service. */
  status?: Status;
  /** The last that was heard. The next key starts a service that sends to the same places. */
  lastStatus?: Status;
  /** Why this window's last request failed. */
  problem?: Problem;
  /** A setting that fails every request here. It stands until it is corrected. */
  settingsProblem?: Problem;
  /** Why the editor's settings cannot reach settings.json. */
  syncProblem?: Problem;
  differences?: Difference[];
  /** What rules out suggestions in the active document. */
  standing?: Standing;
  isSnoozed?: boolean;
  working: boolean;
}

export interface StatusView {
  text: string;
  tooltip: string;
  severity?: "warning" | "error";
  canTryAgain: boolean;
}

/** One thing that is so. */
interface Fact {
  icon: string;
  label: string;
  details: string;
  severity?: StatusView["severity"];
  canTryAgain?: boolean;
}

const STANDINGS: Partial<Record<Standing["code"], Pick<Fact, "icon" | "label">>> = {
  "secret-file": { icon: "lock", label: "secret file" },
  "ignored-file": { icon: "lock", label: "ignored file" },
  "read-only": { icon: "circle-outline", label: "read-only" },
  quiet: { icon: "circle-outline", label: "manual" },
};

/** The label has the lease, the worst obstacle to a suggestion, and a failing chat server. The tooltip has everything. */
export function viewOf(situation: Situation): StatusView {
  const { status, lastStatus = status, differences = [] } = situation;
  const obstacles = [...settingsFaults(situation), ...faults(situation), ...switches(situation), ...outage(status)];
  const activity = activityOf(situation);
  const lease = leaseOf(status);
  const chat = chatServerFault(status);

  const leading = [...lease, ...obstacles.slice(0, 1)];
  const shown = [...(leading.length > 0 ? leading : [activity]), ...chat];
  const all = [...lease, ...obstacles, ...(status || obstacles.length === 0 ? [activity] : []), ...chat];
  const hosts = [...new Set((lastStatus ? serverUrlsOf(lastStatus) : []).map(hostOf))];
  const sign = hosts.length > 0 ? ` $(cloud-upload) ${hosts.join(", ")}` : "";
  const lines = [
    ...all.map(({ details }) => details),
    ...differences.map(({ text }) => text),
    ...destinations(lastStatus),
  ];
  return {
    text: `$(${shown[0]?.icon ?? activity.icon}) Pilotlight: ${shown.map(({ label }) => label).join(" · ")}${sign}`,
    tooltip: inEditorTerms([...new Set(lines)].filter(Boolean).join("\n")),
    severity: (["error", "warning"] as const).find((level) => shown.some(({ severity }) => severity === level)),
    canTryAgain: all.some(({ canTryAgain }) => canTryAgain),
  };
}

function leaseOf(status?: Status): Fact[] {
  if (!status?.leases.length) return [];
  const { leases } = status;
  const label = `lent ${describeHolders(leases.slice(0, 1))}`;
  return [{ icon: "export", label, details: `The GPU is lent ${describeHolders(leases)}.` }];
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

function faults({ status, problem }: Situation): Fact[] {
  const { server } = status ?? {};
  // While a team server is up, the local model's state is beside the point.
  const local = (server && !server.problem) || status?.state === "loading" ? undefined : status?.problem;
  const refusal = server?.failure && {
    ...factOf(server.failure),
    label: `server ${String(describeServerFault(server))}`,
  };
  // The status tells of a server better, and knows when it is back.
  const own = problem && !(server && problem.code.startsWith("server-")) && status?.state !== "loading" && problem;
  return [refusal, local && factOf(local), own && factOf(own)].filter(
    (fact) => typeof fact === "object" && fact !== null,
  );
}

function switches({ isSnoozed, standing }: Situation): Fact[] {
  if (isSnoozed)
    return [{ icon: "bell-slash", label: "snoozed", details: 'Suggestions are snoozed. "Resume" ends that.' }];
  if (!standing) return [];
  return [{ icon: "circle-slash", label: "off", ...STANDINGS[standing.code], details: standing.reason }];
}

function outage(status?: Status): Fact[] {
  const details = status && describeOutage(status);
  if (!details) return [];
  const label = status.model ? "server down, using local model" : "server down";
  return [{ icon: "debug-disconnect", label, details, severity: "warning", canTryAgain: true }];
}

function chatServerFault(status?: Status): Fact[] {
  const server = status?.roles.chat.server;
  const problem = server?.problem ?? server?.failure;
  if (!server || !problem) return [];
  return [{ ...factOf(problem), label: `chat server ${String(describeServerFault(server))}`, severity: "warning" }];
}

function activityOf({ status, working }: Situation): Fact {
  if (!status) return { icon: "circle-outline", label: "asleep", details: "The service starts when you type." };
  const { server, state, tier, cardProblem } = status;
  const busy = { icon: "loading~spin", label: "working" };
  if (server && !server.problem) {
    const details = server.failure ? "" : `${server.model ?? "The model"} on the team server.`;
    if (working) return { ...busy, details };
    if (server.isAnswering) return { icon: "flame", label: "ready", details };
    const untried = server.failure ? "" : "The team server is first asked when you type.";
    return { icon: "circle-outline", label: "server not tried yet", details: untried };
  }

  const details = describeLocal(status);
  if (state === "loading") return { ...busy, label: "loading", details };
  if (state !== "ready") return { icon: "circle-outline", label: `asleep (${tier})`, details };
  const ready = { icon: "flame", label: cardProblem ? "ready (CPU)" : "ready" };
  return { ...(working ? busy : ready), details, canTryAgain: cardProblem !== null };
}

function describeLocal({ model, device, roles, tier, deviceBytes, hostBytes, cardProblem, warnings }: Status): string {
  if (!model) return warnings.join("\n");
  const doing = { loading: "is loading", ready: `on ${String(device)}` }[roles.completion.state as string];
  return [
    `${model.name} ${doing ?? "is asleep"}.`,
    `Tier: ${tier}. Holding ${formatBytes(totalOf(deviceBytes))} on the GPU and ${formatBytes(totalOf(hostBytes))} on the host.`,
    ...(cardProblem ? [cardProblem.problem] : []),
    ...warnings,
  ].join("\n");
}

function destinations(status?: Status): string[] {
  const sent = { completion: "Code is sent as you type", chat: "Chat and its attachments are sent" };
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
