import { render } from "preact";
import { App } from "./app";
import { listen, send } from "./host";

const { body } = document;

function followTheme(): void {
  const ask = (): void => {
    body.removeAttribute("style");
    send({ type: "theme", id: body.dataset.vscodeThemeId ?? "" });
  };
  new MutationObserver(ask).observe(body, { attributeFilter: ["data-vscode-theme-id"] });
  listen((message) => {
    if (message.type !== "colours" || message.theme !== body.dataset.vscodeThemeId) return;
    for (const [kind, colour] of Object.entries(message.colours)) body.style.setProperty(`--token-${kind}`, colour);
  });
  ask();
}

render(<App />, body.appendChild(document.createElement("main")));
followTheme();
