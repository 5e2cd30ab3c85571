/** The one question that the agent may be waiting on. */
export class Approvals {
  private waiting?: { callId: string; settle: (isAllowed: boolean) => void };

  /** False if it is stopped first. */
  async ask(callId: string, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    const refuse = (): void => this.answer(callId, false);
    signal.addEventListener("abort", refuse);
    const isAllowed = await new Promise<boolean>((settle) => (this.waiting = { callId, settle }));
    signal.removeEventListener("abort", refuse);
    return isAllowed;
  }

  /** A click counts only for the call that it was shown for. */
  answer(callId: string, isAllowed: boolean): void {
    if (this.waiting?.callId !== callId) return;
    this.waiting.settle(isAllowed);
    this.waiting = undefined;
  }
}
