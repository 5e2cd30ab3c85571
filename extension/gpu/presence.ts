import { Disposable, window } from "vscode";
import { FocusChanged, Intent } from "../../service/protocol/messages";
import type { ServiceLink } from "../connection/service-link";
import { reasonAgainstNextKey, showsGhostText } from "../editor/editable";

/** Tells the service when this window has the focus, and when the user is probably about to type, so that it can wake the model. */
export function reportPresence(link: ServiceLink): Disposable {
  let wasFocused = window.state.focused;

  const tellFocus = (): void =>
    link.ifConnected((client) => client.sendNotification(FocusChanged, { focused: window.state.focused }));
  const tellIntent = (): void => {
    const editor = window.activeTextEditor;
    if (!editor || reasonAgainstNextKey(editor) || !showsGhostText(editor.document)) return;
    const { start, end, isEmpty } = editor.selection;
    const position = { line: start.line, character: start.character };
    const selectionEnd = isEmpty ? undefined : { line: end.line, character: end.character };
    const uri = editor.document.uri.toString();
    link.ifConnected((client) => client.sendNotification(Intent, { uri, position, selectionEnd }));
  };

  return Disposable.from(
    link.onDidConnect(tellFocus),
    window.onDidChangeWindowState(({ focused }) => {
      if (focused === wasFocused) return; // the event also fires when the user goes idle
      wasFocused = focused;
      tellFocus();
      if (focused) tellIntent();
    }),
    window.onDidChangeTextEditorSelection(({ kind }) => {
      // With no `kind`, the user did not cause it: an editor was restored, or another extension made an edit.
      if (kind !== undefined) tellIntent();
    }),
  );
}
