// The service words its remedies for the command line, which someone who has only the extension does not have.

/** The palette's title for each shell command. The first entry that the command starts with is used. */
export const PALETTE_TITLES: Record<string, string> = {
  "cuda install": "Download CUDA Support",
  doctor: "Check the Set-Up",
  "models add": "Add a Local Model File",
  "models list": "Choose the Completion Model",
  "models pull": "Download a Model",
  "models remove": "Remove a Model",
  "models use --role chat": "Choose the Chat Model",
  "models use --role nextEdit": "Choose the Next-Edit Model",
  "models use": "Choose the Completion Model",
  resume: "Resume",
  "runtime install": "Download Node Runtime",
  stop: "Stop Service",
  wake: "Try Again",
};

const COMMAND = /`pilotlight ([^`]*)`/g;
const SAID_TWICE = /("Pilotlight: [^"]+"),? or \1(?: in VS Code|,(?= ))?/g;
const TO_GET_THE_COMMAND = '"Pilotlight: Install Shell Command" gives you that command.';

/** Names the palette's command where there is one, and otherwise says how to get the shell's. */
export function inEditorTerms(text: string): string {
  const named = text
    .replaceAll(COMMAND, (whole, command: string) => {
      const title = Object.entries(PALETTE_TITLES).find(([start]) => command.startsWith(start))?.[1];
      return title && !command.includes("--file") ? `"Pilotlight: ${title}"` : whole;
    })
    .replaceAll(SAID_TWICE, "$1");
  return named.search(COMMAND) < 0 || named.includes(TO_GET_THE_COMMAND) ? named : `${named} ${TO_GET_THE_COMMAND}`;
}
