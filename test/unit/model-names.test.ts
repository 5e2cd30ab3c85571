import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { ModelNames } from "../../service/gateway/model-names";
import { Library } from "../../service/models/store/library";

const TINY = join(import.meta.dirname, "../fixtures/released/home/own/mine.gguf");

test("the default model is found even if the user chooses another while it is looked up", async () => {
  await using sandbox = new Sandbox();
  const [first, second] = ["a", "b"].map((name) => {
    mkdirSync(join(sandbox.home.folder, name));
    const path = join(sandbox.home.folder, name, `${name}.gguf`);
    copyFileSync(TINY, path);
    return path;
  });
  sandbox.configure({ "completion.model": first });
  vi.spyOn(Library.prototype, "entries").mockImplementation(() => {
    sandbox.configure({ "completion.model": second });
    return [];
  });
  const names = new ModelNames(sandbox.home);
  expect([names.find("default", "completion").path, names.find(undefined, "chat").path]).toEqual([first, second]);
});
