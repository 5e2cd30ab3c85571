import { basename } from "node:path";
import { LRUCache } from "lru-cache";
import picomatch from "picomatch";
import { programGlob } from "../program-glob";

/** Programs that hold much memory, or a compute context, in ordinary use. Drivers show them just as they show a job. */
const DESKTOP_PROGRAMS = Object.values({
  linuxShells: "Xorg X Xwayland gnome-* mutter* kwin* plasmashell cinnamon Hyprland sway niri cosmic-* nautilus",
  windowsShell: "dwm explorer csrss LogonUI LockApp Search{Host,App} Shell* *ExperienceHost TextInputHost Widget*",
  windowsApps: "ApplicationFrameHost SystemSettings CrossDevice* WindowsTerminal OneDrive Photos Microsoft.* Taskmgr",
  // `exe` is Chromium's /proc/self/exe.
  browsers: "firefox* librewolf zen* chrome chromium* brave* msedge* vivaldi* opera* exe WebKit* electron*",
  editors: "code code-* codium cursor windsurf zed* devenv idea* pycharm* kitty alacritty ghostty wezterm* ptyxis",
  office: "soffice* libreoffice* onlyoffice* WINWORD EXCEL POWERPNT OUTLOOK olk ONENOTE Acrobat thunderbird* obsidian",
  pictures: "gimp* darktable* rawtherapee krita inkscape digikam Photoshop Lightroom Illustrator Figma",
  talk: "discord slack zoom* {ms-,}teams telegram* signal* WhatsApp* spotify",
  screenSharing: "obs{,64} rustdesk anydesk teamviewer* sunshine parsec* nxnode*",
  players: "vlc mpv totem",
  helpers: "nvidia* nvcontainer RadeonSoftware steam steamwebhelper EpicGamesLauncher wallpaper{32,64}",
}).flatMap((patterns) => patterns.split(" "));

const matchers = new LRUCache<string, (name: string) => boolean>({
  max: 512,
  memoMethod: (pattern) => programGlob(pattern, { nocase: true }),
});
const isBuiltIn = picomatch(DESKTOP_PROGRAMS, { nocase: true });

/** A pattern may have Windows' `.exe`, or leave it out. */
export function isDesktopProgram(name: string, ownPatterns: readonly string[]): boolean {
  const stem = withoutExe(name);
  return isBuiltIn(stem) || ownPatterns.some((pattern) => [name, stem].some(matchers.memo(pattern)));
}

/** Whether it may be a short-lived engine of a command such as `doctor`, whose process id the service does not know. */
export function isOurRuntime(name: string): boolean {
  return ["node", withoutExe(basename(process.execPath))].includes(withoutExe(name));
}

function withoutExe(name: string): string {
  return name.replace(/\.exe$/i, "");
}
