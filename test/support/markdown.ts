import MarkdownIt from "markdown-it";

const render = (markdown) => new MarkdownIt({ html: true }).render(markdown);

/** The address of each picture and link, whether it is written in Markdown or in HTML. */
export function addressesIn(markdown) {
  return [...render(markdown).matchAll(/<\w+ [^>]*?\b(?:src|href)=["']?([^"' >]*)/g)].map(([, address]) => address);
}

/** The anchors that GitHub gives the headings. */
export function anchorsIn(markdown) {
  return [...render(markdown).matchAll(/<h\d>(.*?)<\/h\d>/g)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/<[^>]*>|&\w+;|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}
