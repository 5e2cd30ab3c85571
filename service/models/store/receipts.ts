// The record of what Pilotlight has put in a folder. It lies in that folder and names no other, so a copy keeps it.
// Each file has a receipt of its own, so two downloads need no lock, and damage costs only one.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative, sep } from "node:path";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";

const measured = { bytes: z.int(), sha256: z.string() };
const contentSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("whole"), ...measured }),
  /** A part file that waits to be resumed. Only its start is hashed, so that cancelling is quick. */
  z.object({ kind: z.literal("paused"), ...measured }),
  /** A part file that is being written, or was when its process was killed. */
  z.object({ kind: z.literal("growing") }),
]);
export type RecordedContent = z.infer<typeof contentSchema>;

const receiptSchema = z.object({ version: z.literal(1), place: z.string(), contents: z.array(contentSchema) });

export class Receipts {
  readonly folder: string;

  constructor(private readonly root: string) {
    this.folder = join(root, "pilotlight-receipts");
  }

  /** What we may have left at `path`. A receipt that cannot be read proves nothing, and counts as none. */
  read(path: string): RecordedContent[] | undefined {
    try {
      const { place, contents } = receiptSchema.parse(JSON.parse(readFileSync(this.fileFor(path), "utf8")));
      // Windows and macOS give a folder the case that it was first made with, which may not be the one asked for.
      return place === this.placeOf(path) || process.platform !== "linux" ? contents : undefined;
    } catch {
      return undefined;
    }
  }

  write(path: string, contents: RecordedContent[]): void {
    mkdirSync(this.folder, { recursive: true });
    const receipt: z.infer<typeof receiptSchema> = { version: 1, place: this.placeOf(path), contents };
    writeFileAtomic.sync(this.fileFor(path), `${JSON.stringify(receipt)}\n`);
  }

  drop(path: string): void {
    if (this.read(path)) rmSync(this.fileFor(path), { force: true });
  }

  private placeOf(path: string): string {
    return relative(this.root, path).replaceAll(sep, "/");
  }

  private fileFor(path: string): string {
    const name = createHash("sha256").update(this.placeOf(path).toLowerCase()).digest("hex").slice(0, 32);
    return join(this.folder, `${name}.json`);
  }
}
