// The page that VS Code's Extensions view and the marketplaces show, made from docs/extension-page.md.
//
// They load a picture or follow a link only by its full https address. VS Code drops every other kind, even a data: URI
// or a file that is in the package. So the page has pictures and links only where the repository's address is known.
import { posix } from "node:path";

export const PAGE_SOURCE = "docs/extension-page.md";

const PICTURE_OR_LINK = /(!?)\[([^\]]*)\]\((?!https:)([^)]+)\)/g;

/** Where the commit that is being packed can be read. */
export interface Published {
  repositoryUrl: string;
  commit: string;
}

/** Only the workflow knows this. */
export function publishedAt(env: NodeJS.ProcessEnv): Published | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name, GITHUB_SHA: commit } = env;
  return server && name && commit ? { repositoryUrl: `${server}/${name}`, commit } : undefined;
}

/** Gives each relative picture and link its full address. Without one, a picture is left out and a link becomes its text. */
export function extensionPage(source: string, published: Published | undefined): string {
  return source.replace(PICTURE_OR_LINK, (_all: string, mark: string, text: string, target: string) => {
    const isPicture = mark === "!";
    if (!published) return isPicture ? "" : text;
    const path = posix.join(posix.dirname(PAGE_SOURCE), target);
    return `${mark}[${text}](${published.repositoryUrl}/${isPicture ? "raw" : "blob"}/${published.commit}/${path})`;
  });
}
