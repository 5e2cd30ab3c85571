// What a click on the status bar offers. Like the bar, it is a pure function of what the window knows.
import { serverUrlsOf, type Status } from "../../service/protocol/messages";
import { type Role, ROLES } from "../../service/protocol/roles";
import { describeRole, serverInUse, sleepTitleOf } from "./model-state";
import { type Situation, viewOf } from "./status-view";

export interface MenuItem {
  label: string;
  description?: string;
  command: string;
  argument?: string;
}

export interface MenuSection {
  title: string;
  items: MenuItem[];
}

const MODEL_CHOOSERS: Record<Role, MenuItem> = {
  completion: { label: "$(sparkle) Choose the Completion Model", command: "pilotlight.chooseCompletionModel" },
  chat: { label: "$(comment) Choose the Chat Model", command: "pilotlight.chooseChatModel" },
  nextEdit: { label: "$(arrow-right) Choose the Next-Edit Model", command: "pilotlight.chooseNextEditModel" },
};

const OPEN_CHAT: MenuItem = { label: "$(comment-discussion) Open Chat", command: "pilotlight.openChat" };

const HELP: MenuItem[] = [
  { label: "$(gear) Settings", command: "workbench.action.openSettings", argument: "@ext:pilotlight.pilotlight" },
  { label: "$(output) Show Service Log", command: "pilotlight.showLog" },
];

/** `languageId` is the active document's, if there is one. A section may be empty. */
export function menuOf(situation: Situation, languageId: string | undefined): MenuSection[] {
  return [
    { title: "", items: [...remedies(situation), OPEN_CHAT] },
    { title: "Models", items: modelItems(situation) },
    { title: "Memory", items: memoryItems(situation) },
    { title: "Suggestions", items: suggestionItems(situation, languageId) },
    { title: "", items: HELP },
  ];
}

/** The ways out of whatever is holding suggestions back. */
function remedies(situation: Situation): MenuItem[] {
  const { status, differences = [] } = situation;
  const items: MenuItem[] = [];
  if (viewOf(situation).canTryAgain) items.push({ label: "$(refresh) Try Again", command: "pilotlight.tryAgain" });
  if (differences.some(({ kind }) => kind === "conflict")) {
    items.push({ label: "$(warning) Settle the Settings That Disagree", command: "pilotlight.settleSettings" });
  }
  const effects = describeResume(situation);
  if (effects) items.push({ label: "$(debug-continue) Resume", description: effects, command: "pilotlight.resume" });
  if (lacksModel(status)) {
    items.push({ label: "$(rocket) Set Up", description: "get a model for this machine", command: "pilotlight.setUp" });
  }
  return items;
}

/** What "Resume" would do. Empty if it would do nothing. */
function describeResume({ status, isSnoozed }: Situation): string {
  const effects: string[] = [];
  if (status?.leases.length) effects.push("take the GPU back");
  else if (status?.cardProblem) effects.push("try the GPU again");
  if (isSnoozed) effects.push("end the snooze");
  return effects.join(" · ");
}

function modelItems({ status, lastStatus = status }: Situation): MenuItem[] {
  const items: MenuItem[] = ROLES.map((role) => ({
    ...MODEL_CHOOSERS[role],
    description: lastStatus && describeRole(lastStatus.roles[role], status !== undefined),
  }));
  items.push({ label: "$(cloud-download) Download a Model", command: "pilotlight.downloadModel" });
  if (lastStatus && serverUrlsOf(lastStatus).length > 0) {
    items.push({ label: "$(key) Set Team Server Key", command: "pilotlight.setServerKey" });
  }
  return items;
}

function memoryItems({ status, lastStatus = status }: Situation): MenuItem[] {
  const items: MenuItem[] = [];
  const sleepTitle = status && sleepTitleOf(status);
  if (sleepTitle) {
    items.push({ label: `$(debug-pause) ${sleepTitle}`, description: "until you type", command: "pilotlight.sleep" });
  }
  if (canWake(status, lastStatus)) {
    items.push({ label: "$(flame) Wake", description: "typing also wakes it", command: "pilotlight.wake" });
  }
  if (!lastStatus || canLend(lastStatus)) {
    items.push({ label: "$(export) Lend GPU Until Resumed", command: "pilotlight.lend" });
  }
  return items;
}

function canWake(status: Status | undefined, lastStatus: Status | undefined): boolean {
  const completion = lastStatus?.roles.completion;
  if (completion && (!completion.model || serverInUse(completion))) return false;
  return !status || (status.roles.completion.state === "asleep" && status.leases.length === 0);
}

function canLend({ roles, leases, cardProblem }: Status): boolean {
  if (leases.some(({ kind }) => kind === "user")) return false;
  const local = ROLES.map((role) => roles[role]).filter(({ model }) => model);
  // A model that runs on the CPU while nothing keeps it off a GPU has no GPU to lend.
  const backends = local.flatMap(({ backend }) => backend ?? []);
  const isOnCpu = backends.length > 0 && backends.every((backend) => backend === "cpu");
  const hasNoGpu = isOnCpu && leases.length === 0 && !cardProblem;
  return local.length > 0 && !hasNoGpu;
}

function suggestionItems({ isSnoozed }: Situation, languageId: string | undefined): MenuItem[] {
  const items: MenuItem[] = [];
  if (!isSnoozed) items.push({ label: "$(bell-slash) Snooze Suggestions", command: "pilotlight.snooze" });
  if (languageId !== undefined) {
    items.push(
      {
        label: "$(code) Turn Suggestions On or Off for This Language",
        description: languageId,
        command: "pilotlight.toggleLanguage",
      },
      { label: "$(question) Why No Suggestion Here?", command: "pilotlight.whyNoSuggestion" },
    );
  }
  return items;
}

function lacksModel(status: Status | undefined): boolean {
  return status?.roles.completion.state === "no-model" && !status.roles.completion.server;
}
