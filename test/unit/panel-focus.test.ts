// Each "focus" message may take the keyboard from wherever the user has gone since, so one request must send only one.
import { commands, window } from "vscode";
import { expect, test, vi } from "vitest";
import { Panel } from "../../extension/chat/panel";

vi.mock("vscode", () => ({
  commands: { executeCommand: vi.fn() },
  window: { registerWebviewViewProvider: vi.fn() },
  Uri: { joinPath: (_, name) => name },
}));

test.each([
  ["loads, asked, revealed", "revealed"],
  ["asked, loads, revealed", "revealed"],
  ["asked, revealed, loads", "loads"],
])("the chat takes the keyboard once, when it is both loaded and revealed: %s", async (order, last) => {
  const panel = new Panel("assets", vi.fn(), vi.fn());
  const webview = { asWebviewUri: String, onDidReceiveMessage: vi.fn(), postMessage: vi.fn() };
  const [, provider] = window.registerWebviewViewProvider.mock.lastCall;
  provider.resolveWebviewView({ webview, onDidChangeVisibility: vi.fn(), onDidDispose: vi.fn() });
  const [receive] = webview.onDidReceiveMessage.mock.lastCall;

  let reveal, focusing;
  commands.executeCommand.mockReturnValue(new Promise((resolve) => (reveal = resolve)));
  const events = {
    asked: () => void (focusing = panel.focus()),
    loads: () => receive({ type: "ready" }),
    revealed: () => (reveal(), focusing),
    // As when the view is dragged to another place.
    "loads again": () => receive({ type: "ready" }),
  };
  const sent = [];
  for (const event of [...order.split(", "), "loads again"]) {
    webview.postMessage.mockImplementation(({ type, isLate }) => sent.push([event, type, isLate]));
    await events[event]();
  }
  expect(sent).toEqual([[last, "focus", last === "loads"]]);
});
