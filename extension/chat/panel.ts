import { randomUUID } from "node:crypto";
import { commands, type Disposable, Uri, type Webview, type WebviewView, window } from "vscode";
import type { FromPanel, ToPanel } from "../../service/protocol/panel";

const VIEW = "pilotlight.chat";

/** The side bar's web view. What is sent before its page is ready is dropped, since the page then asks for everything. */
export class Panel implements Disposable {
  private view?: WebviewView;
  private isReady = false;
  private wantsFocus = false;
  private readonly registration: Disposable;

  constructor(assets: Uri, onMessage: (message: FromPanel) => void, onShown: () => void) {
    const resolveWebviewView = (view: WebviewView): void => {
      this.view = view;
      view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [assets] };
      view.webview.html = pageOf(view.webview, assets);
      view.webview.onDidReceiveMessage((message: FromPanel) => {
        if (message.type === "ready") this.isReady = true;
        onMessage(message);
        if (message.type === "ready" && this.wantsFocus) {
          this.wantsFocus = false;
          this.show({ type: "focus", isLate: true });
        }
      });
      view.onDidChangeVisibility(onShown);
      view.onDidDispose(() => {
        this.view = undefined;
        this.isReady = false;
      });
    };
    this.registration = window.registerWebviewViewProvider(
      VIEW,
      { resolveWebviewView },
      { webviewOptions: { retainContextWhenHidden: true } },
    );
  }

  get isVisible(): boolean {
    return this.isReady && this.view?.visible === true;
  }

  show(message: ToPanel): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
  }

  /** Opens it, with the cursor in the question box. */
  async focus(): Promise<void> {
    await commands.executeCommand(`${VIEW}.focus`);
    if (this.isReady) this.show({ type: "focus", isLate: false });
    else this.wantsFocus = true;
  }

  dispose(): void {
    this.registration.dispose();
  }
}

/** The page can run our one script, and can fetch nothing but our style sheet and its font. */
function pageOf(webview: Webview, assets: Uri): string {
  const nonce = randomUUID();
  const address = (name: string): string => webview.asWebviewUri(Uri.joinPath(assets, name)).toString();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; font-src data:; base-uri 'none'; form-action 'none'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<title>Pilotlight chat</title>
<link rel="stylesheet" nonce="${nonce}" href="${address("main.css")}">
</head>
<body><script nonce="${nonce}" src="${address("main.js")}"></script></body>
</html>`;
}
