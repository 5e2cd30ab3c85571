// `npm run eval -- --search REPOSITORY...`: how often a search finds a file that a commit went on to change.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printTable } from "../../../service/cli/output";
import { estimate, sumOf } from "../../../service/eval/statistics";
import { type Hit, Search } from "../../../service/protocol/search";
import { Sandbox } from "../../lib/sandbox";
import { OFF_TOPIC, readHistory } from "./questions";

const INDEX_WAIT_MS = 600_000;

export async function reportSearch(repositories: string[]): Promise<void> {
  if (repositories.length === 0) throw new Error("Name a git repository with its history: --search REPOSITORY...");
  const rows = [
    ["", "Tree", "Files", "Questions", "First hit", "In five", "In five, by whole message", "Off topic, with hits"],
  ];
  for (const repository of repositories) {
    const folder = mkdtempSync(join(tmpdir(), "pilotlight-search-"));
    try {
      rows.push([repository, ...(await measure(repository, folder))]);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
  printTable(rows);
}

async function measure(repository: string, folder: string): Promise<string[]> {
  const { commit, fileCount, questions } = readHistory(repository, folder);
  await using sandbox = new Sandbox();
  const { connection } = await sandbox.connect({}, [folder]);
  const search = async (query: string): Promise<Hit[]> => {
    const { hits, isComplete, isTruncated } = await connection.sendRequest(Search, { query, waitMs: INDEX_WAIT_MS });
    if (!isComplete || isTruncated) throw new Error(`Only a part of ${repository} was indexed.`);
    return hits;
  };

  const places = { subject: [] as number[], message: [] as number[] };
  for (const question of questions) {
    for (const part of ["subject", "message"] as const) {
      places[part].push((await search(question[part])).findIndex(({ path }) => question.files.includes(path)));
    }
  }
  let noisy = 0;
  for (const question of OFF_TOPIC) noisy += Number((await search(question)).length > 0);

  return [
    commit.slice(0, 9),
    String(fileCount),
    String(questions.length),
    shareOf(places.subject.map((place) => place === 0)),
    shareOf(places.subject.map((place) => place >= 0)),
    shareOf(places.message.map((place) => place >= 0)),
    `${noisy} of ${OFF_TOPIC.length}`,
  ];
}

function shareOf(outcomes: boolean[]): string {
  const { value, margin } = estimate(outcomes, (some) => (100 * sumOf(some, Number)) / some.length);
  return `${value.toFixed(1)} ± ${margin.toFixed(1)} %`;
}
