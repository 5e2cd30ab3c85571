import { expect, test } from "vitest";
import { ClassicLayout } from "../../service/completion/layouts/classic";
import { windowFor } from "../../service/completion/layouts/prompt";
import { Tokenizer } from "../../service/engine/tokenizer";
import { textOf, Vocabulary } from "../../service/engine/vocabulary";
import recording from "../fixtures/infill.json";
import { excerptOf } from "../support/cursor";
import { INFILL_CASES, writeInfillModel } from "../support/infill-cases";
import { modelFolder } from "../support/models";
import { startEngine } from "../support/real-engine";

test.each(["starcoder", "qwen2"])("the classic prompt is llama-server's, token for token (%s)", async (name) => {
  const { engine, info } = await startEngine(await writeInfillModel(modelFolder, name));
  const vocabulary = new Vocabulary(info.vocabulary);
  const layout = new ClassicLayout(
    { tokenizer: new Tokenizer(engine, vocabulary), size: windowFor(4096) },
    vocabulary.roles,
  );
  for (const [title, [marked, word]] of Object.entries(INFILL_CASES)) {
    const prompt = await layout.build(excerptOf(marked));
    expect(prompt.tokens.join(" "), title).toBe(recording[`${name}: ${title}`]);
    expect(textOf(vocabulary.spell(prompt.word)), title).toBe(word);
  }
});
