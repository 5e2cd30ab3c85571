import { Disposable, type ExtensionContext, window, workspace } from "vscode";
import type { Attachment } from "../../service/protocol/chat";
import type { Status } from "../../service/protocol/messages";
import type { Chip } from "../../service/protocol/panel";
import { IndexProject } from "../../service/protocol/search";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import type { Previews } from "../editor/previews";
import { type AttachedContext, Attachments, mergeContexts } from "./attachments";
import { Mentions } from "./mentions";
import { contextTokensOf } from "./panel-status";
import { readRules, ruleChipsOf } from "./project-rules";
import { type Consent, SearchConsent } from "./search/consent";
import { isSearchOn, QuestionSearch } from "./search/question-search";

export interface ContextParts {
  context: ExtensionContext;
  link: ServiceLink;
  previews: Previews;
  status: () => Status | undefined;
  onChange: () => void;
}

/** All that the chips stand for: the project's rules, the attachments, and what the search finds. */
export class QuestionContext implements Disposable {
  readonly attachments: Attachments;
  readonly mentions: Mentions;
  readonly search: QuestionSearch;
  readonly consent: SearchConsent;

  private readonly listeners: Disposable;
  private isIndexRequested = false;

  constructor(private readonly parts: ContextParts) {
    const { context, link, status, onChange } = parts;
    this.attachments = new Attachments(link, onChange);
    this.mentions = new Mentions(link, this.attachments.files);
    this.consent = new SearchConsent(context);
    this.search = new QuestionSearch({
      link,
      isAllowed: () => this.searchConsent() === "given",
      folders: () => this.attachments.folders(),
      contextTokens: () => contextTokensOf(status()),
      onChange,
    });
    this.listeners = Disposable.from(
      // The rules may have changed with each of these.
      workspace.onDidGrantWorkspaceTrust(onChange),
      workspace.onDidSaveTextDocument(onChange),
      window.onDidChangeWindowState(({ focused }) => focused && onChange()),
      link.onDidLoseService(() => (this.isIndexRequested = false)),
    );
  }

  /** Undefined while there is no search to consent to, or it is not known where chat goes. */
  searchConsent(): Consent | undefined {
    const status = this.parts.status();
    return status && isSearchOn() ? this.consent.in(status) : undefined;
  }

  /** So that the index is ready by the time a question has been typed. */
  prepareSearch(): void {
    if (this.isIndexRequested || !isSearchOn() || !this.parts.link.isConnected) return;
    this.isIndexRequested = true;
    this.parts.link.ifConnected((client) => client.sendNotification(IndexProject, {}));
  }

  async chips(): Promise<Chip[]> {
    // If the rules cannot be read, the question says why.
    const rules = readRules(this.parts.link).then(ruleChipsOf, () => []);
    const { chips, attachments } = await this.attachments.shown();
    return [...(await rules), ...chips, ...this.search.chips(attachments)];
  }

  /** What goes with this question. The next one starts afresh. */
  async take(question: string): Promise<AttachedContext> {
    const folders = this.attachments.folders();
    const attached = this.attachments.take();
    return mergeContexts(await Promise.all([attached, this.search.take(question, folders, attached)]));
  }

  mention(id: string): void {
    const source = this.mentions.sourceFor(id);
    if (source) this.attachments.add(source);
    this.search.refresh();
  }

  remove(id: string): void {
    if (this.search.find(id)) return this.search.remove(id);
    this.attachments.remove(id);
    this.search.refresh();
  }

  async preview(id: string): Promise<void> {
    const { link, previews } = this.parts;
    const show = ({ label, text }: Pick<Attachment, "label" | "text">): Promise<void> => previews.show(label, text);
    const hit = this.search.find(id);
    if (hit) return show(hit);
    const source = this.attachments.find(id);
    if (source) {
      const { attachments, withheld } = await this.attachments.read(source);
      if (withheld.length > 0) void inform(withheld.join(" "));
      if (attachments.length > 0) await show({ ...source, text: attachments.map(({ text }) => text).join("\n") });
      return;
    }
    const { rules, withheld } = await readRules(link);
    const rule = rules.find(({ uri }) => uri === id);
    if (rule) await show(rule);
    else if (withheld.length > 0) void inform(withheld.join(" "));
  }

  dispose(): void {
    Disposable.from(this.listeners, this.search, this.attachments).dispose();
  }
}
