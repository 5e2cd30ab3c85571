import { formatBytes } from "../../service/protocol/format";
import { type Advice, FIT_TITLES, type ModelListing, SOURCE_TITLES } from "../../service/protocol/models";
import type { Pick } from "../picks";

export function modelPick(model: ModelListing, run: Pick["run"], advice?: Advice): Pick {
  const { name, source, installed, licence, partialBytes, usedFor } = model;
  const fit = installed ? undefined : advice?.fits[name];
  const facts = [
    usedFor.length > 0 && `in use: ${usedFor.join(", ")}`,
    !installed && Object.values(advice?.recommended ?? {}).includes(name) && "recommended",
    (installed || model.downloadBytes !== null) && formatBytes(installed ? model.bytes : (model.downloadBytes ?? 0)),
    licence,
    fit && FIT_TITLES[fit],
    partialBytes > 0 && `${formatBytes(partialBytes)} downloaded so far`,
    source !== "catalogue" && installed && SOURCE_TITLES[source],
  ];
  return {
    label: name,
    description: facts.filter(Boolean).join(" · "),
    detail: model.problem?.problem ?? model.summary,
    run,
  };
}
