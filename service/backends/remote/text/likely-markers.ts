// For a server that shows nothing of its vocabulary: the control tokens of the open model families.
import { MarkerBreaks } from "../marker-breaks";
import { ALL_NAMES } from "../marker-names";

/** Code seldom has these, so a tag with a bar at either end, or with one of these prefixes, needs no name. */
const SHAPES = [
  /^<[|\uff5c]|[|\uff5c]>$/,
  /^<\/?(?:ifm\||seed:|mm:|minimax:|think:)/,
  /^<\]\w+\[>$/,
  /^<\/?(?:tool|arg|start_of|end_of|begin_of|beginning_of|jupyter|issue|commit|pr|extra_id)_\w+>$/,
  /^<(?:SPECIAL_\d+|unused\d+|[A-Z_]+_TOKEN)>$/,
  /^<\/?(?:think|bos|eos|pad|unk|sop|eop|sep|repo_name|empty_output|PRE|SUF|MID|EOT|PAD|UNK|CLS|SEP)>$/,
  /^\[\/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+|CALL_ID|ARGS|THINK|IMG|PREFIX|SUFFIX|MIDDLE|MASK)\]$/,
];
const ODD_MARKERS = ["[gMASK]", "[sMASK]", "]~!b[", "]~b]", "[e~["];
/** Plain text in Zeta's prompts, which the model must get as it was trained. */
const ZETA_CURSOR = "<|user_cursor|>";

export function breaksOfLikelyMarkers(): MarkerBreaks {
  const isLikely = (tag: string): boolean =>
    tag !== ZETA_CURSOR && (ALL_NAMES.includes(tag) || SHAPES.some((shape) => shape.test(tag)));
  return new MarkerBreaks((tags) => tags.filter(isLikely), ODD_MARKERS);
}
