// What a node of any of our grammars defines. The grammars name their nodes and fields much alike.
import type { Node } from "@vscode/tree-sitter-wasm";

export interface Shape {
  kind: "import" | "function" | "type" | "value" | "other";
  /** Empty for `other`. For an import, the module. */
  name: string;
  /** Tells apart what may share a name, such as overloads, or a getter and its setter. */
  variant?: string;
  /** What holds its statements or members. */
  body?: Node;
  /** Its members are independent, so a block may show some and mean the rest to stay. */
  isContainer?: boolean;
  list?: Node;
  /** A file may have several of this name, as it may have several listeners for one event. */
  mayRepeat?: boolean;
}

const WRAPPERS =
  /^(?:decorated_definition|template_declaration|ambient_declaration|global_statement|expression_statement|export_statement)$/;
const IMPORTS =
  /^(?:import_(?:from_)?statement|future_import_statement|import_declaration|use_declaration|using_directive|preproc_include|namespace_use_declaration)$/;
const FUNCTIONS =
  /^(?:(?:generator_|local_)?(?:function|method|constructor|destructor)_(?:definition|declaration|item|signature|statement|elem)|function_signature_item|abstract_method_signature|method|singleton_method|macro_definition|preproc_function_def)$/;
const TYPES =
  /^(?:(?:abstract_)?(?:class|interface|enum|struct|record|trait|namespace|union)_(?:definition|declaration|specifier|item)|class|module|internal_module|mod_item|impl_item)$/;
const DECLARATIONS = /^(?:(?:lexical|variable|field|const|var|type|property)_declaration|declaration)$/;
const DECLARATORS =
  /^(?:variable_declarator|variable_declaration|(?:const|var|type)_spec|type_alias|property_element|const_element)$/;
const FUNCTION_VALUES = /^(?:arrow_function|function_expression|function|lambda)$/;
const MAPS =
  /^(?:object|object_type|dictionary|hash|block_mapping|flow_mapping|field_declaration_list|interface_type)$/;
const LISTS = /^(?:array|list|tuple|set|block_sequence|flow_sequence)$/;
const AROUND_VALUE = /^(?:block_node|flow_node|struct_type|parenthesized_expression)$/;
export const HAS_OVERLOADS = ["java", "c-sharp", "cpp"];
const OTHER: Shape = { kind: "other", name: "" };

export function childrenOf(node: Node | null | undefined): Node[] {
  return node?.namedChildren.filter((child): child is Node => child !== null && !child.type.endsWith("comment")) ?? [];
}

function field(node: Node, ...names: string[]): Node | undefined {
  return names.map((name) => node.childForFieldName(name)).find((child) => child !== null) ?? undefined;
}

