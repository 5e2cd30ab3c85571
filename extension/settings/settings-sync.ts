// Keeps the editor's settings and Pilotlight's settings.json the same, whichever of them the user changes.
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../service/base/errors";
import type { Disagreement, Reconciliation, SettingValues } from "../../service/protocol/messages";

export interface SyncParts {
  readEditor: () => SettingValues;
  writeEditor: (key: string, value: unknown) => Promise<void>;
  /** What the two last agreed on. It is stored, so that changes made while the editor was closed can be told apart. */
  memory: { load: () => SettingValues; save: (agreed: SettingValues) => Promise<void> };
}

export type Reconcile = (sides: { editor: SettingValues; agreed: SettingValues }) => Promise<Reconciliation>;

/** A key that is not the same on both sides, in words. */
export interface Difference extends Disagreement {
  text: string;
}

/** A three-way merge against the last agreed values. The caller must not use it while a `run` is under way. */
export class SettingsSync {
  /** Kept for each window, since one window's view of the editor's settings may lag behind another's. */
  private agreed?: SettingValues;

  constructor(private readonly parts: SyncParts) {}

  async run(reconcile: Reconcile): Promise<Difference[]> {
    const { readEditor, writeEditor, memory } = this.parts;
    const before = (this.agreed ??= memory.load());
    const editor = readEditor();
    const { agreed, forEditor, disagreements } = await reconcile({ editor, agreed: before });
    const differences = disagreements.map((each) => ({ ...each, text: describe(each, editor[each.key]) }));

    for (const [key, value] of Object.entries(forEditor)) {
      // If the user has changed it meanwhile, another run follows.
      if (!isDeepStrictEqual(readEditor()[key], editor[key])) continue;
      try {
        await writeEditor(key, value ?? undefined);
        agreed[key] = value ?? undefined;
      } catch (error) {
        const text = `${valuesOf(key, value ?? undefined, editor[key])} The editor's could not be changed: ${messageOf(error)}`;
        differences.push({ key, kind: "stale", text });
      }
    }
    this.agreed = agreed;
    if (!isDeepStrictEqual(agreed, before)) await memory.save(agreed);
    return differences;
  }

  /** What the editor had when the two last agreed, and now lacks. */
  get missing(): SettingValues {
    const editor = this.parts.readEditor();
    const agreed = Object.entries((this.agreed ??= this.parts.memory.load()));
    return Object.fromEntries(agreed.filter(([key, value]) => (value ?? null) !== null && editor[key] === undefined));
  }

  /** Records the loser's value as agreed, so that the next run sees only the winner as changed, and copies it. */
  settle({ key, inFile }: Disagreement, winner: "editor" | "file"): void {
    this.agreed = { ...this.agreed, [key]: winner === "editor" ? inFile : this.parts.readEditor()[key] };
  }
}

function describe({ key, kind, problem, inFile }: Disagreement, inEditor: unknown): string {
  if (problem) return `${problem.problem}\n${problem.remedy}`;
  const verdict = kind === "conflict" ? "Both have changed, so choose one." : "Here the editor's is in force.";
  return `${valuesOf(key, inFile, inEditor)} ${verdict}`;
}

function valuesOf(key: string, inFile: unknown, inEditor: unknown): string {
  const shown = (value: unknown): string => (value === undefined ? "not set" : JSON.stringify(value).slice(0, 200));
  return `"${key}" is ${shown(inFile)} in Pilotlight's settings.json, and ${shown(inEditor)} in the editor.`;
}
