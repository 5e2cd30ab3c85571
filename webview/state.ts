import type { Activity } from "../service/protocol/agent-steps";
import type { Chip, PanelStatus, FailedAttempt, ShownMessage, ToPanel } from "../service/protocol/panel";

export interface State {
  conversation: string;
  messages: ShownMessage[];
  isAnswering: boolean;
  failedAttempt?: FailedAttempt;
  activity?: Activity;
  chips: Chip[];
  status?: PanelStatus;
}

export const EMPTY: State = { conversation: "", messages: [], isAnswering: false, chips: [] };

/** A message that has not changed stays the same object, which is what spares it from being drawn again. */
export function reduce(state: State, event: ToPanel): State {
  switch (event.type) {
    case "messages": {
      const { conversation, from, isAnswering, failedAttempt } = event;
      const messages = [...state.messages.slice(0, from), ...event.messages];
      return { ...state, conversation, isAnswering, failedAttempt, messages };
    }
    case "delta": {
      const last = state.messages.at(-1);
      if (!last) return state;
      const thinking = (last.thinking ?? "") + event.thinking;
      const longer = {
        ...last,
        text: last.text + event.text,
        thinking,
        paused: event.paused,
        calling: event.calling ?? last.calling,
      };
      return { ...state, messages: state.messages.with(-1, longer) };
    }
    case "activity":
      return { ...state, activity: event.activity };
    case "chips":
      return { ...state, chips: event.chips };
    case "status":
      return { ...state, status: event.status };
    default:
      return state;
  }
}
