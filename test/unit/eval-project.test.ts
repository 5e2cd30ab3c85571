import { expect, test } from "vitest";
import { copyProject } from "../../scripts/eval/project";
import { Sandbox } from "../../scripts/lib/sandbox";
import { passagesOf } from "../../service/eval/passages";

test("the privacy policy lets `npm run eval` read the project that it retypes", async () => {
  await using sandbox = new Sandbox();
  const { value: passage } = await passagesOf(copyProject(sandbox.home.folder)).next();
  expect(passage.others).toHaveLength(20);
});
