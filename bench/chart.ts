import { join } from "node:path";
import { chromium } from "playwright-core";
import { CHROMIUM } from "../scripts/lib/workbench";
import { root } from "../scripts/paths";
import { figure } from "./report";

const WIDTH = 720;
const LABEL_WIDTH = 130;
const BAR_WIDTH_MAX = 410;
const TOP = 62;
const GROUP_HEIGHT = 58;
const BAR_HEIGHT = 20;
const SIDES = [
  { name: "Pilotlight", colour: "#e8710a" },
  { name: "llama-server", colour: "#8b949e" },
];

export interface BarGroup {
  label: string;
  ms: [ours: number, theirs: number];
}

/** The README's chart. It is a PNG, since marketplaces refuse SVG. */
export async function drawChart(groups: BarGroup[]): Promise<void> {
  if (!CHROMIUM) return console.error("The chart was not redrawn: chromium is not on the PATH.");
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  try {
    const page = await browser.newPage({ deviceScaleFactor: 2 });
    await page.setContent(svgOf(groups));
    await page.locator("svg").screenshot({ path: join(root, "docs", "images", "speed.png") });
  } finally {
    await browser.close();
  }
}

function svgOf(groups: BarGroup[]): string {
  const longest = Math.max(...groups.flatMap(({ ms }) => ms));
  const shapes = groups.flatMap(({ label, ms }, row) => [
    `<text x="16" y="${TOP + row * GROUP_HEIGHT + BAR_HEIGHT + 5}">${label}</text>`,
    ...SIDES.flatMap(({ name, colour }, side) => {
      const value = ms[side] ?? 0;
      const y = TOP + row * GROUP_HEIGHT + side * (BAR_HEIGHT + 2);
      const width = Math.max(2, Math.round((BAR_WIDTH_MAX * value) / longest));
      return [
        `<rect x="${LABEL_WIDTH}" y="${y}" width="${width}" height="${BAR_HEIGHT}" fill="${colour}"/>`,
        `<text x="${LABEL_WIDTH + width + 8}" y="${y + 15}">${figure(value)} ms, ${name}</text>`,
      ];
    }),
  ]);
  const height = TOP + groups.length * GROUP_HEIGHT;
  const svg = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#fff"/>`,
    '<text x="16" y="26" font-size="15" font-weight="bold">From a key to its first new token</text>',
    '<text x="16" y="45" fill="#57606a">Real typing, on the CPU, with random weights in the shape of a 0.5B model</text>',
    ...shapes,
    "</svg>\n",
  ];
  return svg.join("\n");
}
