import { Disposable, window } from "vscode";
import { FocusChanged, Intent } from "../../service/protocol/messages";
import { reasonAgainstNextKey, showsGhostText } from "../editor/editable";
import type { ServiceLink } from "../connection/service-link";

/** Tells the service when this window has the focus, and when a key is probably coming. */
export function reportPresence(link: ServiceLink): Disposable {
  let wasFocused = window.state.focused;

  const tellFocus = (): void =>
    link.ifConnected((client) => client.sendNotification(FocusChanged, { focused: window.state.focused }));
  const tellIntent = (): void => {
    const editor = window.activeTextEditor;
    if (!editor || reasonAgainstNextKey(editor) || !showsGhostText(editor.document)) return;
    const { start, end, isEmpty } = editor.selection;
    const [position, selectionEnd] = (isEmpty ? [start] : [start, end]).map(({ line, character }) => ({
      line,
      character,
    }));
    const uri = editor.document.uri.toString();
    link.ifConnected((client) => client.sendNotification(Intent, { uri, position, selectionEnd }));
  };

  return Disposable.from(
    link.onDidConnect(tellFocus),
    window.onDidChangeWindowState(({ focused }) => {
      if (focused === wasFocused) return; // it also fires when the window only goes quiet
      wasFocused = focused;
      tellFocus();
      if (focused) tellIntent();
    }),
    window.onDidChangeTextEditorSelection(({ kind }) => {
      // A change of no kind is not the user's: a restored editor, or another extension's edit.
      if (kind !== undefined) tellIntent();
    }),
  );
}
