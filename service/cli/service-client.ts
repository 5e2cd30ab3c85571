import type { Socket } from "node:net";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { findHome } from "../base/home";
import { connectToService, joinRunningService } from "../client/connect";
import { rpcOver } from "../client/transport";
import { fromResponseError } from "../protocol/messages";

type Conversation<T> = (connection: MessageConnection) => Promise<T>;

/** Talks to the service, starting it if need be. */
export async function withService<T>(converse: Conversation<T>): Promise<T> {
  return talk(await connectToService(findHome(), __dirname), converse);
}

/** Talks to the service if one is running. */
export async function withRunningService<T>(converse: Conversation<T>): Promise<T | undefined> {
  const socket = await joinRunningService(findHome());
  return socket ? talk(socket, converse) : undefined;
}

async function talk<T>(socket: Socket, converse: Conversation<T>): Promise<T> {
  const connection = rpcOver(socket);
  connection.listen();
  try {
    return await converse(connection);
  } catch (error) {
    throw fromResponseError(error);
  } finally {
    socket.destroy();
  }
}
