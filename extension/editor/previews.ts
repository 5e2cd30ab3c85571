import { Disposable, Uri, window, workspace } from "vscode";

/** Read-only documents that hold text of ours for as long as they are open. */
export class Previews implements Disposable {
  private readonly texts = new Map<string, string>();
  private readonly listeners: Disposable;
  private count = 0;

  constructor(readonly scheme: string) {
    this.listeners = Disposable.from(
      workspace.registerTextDocumentContentProvider(scheme, {
        provideTextDocumentContent: ({ query }) => this.texts.get(query) ?? "",
      }),
      workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === scheme && this.texts.delete(uri.query)),
    );
  }

  /** Each gets a new URI, since the editor caches a URI's content. The name's extension decides the language. */
  create(name: string, text: string): Uri {
    const query = `${Date.now()}-${this.count++}`;
    this.texts.set(query, text);
    return Uri.from({ scheme: this.scheme, path: `/${name.replace(/^.*[\\/]/, "")}`, query });
  }

  async show(name: string, text: string): Promise<void> {
    await window.showTextDocument(this.create(name, text));
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
