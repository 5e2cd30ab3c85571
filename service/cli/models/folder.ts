import { Desk } from "./desk";

export async function folder(): Promise<void> {
  await using desk = new Desk();
  console.log(desk.store.folder);
}
