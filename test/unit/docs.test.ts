import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { extensionPage, PAGE_SOURCE, publishedAt } from "../../scripts/extension-page";
import { addressesIn, anchorsIn } from "../support/markdown";

const read = (path) => readFileSync(path, "utf8");

function leadsSomewhere(address, page) {
  const [file, anchor] = address.split("#");
  const path = file ? join(dirname(page), file) : page;
  return existsSync(path) && (!anchor || anchorsIn(read(path)).includes(anchor));
}

test("every relative link, anchor and picture in the docs leads somewhere", () => {
  const dead = globSync(["*.md", "docs/*.md"]).flatMap((page) =>
    addressesIn(read(page))
      .filter((address) => !address.startsWith("https://") && !leadsSomewhere(address, page))
      .map((address) => `${page}: ${address}`),
  );
  expect(dead).toEqual([]);
});

test("the workflow's extension page has every picture and link, at the commit that is packed", () => {
  const env = { GITHUB_SERVER_URL: "https://example.com", GITHUB_REPOSITORY: "owner/name", GITHUB_SHA: "c0ffee" };
  const source = read(PAGE_SOURCE);
  const addresses = addressesIn(extensionPage(source, publishedAt(env)));
  expect(addresses).toContain("https://example.com/owner/name/raw/c0ffee/media/ghost-text.png");
  expect(addresses).toContain("https://example.com/owner/name/blob/c0ffee/docs/install.md#what-has-been-run");
  expect(addresses.filter((address) => address.startsWith("https://"))).toHaveLength(addressesIn(source).length);
});