const compact = (text: string = ""): string => text.replace(/\s+/g, " ").trim();
const unquoted = (text: string = ""): string => text.replace(/^(["'`])(.*)\1$/, "$2");

export function shapeOf(node: Node, grammar: string): Shape {
  const { type } = node;
  if (type === "export_statement" && field(node, "value")) return shapeOfValue("default", field(node, "value"));
  if (WRAPPERS.test(type)) {
    const inner = childrenOf(node).at(-1);
    const shape = inner && !field(node, "source") ? shapeOf(inner, grammar) : OTHER;
    const accessor = /^@\w+\.(setter|deleter)\b/m.exec(
      type === "decorated_definition" ? (node.firstChild?.text ?? "") : "",
    );
    if (accessor) return { ...shape, variant: accessor[1] };
    const isToldByDecorator = type === "decorated_definition" && shape.name === "_";
    return isToldByDecorator
      ? { ...shape, variant: `${compact(node.firstChild?.text)} ${shape.variant ?? ""}` }
      : shape;
  }
  if (IMPORTS.test(type)) return importOf(node, grammar);
  if (grammar === "css") return ruleOf(node);
  if (FUNCTIONS.test(type) || (grammar === "cpp" && functionDeclaratorOf(node))) return functionOf(node, grammar);
  if (TYPES.test(type)) {
    const name = type === "impl_item" ? [field(node, "trait"), field(node, "type")] : [field(node, "name")];
    return {
      kind: "type",
      name: name.flatMap((part) => part?.text ?? []).join(" for "),
      body: field(node, "body"),
      isContainer: true,
    };
  }
  if (/^package_(?:clause|declaration)$/.test(type)) return { kind: "value", name: "package" };
  if (type === "string" && grammar === "python") return { kind: "value", name: "__doc__" };
  if (type === "if_statement" && /^if __name__ ==/.test(node.text)) {
    return { kind: "function", name: "__main__", body: field(node, "consequence") };
  }
  if (type === "call_expression") return registrationOf(node);
  if (/^(?:import_spec|shorthand_property_identifier|property_identifier)$/.test(type)) {
    return { kind: "value", name: node.text };
  }
  return declarationOf(node);
}

function importOf(node: Node, grammar: string): Shape {
  const group = childrenOf(node).find(({ type }) => type === "import_spec_list");
  const name = grammar === "go" ? "import" : unquoted(field(node, "source", "module_name")?.text) || compact(node.text);
  return {
    kind: "import",
    name,
    variant: /^import type\b/.exec(node.text)?.[0],
    body: group,
    isContainer: group !== undefined,
  };
}

function ruleOf(node: Node): Shape {
  const body = childrenOf(node).find(({ type }) => type === "block" || type === "keyframe_block_list");
  if (body) {
    return {
      kind: "type",
      name: compact(node.text.slice(0, body.startIndex - node.startIndex)),
      variant: node.text.startsWith("@font-face")
        ? node.text.match(/font-(?:family|weight|style) *:[^;]*/g)?.join()
        : undefined,
      body,
      isContainer: true,
    };
  }
  return node.type === "declaration" ? { kind: "value", name: node.firstNamedChild?.text ?? "" } : OTHER;
}

function functionDeclaratorOf(node: Node): Node | undefined {
  let declarator = field(node, "declarator");
  while (declarator && declarator.type !== "function_declarator") {
    declarator =
      field(declarator, "declarator") ??
      (declarator.type === "reference_declarator" ? childrenOf(declarator)[0] : undefined);
  }
  return declarator;
}

function functionOf(node: Node, grammar: string): Shape {
  const signature = functionDeclaratorOf(node) ?? node;
  const receiver = /(\w+)(?:\[.*\])?\)$/.exec(field(node, "receiver")?.text ?? "")?.[1] ?? field(node, "object")?.text;
  const name = [receiver, field(signature, "name", "declarator")?.text].filter(Boolean).join(".");
  const body = field(node, "body");
  // Python's `singledispatch` calls them all `_`.
  const hasOverloads = HAS_OVERLOADS.includes(grammar) || node.type.endsWith("_signature") || name === "_";
  const types = childrenOf(field(signature, "parameters")).map((parameter) => {
    const pointer = field(parameter, "declarator")?.text.replace(/[^*&]/g, "") ?? "";
    return compact((field(parameter, "type") ?? parameter).text) + pointer;
  });
  const qualifiers = signature === node ? [] : childrenOf(signature).filter(({ type }) => type.endsWith("_qualifier"));
  const overload = `${body ? "" : "declared "}(${types.join()})${qualifiers.map(({ text }) => text).join()}`;
  const accessor = node.children.find((child) => child?.type === "get" || child?.type === "set")?.type;
  const mayRepeat = grammar === "go" && name === "init";
  return { kind: "function", name, variant: hasOverloads ? overload : accessor, body, mayRepeat };
}

/** A test or a route: a call with a title and a function. */
function registrationOf(call: Node): Shape {
  const [title, ...rest] = childrenOf(field(call, "arguments"));
  const callback = rest.find(({ type }) => FUNCTION_VALUES.test(type));
  if (!callback || !title?.type.endsWith("string")) return OTHER;
  const callee = field(call, "function")?.text ?? "";
  const isContainer = /^(?:describe|suite|context)\b/.test(callee);
  return {
    kind: isContainer ? "type" : "function",
    name: `${callee} ${unquoted(title.text)}`,
    body: field(callback, "body"),
    isContainer,
    mayRepeat: /(?:addEventListener|\.(?:on|once|use|subscribe))$/.test(callee),
  };
}

function declarationOf(node: Node): Shape {
  const declarators = childrenOf(node).filter(({ type }) => DECLARATORS.test(type));
  if (declarators.length > 1) return OTHER;
  if (declarators[0]) return declarationOf(declarators[0]);

  const isNamed =
    DECLARATIONS.test(node.type) ||
    DECLARATORS.test(node.type) ||
    /pair$|assignment|_(?:definition|declaration|item|signature|variant|constant|def)$|^enumerator$/.test(node.type);
  const declarator = field(node, "declarator");
  const name =
    field(node, "name", "key", "left", "property") ?? (declarator && (field(declarator, "declarator") ?? declarator));
  if (!isNamed || !name || node.type.startsWith("augmented")) return OTHER;
  const value = field(node, "value", "right") ?? (node.type === "type_spec" ? field(node, "type") : undefined);
  const required = /^require\((["'].*?["'])\)/.exec(value?.text.slice(0, 300) ?? "")?.[1];
  if (required) return { kind: "import", name: unquoted(required) };
  const shape = shapeOfValue(unquoted(name.text), value);
  // `_` is no name. A file may have any number of these, such as Go's checks that a type has an interface.
  if (name.text === "_" && !node.type.endsWith("pair")) return { ...shape, variant: compact(node.text) };
  return /^type_/.test(node.type) ? { ...shape, kind: "type" } : shape;
}

function shapeOfValue(name: string, given: Node | undefined): Shape {
  const value = bareValueOf(given);
  if (value && FUNCTION_VALUES.test(value.type)) return { kind: "function", name, body: field(value, "body") };
  if (value && MAPS.test(value.type)) return { kind: "value", name, body: value, isContainer: true };
  return { kind: "value", name, list: value && LISTS.test(value.type) ? value : undefined };
}

/** Without casts, and without a call that only wraps an object, such as `defineConfig({})`. */
export function bareValueOf(node: Node | undefined): Node | undefined {
  if (!node) return undefined;
  if (AROUND_VALUE.test(node.type)) return bareValueOf(childrenOf(node).at(-1));
  if (/^(?:as|satisfies)_expression$/.test(node.type)) return bareValueOf(childrenOf(node)[0]);
  const [only, another] = node.type === "call_expression" ? childrenOf(field(node, "arguments")) : [];
  return only?.type === "object" && !another ? only : node;
}
