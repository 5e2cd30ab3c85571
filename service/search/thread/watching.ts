import { type FSWatcher, watch } from "node:fs";
import { join, posix, sep } from "node:path";

/**
 * These watch a whole tree with one handle. On Linux Node would walk it and watch every file, so each indexed folder is
 * watched by itself. On Windows that would keep the user from renaming the folder above it.
 */
const WATCHES_TREES = process.platform === "darwin" || process.platform === "win32";
/** Each takes from a quota that the user's other programs need too. */
const WATCHED_FOLDERS_MAX = 4000;

/** Reports changes in the folders of a tree, as far as the system can. A folder's path ends with a slash, or is empty. */
export class Watching implements Disposable {
  private readonly watchers = new Map<string, FSWatcher>();

  /** `name` is absent if the system has lost track. */
  constructor(
    private readonly root: string,
    private readonly onChange: (folder: string, name?: string) => void,
  ) {}

  add(folder: string): void {
    if (WATCHES_TREES ? folder !== "" : this.watchers.size >= WATCHED_FOLDERS_MAX) return;
    try {
      const watcher = watch(join(this.root, folder), { recursive: WATCHES_TREES }, (_event, file) => {
        if (!file) return this.onChange(folder);
        const path = folder + file.replaceAll(sep, "/");
        this.onChange(path.slice(0, path.lastIndexOf("/") + 1), posix.basename(path));
      });
      this.remove(folder);
      this.watchers.set(
        folder,
        watcher.on("error", () => this.remove(folder)),
      );
    } catch {
      // The next sweep finds its changes.
    }
  }

  remove(folder: string): void {
    this.watchers.get(folder)?.close();
    this.watchers.delete(folder);
  }

  [Symbol.dispose](): void {
    for (const folder of this.watchers.keys()) this.remove(folder);
  }
}
