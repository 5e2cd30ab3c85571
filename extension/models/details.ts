import { type Disposable, Uri, window, workspace } from "vscode";
import { inform } from "../notices";
import type { ModelsCli } from "./cli";
import { modelPick, pickAndRun } from "./picks";

const SCHEME = "pilotlight-model";

/** Shows what `models show` prints, as a read-only document. */
export class ModelDetails implements Disposable {
  private text = "";
  private shown = 0;
  private readonly provider = workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: () => this.text,
  });

  constructor(private readonly cli: ModelsCli) {}

  async ask(): Promise<void> {
    const models = (await this.cli.list()).filter(({ installed }) => installed);
    if (models.length === 0) return void inform('There is no model yet. Run "Pilotlight: Download a Model".');
    const items = models.map((model) => modelPick(model, () => this.show(model.name, model.path ?? model.name)));
    await pickAndRun("Show a model's details", items);
  }

  dispose(): void {
    this.provider.dispose();
  }

  private async show(name: string, path: string): Promise<void> {
    this.text = await this.cli.show(path);
    // The editor never asks twice for one address.
    await window.showTextDocument(Uri.from({ scheme: SCHEME, path: `/${name}`, query: String(this.shown++) }));
  }
}
