// `npx tsx test/support/record-commits.ts` renews the fixture from this project's own history.
import { recordCommits } from "./commits";

recordCommits();
