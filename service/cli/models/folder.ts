import { ModelsContext } from "./context";

export async function folder(): Promise<void> {
  await using context = new ModelsContext();
  console.log(context.store.folder);
}
