import { NextEditEditor } from "../../scripts/lib/next-edit-editor";
import { holdOnFixedModel } from "../../service/backends/backend";

/** An editor whose user changes text as a person does. */
export class Author extends NextEditEditor {
  /** Selects the next `old` that follows `lead` from the cursor on, or else from the top, and types over it key by key. */
  retype(lead, old, fresh) {
    const { text } = this;
    const found = [this.cursor, 0].map((from) => text.indexOf(lead + old, from)).find((at) => at >= 0);
    if (found === undefined) throw new Error(`There is no ${lead + old}`);
    this.typeOver(found + lead.length, old.length, fresh);
  }

  typeOver(from, length, fresh) {
    const [first = "", ...keys] = fresh;
    this.change({ from, to: from + length, insert: first });
    for (const key of keys) this.type(key);
  }

  type(insert) {
    this.change({ from: this.cursor, to: this.cursor, insert });
  }

  /** Accepts offers until there is none, and returns how many there were. */
  async acceptAll() {
    for (let count = 0; count < 500; count++) {
      const offer = await this.offer();
      if (!offer) return count;
      this.accept(offer);
    }
    throw new Error("The offers do not end.");
  }
}

export function backendWith(model) {
  return {
    readiness: () => "awake",
    acquire: async () => holdOnFixedModel(model),
    forget: async () => {},
    fallbackFor: () => {},
  };
}

export const MARKERS = { Sweep: ["<|file_sep|>"], "Zeta 2": ["<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"] };
