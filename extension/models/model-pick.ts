import { formatBytes } from "../../service/base/bytes";
import { type Advice, FIT_TITLES, type ModelListing, SOURCE_TITLES } from "../../service/protocol/models";
import { usesOf } from "../../service/protocol/roles";
import type { PickItem } from "../editor/picks";

export function modelPick(model: ModelListing, run: PickItem["run"], advice?: Advice): PickItem {
  const { name, source, installed, licence, partialBytes, usedFor, problem } = model;
  const fit = installed ? undefined : advice?.fits[name];
  const facts = [
    problem && "cannot be used",
    usedFor.length > 0 && `${problem ? "chosen" : "in use"}: ${usesOf(usedFor, ", ")}`,
    !installed && Object.values(advice?.recommended ?? {}).includes(name) && "recommended",
    (installed || model.downloadBytes !== null) && formatBytes(installed ? model.bytes : (model.downloadBytes ?? 0)),
    licence,
    fit && FIT_TITLES[fit],
    partialBytes > 0 && `${formatBytes(partialBytes)} downloaded so far`,
    installed && SOURCE_TITLES[source],
  ];
  return {
    label: problem ? `$(warning) ${name}` : name,
    description: facts.filter(Boolean).join(" · "),
    // The path tells apart two files of one name. A problem gives it too.
    detail: problem?.problem ?? [model.path, model.summary].filter(Boolean).join(" · "),
    run,
  };
}
