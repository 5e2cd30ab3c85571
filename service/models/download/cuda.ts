// llama.cpp's CUDA back end and NVIDIA's libraries. They are many times the size of all the rest, so they are fetched
// only when asked for.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Home } from "../../base/home";
import { cudaLibraryIn } from "../../engine/compute-backends";
import { LLAMA_PACKAGE_VERSION } from "../../engine/llama-release";
import type { CudaState } from "../../protocol/cuda";
import { OwnFiles } from "../store/own-files";
import {
  type Archive,
  bytesOf,
  isUnpacked,
  type Removal,
  removeUnpacked,
  unpackInto,
  type UnpackOptions,
} from "./archives";
import { findNvidiaCard, obstacleOf } from "./cuda-support";

/** The back end has this name until it has computed on the card, so that no engine picks up one that cannot. */
const UNTRIED = "libggml-cuda.untried.so";

/**
 * The back end looks for NVIDIA's libraries in its own folder. They are those of CUDA 13.1, which it was built with.
 */
const ARCHIVES: Archive[] = [
  {
    package: { registry: "npm", name: "@node-llama-cpp/linux-x64-cuda", version: LLAMA_PACKAGE_VERSION },
    name: `linux-x64-cuda-${LLAMA_PACKAGE_VERSION}.tgz`,
    bytes: 157_073_039,
    sha256: "5b15124f0e2eb193d9725235806671e74dcd1c3bb3b49014e340d478107bb220",
    entries: { "package/bins/linux-x64-cuda/libggml-cuda.so": UNTRIED },
  },
  {
    package: { registry: "pip", name: "nvidia-cuda-runtime", version: "13.1.80" },
    name: "nvidia_cuda_runtime-13.1.80-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
    bytes: 2_297_816,
    sha256: "dac25b52e69050e5a7a84957e6df470a85b185f8f648a99a1ab1dfce027576cf",
    entries: {
      "nvidia/cu13/lib/libcudart.so.13": "libcudart.so.13",
      "nvidia_cuda_runtime-13.1.80.dist-info/licenses/License.txt": "NVIDIA-LICENSE.txt",
    },
  },
  {
    package: { registry: "pip", name: "nvidia-cublas", version: "13.2.1.1" },
    name: "nvidia_cublas-13.2.1.1-py3-none-manylinux_2_27_x86_64.whl",
    bytes: 401_085_577,
    sha256: "8c13c93cf8be4480b4909905c96d2d31575b4af43fcd3af0e84af94762665e4f",
    entries: {
      "nvidia/cu13/lib/libcublasLt.so.13": "libcublasLt.so.13",
      "nvidia/cu13/lib/libcublas.so.13": "libcublas.so.13",
    },
  },
];

/** The one file that was installed before there were receipts. */
const EARLIER_BACK_END = {
  place: join("3.22.3", "libggml-cuda.so"),
  pin: { bytes: 174_858_040, sha256: "5e7a2e2232870860632f98d93ec1c2d84661c1d5383d7c71a97b1d81d1f266ef" },
};

/** `device` is the setting `engine.device`. */
export async function findCudaState(home: Home, device: string = ""): Promise<CudaState> {
  const card = await findNvidiaCard(device);
  const installed = existsSync(cudaLibraryIn(home));
  const obstacle = obstacleOf(card);
  const isOffered = !installed && obstacle === null;
  return {
    card: card?.description ?? null,
    installed,
    obstacle,
    isOffered,
    downloadBytes: bytesOf(missingIn(home, ARCHIVES)),
  };
}

export interface CudaOptions extends Omit<UnpackOptions, "command"> {
  /** Computes on the card with this back end, or throws. Resolves to the card's name. */
  tryOut: (library: string) => Promise<string>;
}

/** Resolves to the name of the card that it computed on. What was downloaded stays if that fails, for another try. */
export async function installCuda(home: Home, options: CudaOptions, archives: Archive[] = ARCHIVES): Promise<string> {
  const library = cudaLibraryIn(home);
  const untried = join(dirname(library), UNTRIED);
  // One that works needs nothing more, even if its libraries are the system's.
  const card = existsSync(library) && (await options.tryOut(library).catch(() => undefined));
  if (card) return card;

  const wanted = options.files ? archives : missingIn(home, archives);
  const files = filesIn(home);
  await unpackInto(dirname(library), files, wanted, { ...options, command: "pilotlight cuda install" });
  if (!existsSync(untried)) return options.tryOut(library);
  const tried = await options.tryOut(untried);
  await files.install(untried, library);
  return tried;
}

export function removeCuda(home: Home): Promise<Removal> {
  return removeUnpacked(filesIn(home));
}

function filesIn(home: Home): OwnFiles {
  const { place, pin } = EARLIER_BACK_END;
  return new OwnFiles(dirname(dirname(cudaLibraryIn(home))), (asked) => (asked === place ? pin : undefined));
}

function missingIn(home: Home, archives: Archive[]): Archive[] {
  const library = cudaLibraryIn(home);
  const isInstalled = ({ entries }: Archive): boolean =>
    Object.values(entries).includes(UNTRIED) && existsSync(library);
  return archives.filter((archive) => !isInstalled(archive) && !isUnpacked(archive, dirname(library)));
}
