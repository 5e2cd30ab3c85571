import type { JSX } from "preact";
import { useLayoutEffect, useReducer } from "preact/hooks";
import type { PanelStatus } from "../service/protocol/panel";
import { Composer, focusComposer } from "./composer";
import { listen, send } from "./host";
import { IconButton } from "./icon-button";
import { EMPTY, reduce } from "./state";
import { Transcript } from "./transcript";

export function App(): JSX.Element {
  const [state, dispatch] = useReducer(reduce, EMPTY);
  useLayoutEffect(() => {
    const stop = listen(dispatch);
    send({ type: "ready" });
    return stop;
  }, []);
  useLayoutEffect(() => {
    const onKey = ({ key, defaultPrevented }: KeyboardEvent): void => {
      if (key === "Escape" && !defaultPrevented) send({ type: "stop" });
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  const { conversation, messages, isAnswering, failedAttempt, activity, status } = state;
  const isWaiting = activity?.state === "asking" || activity?.state === "reviewing";
  return (
    <>
      <h1 class="unseen">Pilotlight chat</h1>
      {messages.length > 0 || failedAttempt ? (
        <Transcript
          key={conversation}
          messages={messages}
          isAnswering={isAnswering}
          failedAttempt={failedAttempt}
          activity={activity}
          isLoading={status?.isLoading ?? false}
        />
      ) : (
        <div class="welcome">
          <i class="codicon codicon-flame" aria-hidden="true" />
          {conversation !== "" && status?.model && (
            <p>Ask about your code.{!status.server && " It stays on this machine."}</p>
          )}
        </div>
      )}
      {status?.model === null && <Offer status={status} />}
      {status?.server && status.needsConsent && <SearchNotice host={status.server.host} server={status.needsConsent} />}
      {status?.server && <ServerSign {...status.server} />}
      <Composer {...state} />
      <Footer {...status?.footer} />
      <div class="unseen" role="status">
        {isAnswering
          ? isWaiting
            ? "Waiting for your approval"
            : "Answering"
          : messages.length > 0 && "The answer has ended"}
      </div>
    </>
  );
}

function Footer({ text, details, sleepTitle }: Partial<PanelStatus["footer"]>): JSX.Element {
  return (
    <div class="footer">
      <span title={details}>{text}</span>
      {sleepTitle && <IconButton icon="debug-pause" label={sleepTitle} onClick={freeMemory} />}
    </div>
  );
}

function freeMemory(): void {
  send({ type: "freeGpu" });
  focusComposer(); // this button is about to go
}

function ServerSign({ host, outage, failure, fallsBack }: NonNullable<PanelStatus["server"]>): JSX.Element {
  const down = `${host} is down.${fallsBack ? " The local model answers until it is back." : ""}`;
  return (
    <p class="server" title={outage ?? failure}>
      <i class={`codicon codicon-${(outage ?? failure) ? "debug-disconnect" : "cloud-upload"}`} aria-hidden="true" />
      {outage ? down : `Questions and attached code are sent to ${host}.${failure ? " It refused the last one." : ""}`}
    </p>
  );
}

function SearchNotice({ host, server }: { host: string; server: string }): JSX.Element {
  const answer = (isAllowed: boolean): void => {
    send({ type: "allowSearch", server, isAllowed });
    focusComposer(); // these buttons are about to go
  };
  return (
    <div class="offer" role="group" aria-label="Project search">
      <p>Search this project for each question? Parts of files on disk, open or not, will then be sent to {host}.</p>
      <button class="primary" onClick={() => answer(true)}>
        Search the Project
      </button>
      <button class="secondary" onClick={() => answer(false)}>
        Don't Search
      </button>
    </div>
  );
}

function Offer({ status: { offer } }: { status: PanelStatus }): JSX.Element {
  return (
    <div class="offer">
      <p>Chat needs a model.{offer && ` ${offer} suits this machine.`}</p>
      {offer && (
        <button class="primary" onClick={() => send({ type: "getModel" })}>
          Download
        </button>
      )}
      <button class="secondary" onClick={() => send({ type: "chooseModel" })}>
        Other Models…
      </button>
    </div>
  );
}
