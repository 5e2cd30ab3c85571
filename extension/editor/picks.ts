import { type QuickPickItem, QuickPickItemKind, window } from "vscode";

export interface PickItem extends QuickPickItem {
  run?: () => Thenable<unknown>;
}

/** Opens at once, busy until the items come, and runs the one chosen. */
export async function pickAndRun(title: string, items: PickItem[] | Promise<PickItem[]>): Promise<void> {
  const choice = await window.showQuickPick(items, { title, matchOnDescription: true, matchOnDetail: true });
  await choice?.run?.();
}

export function section(label: string, items: PickItem[]): PickItem[] {
  return items.length > 0 ? [{ label, kind: QuickPickItemKind.Separator }, ...items] : [];
}
