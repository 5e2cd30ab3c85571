import picomatch from "picomatch";

/** For the `idle.*` patterns. Only the user can set them, never a workspace, so they need no time limit. */
export function programGlob(pattern: string, options: picomatch.PicomatchOptions): (name: string) => boolean {
  // picomatch never finishes parsing some patterns that end in four or more backslashes.
  return picomatch(pattern.replace(/\\{4,}$/, "\\"), options);
}
