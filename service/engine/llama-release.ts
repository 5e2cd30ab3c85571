/**
 * The pinned llama.cpp. The hashes that go with it are in scripts/build/llama.ts and service/models/download/cuda.ts.
 */
export const LLAMA_RELEASE = "v0.9.0";
/** Of the node-llama-cpp packages that carry it. */
export const LLAMA_PACKAGE_VERSION = "3.22.3";
