import type { Role } from "../protocol/roles";
import type { PinnedFile } from "./store/own-files";

export interface HubFile {
  name: string;
  bytes: number;
  sha256?: string;
}

export interface CatalogueModel {
  name: string;
  summary: string;
  licence: string;
  /** Its main role first. */
  suits: Role[];
  /** The smallest card that it is recommended for. 0 includes a CPU. */
  cardGiB: number;
  repository: string;
  revision: string;
  /** One GGUF, or the publisher's files, which are converted here. */
  files: HubFile[];
  /** Whether `files` has every exact size and hash. If not, the hub's listing supplies them. */
  isPinned: boolean;
  format: "gguf" | "safetensors";
}

function qwenCoder(size: string, cardGiB: number, bytes: number, sha256: string): CatalogueModel {
  const name = `qwen2.5-coder-${size.toLowerCase()}`;
  return {
    name,
    summary: `completion, for ${hardwareOf(cardGiB)}`,
    suits: ["completion"],
    cardGiB,
    isPinned: true,
    licence: "Apache-2.0",
    repository: `ggml-org/Qwen2.5-Coder-${size}-Q8_0-GGUF`,
    revision: "main",
    files: [{ name: `${name}-q8_0.gguf`, bytes, sha256 }],
    format: "gguf",
  };
}

function qwenChat(model: string, cardGiB: number, revision: string, file: HubFile): CatalogueModel {
  return {
    name: model.toLowerCase(),
    summary: `chat and tool calls, for ${hardwareOf(cardGiB)}`,
    suits: ["chat"],
    cardGiB,
    isPinned: true,
    licence: "Apache-2.0",
    repository: `unsloth/${model}-GGUF`,
    revision,
    files: [file],
    format: "gguf",
  };
}

function sweep(size: string, cardGiB: number, revision: string, file: HubFile): CatalogueModel {
  const summary = `next edits, for ${hardwareOf(cardGiB)}`;
  const source = { repository: `sweepai/sweep-next-edit-${size}`, revision, files: [file], isPinned: true };
  const name = `sweep-next-edit-${size.toLowerCase()}`;
  return {
    name,
    summary,
    licence: "Apache-2.0",
    suits: ["nextEdit"],
    cardGiB,
    ...source,
    format: "gguf",
  };
}

function hardwareOf(cardGiB: number): string {
  return cardGiB === 0 ? "a CPU or a small GPU" : `a GPU with ${cardGiB} GB`;
}

export const STARTER: CatalogueModel = {
  name: "starter",
  summary: "SmolLM2 135M, for a first try; it sees only the text before the cursor",
  licence: "Apache-2.0",
  suits: ["completion", "chat"],
  cardGiB: 0,
  isPinned: true,
  repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
  revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
  files: [
    { name: "config.json", bytes: 861, sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a" },
    {
      name: "tokenizer_config.json",
      bytes: 3764,
      sha256: "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    },
    {
      name: "tokenizer.json",
      bytes: 2_104_556,
      sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
    },
    {
      name: "model.safetensors",
      bytes: 269_060_552,
      sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    },
  ],
  format: "safetensors",
};

/** Smallest first, within each role. */
export const CATALOGUE: readonly CatalogueModel[] = [
  STARTER,
  qwenCoder("0.5B", 0, 531_068_128, "d0f8cd6c49bab52a0abdbe47948518b1f4d9b1a8a2a6825099cea31cea10ac56"),
  qwenCoder("1.5B", 4, 1_646_573_056, "29871c94d15727a6e243f79a37113d4ae625a6215b5e800bf41a23af2da32832"),
  qwenCoder("7B", 16, 8_098_525_600, "0ef48dc94a3c551a6736ac2601de38413dc9aa9318534b16e8baee08290a4aaf"),
  {
    name: "qwen2.5-coder-1.5b-instruct",
    summary: `chat without tool calls, for ${hardwareOf(0)}`,
    suits: ["chat"],
    cardGiB: 0,
    isPinned: false,
    licence: "Apache-2.0",
    repository: "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF",
    revision: "main",
    files: [
      {
        name: "qwen2.5-coder-1.5b-instruct-q4_k_m.gguf",
        bytes: 1_120_000_000,
        sha256: "cc324af070c2ecbfd324a30884d2f951a7ff756aba85cb811a6ec436933bb046",
      },
    ],
    format: "gguf",
  },
  qwenChat("Qwen3.5-2B", 4, "f6d5376be1edb4d416d56da11e5397a961aca8ae", {
    name: "Qwen3.5-2B-Q4_K_M.gguf",
    bytes: 1_280_835_840,
    sha256: "aaf42c8b7c3cab2bf3d69c355048d4a0ee9973d48f16c731c0520ee914699223",
  }),
  qwenChat("Qwen3.5-4B", 8, "e87f176479d0855a907a41277aca2f8ee7a09523", {
    name: "Qwen3.5-4B-Q4_K_M.gguf",
    bytes: 2_740_937_888,
    sha256: "00fe7986ff5f6b463e62455821146049db6f9313603938a70800d1fb69ef11a4",
  }),
  qwenChat("Qwen3.5-9B", 16, "3885219b6810b007914f3a7950a8d1b469d598a5", {
    name: "Qwen3.5-9B-Q4_K_M.gguf",
    bytes: 5_680_522_464,
    sha256: "03b74727a860a56338e042c4420bb3f04b2fec5734175f4cb9fa853daf52b7e8",
  }),
  qwenChat("Qwen3.8-27B", 24, "313447f257f7ebde0b968e4778feef774546ed81", {
    name: "Qwen3.8-27B-UD-Q4_K_M.gguf",
    bytes: 16_464_440_224,
    sha256: "322e194ff79741c7baa497c240f677f54b201b0efab44ca8e50f122b39123482",
  }),
  sweep("0.5B", 0, "8175624004cec8bf0b550fba35d6ad92126e48ac", {
    name: "sweep-next-edit-0.5b.q8_0.gguf",
    bytes: 531_065_312,
    sha256: "2d2f5ca856765a086d4ee3d0dc4d30358e9d562e36480e0c754240e9cf45ed64",
  }),
  sweep("1.5B", 8, "409016591c6c1a94f545f22328a85a3516118f34", {
    name: "sweep-next-edit-1.5b.q8_0.v2.gguf",
    bytes: 1_537_269_856,
    sha256: "1321ea5e5d7529e60f9770c6a0b3a965f89542d16cf4ae51bab267f6a88150da",
  }),
];

export function smallestFor(role: Role): CatalogueModel {
  return CATALOGUE.find(({ suits }) => suits.includes(role)) ?? STARTER;
}

export function findInCatalogue(name: string): CatalogueModel | undefined {
  return CATALOGUE.find((model) => model.name === name.toLowerCase());
}

/** The starter as the first release converted it. It stays as it is if the conversion changes. */
const CONVERTED_STARTER: PinnedFile = {
  bytes: 144_810_496,
  sha256: "3ea749ec008df85d3d96d152d5d7e5f63ebbd38aff669be0349e0359dc11331c",
};

/** What the model's file is known by where it has no receipt. */
export function pinOf(model: CatalogueModel): PinnedFile {
  if (model === STARTER) return CONVERTED_STARTER;
  const [file] = model.files;
  return { ...(model.isPinned && { bytes: file?.bytes }), sha256: file?.sha256 };
}

export function downloadBytesOf(model: { files: HubFile[] }): number {
  return model.files.reduce((sum, file) => sum + file.bytes, 0);
}
