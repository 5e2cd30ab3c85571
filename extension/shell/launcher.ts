// The text of a script that runs our command on the editor's own runtime.
import { quote } from "shell-quote";
import { shellScriptFor } from "../../service/client/shell-script";

export interface Launcher {
  name: string;
  /** Tells our script from another program's. */
  header: string;
  script(runtime: string, program: string): string;
}

const NOTE = "Written by the Pilotlight extension, which keeps it up to date. Delete it to uninstall.";
const MOVED = "pilotlight: the editor or its extension has moved. Open the editor once to repair this command.";

const SHELL: Launcher = {
  name: "pilotlight",
  header: `#!/bin/sh\n# ${NOTE}\n`,
  script(...paths) {
    const [runtime, program] = paths.map((path) => quote([path]));
    return `${this.header}if [ ! -x ${runtime} ] || [ ! -f ${program} ]; then
  echo "${MOVED}" >&2
  exit 127
fi
${shellScriptFor({ variables: "ELECTRON_RUN_AS_NODE=1", command: `${runtime} ${program}` })}`;
  },
};

const BATCH: Launcher = {
  name: "pilotlight.cmd",
  header: `@echo off\r\nrem ${NOTE}\r\n`,
  script(...paths) {
    const [runtime, program] = paths.map(batchPath);
    const lines = [
      "setlocal",
      `if not exist ${runtime} goto moved`,
      `if not exist ${program} goto moved`,
      "set ELECTRON_RUN_AS_NODE=1",
      `${runtime} ${program} %*`,
      "exit /b %ERRORLEVEL%",
      ":moved",
      `echo ${MOVED} 1>&2`,
      "exit /b 127",
    ];
    return `${this.header}${lines.join("\r\n")}\r\n`;
  },
};

export const LAUNCHER: Launcher = process.platform === "win32" ? BATCH : SHELL;

/** cmd.exe reads a script in the console's code page, which may garble a user's name. So it gets %USERPROFILE% instead. */
function batchPath(path: string): string {
  const profile = process.env.USERPROFILE;
  const isInProfile = profile && path.toLowerCase().startsWith(`${profile.toLowerCase()}\\`);
  const escape = (text: string): string => text.replaceAll("%", "%%");
  return isInProfile ? `"%USERPROFILE%${escape(path.slice(profile.length))}"` : `"${escape(path)}"`;
}
