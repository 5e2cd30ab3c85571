import { expect } from "vitest";

export function expectOneMessage({ code, stdout, stderr }, pattern) {
  expect(stderr).toMatch(pattern);
  expect(stderr).toMatch(/^pilotlight: [^\n]+\n$/);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
}
