import { stripVTControlCharacters } from "node:util";
import { type ExtensionContext, Uri, workspace } from "vscode";
import { messageOf, PilotlightError } from "../../../service/base/errors";
import { type ToolOutcome, UseTool } from "../../../service/protocol/agent";
import type { Activity, CallResult } from "../../../service/protocol/agent-steps";
import { AGENT_TOOLS, type AgentToolName } from "../../../service/protocol/agent-tools";
import { CallsTools, resultsIn, type Tool, type ToolCall } from "../../../service/protocol/chat";
import type { ServiceLink } from "../../connection/service-link";
import { withTokenOf } from "../../editor/cancellation";
import { survivesSaving } from "../../editor/encoding";
import { inform } from "../../editor/notices";
import { Borrowers } from "../../gpu/borrowers";
import { StoredValue, workspaceAddress } from "../../storage/stored-value";
import { makeChanges, type Proposals } from "../apply/proposals";
import { screenThrough } from "../ask";
import { Approvals } from "./approvals";
import { runCommand, SCREENED, withoutMiddle } from "./command";
import { EditorTools } from "./editor-tools";
import { asIn, comesToHave, harmInSaving, save } from "./saving";

/** What the model gets of a long output. Test runners put the verdict last. */
const RESULT = { first: 1500, last: 4500 };
const LIVE_OUTPUT = { characters: 1000, everyMs: 200 };
const DECLINED: CallResult = { outcome: "declined", result: "The user declined this. Do not try it again." };
const STOPPED: CallResult = { outcome: "skipped", result: "The user stopped this call." };

export interface AgentParts {
  context: ExtensionContext;
  link: ServiceLink;
  proposals: Proposals;
  show: (activity: Activity | undefined) => void;
}

/** Carries out the model's calls. Nothing here changes a file or runs a program until the user has said so. */
export class Agent {
  readonly editorTools: EditorTools;
  activity?: Activity;
  isOn: boolean;
  private readonly wasOn: StoredValue<boolean>;
  private readonly approvals = new Approvals();
  private readonly borrowers: Borrowers;

  constructor(private readonly parts: AgentParts) {
    this.editorTools = new EditorTools(parts.context);
    this.wasOn = new StoredValue(parts.context, "agent-mode", workspaceAddress());
    this.isOn = this.wasOn.read() === true;
    this.borrowers = new Borrowers(parts.link);
  }

  async toggle(): Promise<void> {
    if (!this.isOn) await this.tools();
    this.isOn = !this.isOn;
    await this.wasOn.write(this.isOn);
  }

  /** Throws with the reason if the agent cannot work here. */
  async tools(): Promise<Tool[]> {
    const folders = workspace.workspaceFolders ?? [];
    if (folders.length === 0) throw unavailable("The agent works in a folder, and none is open.", "Open one");
    if (folders.some(({ uri }) => uri.scheme !== "file"))
      throw unavailable(
        "The agent works only on the machine that Pilotlight runs on.",
        'Run Pilotlight on the remote with "remote.extensionKind"',
      );
    if (!(await (await this.parts.link.connect()).sendRequest(CallsTools)))
      throw unavailable("This chat model cannot call tools.", "Choose one that can, such as qwen3.5-4b");
    return [...AGENT_TOOLS.filter(({ name }) => name !== "run" || workspace.isTrusted), ...this.editorTools.chosen()];
  }

  async carryOut(call: ToolCall, signal: AbortSignal): Promise<CallResult> {
    this.show({ callId: call.id, state: "working" });
    try {
      const own = AGENT_TOOLS.find(({ name }) => name === call.name);
      if (!own) return await this.useEditorTool(call, signal);
      const outcome = await this.askService(own.name, call, signal);
      if (signal.aborted) return STOPPED;
      if (outcome.type === "result") return { outcome: outcome.failed ? "failed" : "done", result: outcome.text };
      return await (outcome.type === "change" ? this.change(call, outcome, signal) : this.run(call, outcome, signal));
    } catch (error) {
      if (signal.aborted) return STOPPED;
      return { outcome: "failed", result: await this.screened(call, `That failed: ${messageOf(error)}`) };
    } finally {
      this.show(undefined);
    }
  }

  /** The user's answer in the panel. */
  async decide(callId: string, isAllowed: boolean): Promise<void> {
    const { proposals } = this.parts;
    if (this.activity?.callId !== callId || this.activity.state !== "reviewing")
      this.approvals.answer(callId, isAllowed);
    else if (!proposals.isAgents) void inform("Accept or reject the proposal that is open. The agent's comes next.");
    else await (isAllowed ? proposals.accept() : proposals.close());
  }

  dispose(): void {
    this.borrowers.dispose();
  }

