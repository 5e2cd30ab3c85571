import { posix } from "node:path";
import type { Attachment } from "../../service/protocol/chat";
import type { ServiceLink } from "../connection/service-link";
import { screenThrough } from "./ask";
import type { AttachmentSource } from "./attachment-sources";
import type { WorkspaceFile, WorkspaceFiles } from "./workspace-files";

const FILES_MAX = { listed: 200, checked: 1000 };
/** The most attachments that one message may have. */
const FILES_PER_CHECK = 100;

/** The names of a folder's files. It is listed once, since the policy reads each file to judge it. */
export function folderSource(folder: WorkspaceFile, files: WorkspaceFiles, link: ServiceLink): AttachmentSource {
  const { label, uri } = folder;
  let listing: string | undefined;
  const read = async (): Promise<Attachment[]> => {
    const path = posix.join(uri.path, "/");
    const inside = (await files.all()).filter((file) => file.uri.path.startsWith(path));
    listing ??= await listingOf(inside, link);
    return listing === "" ? [] : [{ label, text: listing }];
  };
  return { id: `folder ${uri.toString()}`, label, icon: "folder", searchWithin: uri, read };
}

/** If there are too many, those nearest to the top say most about the folder. */
async function listingOf(files: WorkspaceFile[], link: ServiceLink): Promise<string> {
  const depthOf = ({ label }: WorkspaceFile): number => label.split("/").length;
  const left = files.toSorted((a, b) => depthOf(a) - depthOf(b));
  const names: string[] = [];
  while (left.length > 0 && names.length < FILES_MAX.listed && files.length - left.length < FILES_MAX.checked) {
    // As automatic attachments, so that the policy drops what git ignores too.
    const attachments = left
      .splice(0, FILES_PER_CHECK)
      .map(({ label, uri }) => ({ label, text: "", uri: uri.toString(), automatic: true }));
    const { message } = await screenThrough(link)({ role: "user", text: "", attachments });
    names.push(...(message.attachments ?? []).map(({ label }) => label));
  }
  const isCut = names.length > FILES_MAX.listed || (names.length > 0 && left.length > 0);
  return [...names.slice(0, FILES_MAX.listed).sort(), ...(isCut ? ["and more"] : [])].join("\n");
}
