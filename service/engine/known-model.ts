// What a new engine process is told of a model that an earlier one has read, so that it need not index the vocabulary.
import type { KnownModel, ModelInfo } from "./engine";
import type { StateReceiver } from "./state-pipe";

/** The cache numbers its buffers from 0. */
const VOCABULARY_BUFFER = -1;

/** The vocabulary goes through the state pipe, since as JSON it would take ten times as long. */
export async function sendKnownModel(
  { architecture, vocabulary: { pieces, pieceLengths, markers } }: ModelInfo,
  { engine, states }: StateReceiver,
): Promise<KnownModel> {
  const lengthBytes = pieceLengths.length * Uint32Array.BYTES_PER_ELEMENT;
  const view = Buffer.alloc(lengthBytes + pieces.length);
  new Uint32Array(view.buffer, view.byteOffset, pieceLengths.length).set(pieceLengths);
  view.write(pieces, lengthBytes, "latin1");
  await engine.allocateState(VOCABULARY_BUFFER, view.length, false);
  await states.give(VOCABULARY_BUFFER, { view });
  return { architecture, tokens: pieceLengths.length, markers, buffer: VOCABULARY_BUFFER };
}