  private askService(name: AgentToolName, { input }: ToolCall, signal: AbortSignal): Promise<ToolOutcome> {
    const unsaved = workspace.textDocuments.flatMap(({ uri, isDirty }) => (isDirty ? uri.toString() : []));
    return withTokenOf(signal, async (token) =>
      (await this.parts.link.connect()).sendRequest(UseTool, { name, input, unsaved }, token),
    );
  }

  private async change(
    call: ToolCall,
    { uri: address, before, after }: ToolOutcome & { type: "change" },
    signal: AbortSignal,
  ): Promise<CallResult> {
    const uri = Uri.parse(address);
    const document = before === undefined ? undefined : await workspace.openTextDocument(uri);
    const harm = document && (await harmInSaving(document));
    if (harm) return { outcome: "failed", result: `Saving this file would damage it, because ${harm}. Tell the user.` };
    if (!(await survivesSaving(after, uri, document?.encoding)))
      return {
        outcome: "failed",
        result: "The file's encoding lacks some of those characters. Write it without them.",
      };
    if (document && !(await comesToHave(document, before ?? "")))
      return { outcome: "failed", result: "The file is not as you read it. Read it again." };

    this.show({ callId: call.id, state: "reviewing" });
    const change = { uri, before: document?.getText(), after: asIn(document, after) };
    if (!(await this.parts.proposals.review(change, signal))) return signal.aborted ? STOPPED : DECLINED;
    // Commands read the disk.
    if (!document || (await save(document))) return { outcome: "done", result: "Done." };
    if (document.isDirty) return { outcome: "done", result: "The change is made, but the file could not be saved." };
    await makeChanges([{ uri, before: document.getText(), after: change.before ?? "" }]);
    return { outcome: "failed", result: "The file is read-only, so it is as it was." };
  }

  private async run(
    call: ToolCall,
    { command, folder }: ToolOutcome & { type: "command" },
    signal: AbortSignal,
  ): Promise<CallResult> {
    const { fsPath } = Uri.parse(folder);
    if (!(await this.isAllowed({ callId: call.id, state: "asking", request: command, folder: fsPath }, signal)))
      return signal.aborted ? STOPPED : DECLINED;

    let shownAtMs = 0;
    const showOutput = (soFar: string): void => {
      if (performance.now() - shownAtMs < LIVE_OUTPUT.everyMs) return;
      if (soFar !== "") shownAtMs = performance.now();
      this.show({
        callId: call.id,
        state: "running",
        output: stripVTControlCharacters(soFar.slice(-LIVE_OUTPUT.characters)),
      });
    };
    showOutput("");
    try {
      await this.borrowers.start(call, command);
      if (signal.aborted) return STOPPED;
      const { output, exitCode } = await runCommand(command, fsPath, signal, showOutput);
      const verdict = (signal.aborted as boolean)
        ? "The user stopped it."
        : `Exit code: ${String(exitCode ?? "none, it was killed")}`;
      const outcome = (signal.aborted as boolean) ? "skipped" : exitCode === 0 ? "done" : "failed";
      // The policy looks for the files that it names from where it ran.
      const asRun = { ...call, input: { command: `cd "${fsPath}" && ${command}` } };
      return { outcome, result: `${(await this.screened(asRun, output)).trimEnd()}\n${verdict}`.trimStart() };
    } finally {
      this.borrowers.end(call);
    }
  }

  private async useEditorTool(call: ToolCall, signal: AbortSignal): Promise<CallResult> {
    if (!this.editorTools.chosen().some(({ name }) => name === call.name))
      return { outcome: "failed", result: "That tool is not available." };
    if (
      !(await this.isAllowed(
        { callId: call.id, state: "asking", request: JSON.stringify(call.input, null, 2) },
        signal,
      ))
    )
      return signal.aborted ? STOPPED : DECLINED;
    this.show({ callId: call.id, state: "running", output: "" });
    const text = await this.editorTools.invoke(call, signal);
    return text === undefined ? STOPPED : { outcome: "done", result: await this.screened(call, text) };
  }

  /** The only way to a program. */
  private async isAllowed(question: Activity, signal: AbortSignal): Promise<boolean> {
    if (!workspace.isTrusted) throw new Error("nothing may run in an untrusted workspace");
    const answer = this.approvals.ask(question.callId, signal);
    this.show(question);
    return (await answer) && !signal.aborted;
  }

  /** It is screened before it is shortened, which might cut off what shows a secret to be one. */
  private async screened(call: ToolCall, text: string): Promise<string> {
    const { id, name, input } = call;
    const result = { type: "toolResult", callId: id, text: withoutMiddle(text, SCREENED) } as const;
    const { message } = await screenThrough(this.parts.link)({
      role: "user",
      text: "",
      parts: [{ type: "toolCall", id, name, input }, result],
    });
    return withoutMiddle(resultsIn(message)[0]?.text ?? "", RESULT);
  }

  private show(activity: Activity | undefined): void {
    this.activity = activity;
    this.parts.show(activity);
  }
}

function unavailable(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem, remedy: `${remedy}, or chat without agent mode.` });
}
