// How each language declares names and nests scopes, in the terms of its tree-sitter grammar.
import type { Node } from "@vscode/tree-sitter-wasm";

/**
 * - `hoisted`: visible throughout the nearest scope
 * - `named`: a function's or class's own name, visible throughout the scope around that
 * - `sequential`: visible from its value's end on. Another of the same name is another variable.
 * - `assigned`: visible throughout the function. Another of the same name is the same variable.
 * - `parameter`: visible in its function's body, and not in the list of parameters
 * - `iterated`: visible throughout a comprehension, but not in what it iterates over
 */
export type Binding = "hoisted" | "named" | "sequential" | "assigned" | "parameter" | "iterated";

/** Each list is words. A *slot* is `type.field`, or `type` for any child of such a node. */
export interface Scoping {
  /** The nodes that name a variable, a function or a type. */
  names: string;
  /** The nodes that can name nothing but a member. */
  memberNames?: string;
  functions: string;
  classes?: string;
  blocks: string;
  /** The slots that pass a name up to whatever declares it, as in destructuring. */
  patterns?: string;
  /** The slots that declare the name in them. */
  declares: Partial<Record<Binding, string>>;
  /** The slots of names that another module has chosen. Changing one imports something else. */
  imports?: string;
  /** The slots whose name is no variable, such as a keyword argument's. */
  foreign?: string;
  isForeign?: (node: Node, parent: Node) => boolean;
  /** The nodes, and their parents, in which one word is both a key and a variable. */
  shorthands?: string;
  isShorthand?: (node: Node, parent: Node) => boolean;
  /** The slots that hold a type, where a variable may share its type's name. */
  types?: string;
  /** What a class calls itself. */
  selves?: string;
  /** The functions in which that is another object, unless they are the class's own methods. */
  rebindsSelf?: string;
  /** Where a member is visible without that. */
  bareMembers?: "in-body" | "everywhere";
  /** The method in which assigning to a member declares it. */
  initializer?: string;
  /** A method and a variable may share a name. */
  keepsCallsApart?: boolean;
  /** In a pattern, such a name is a constant to match and not a new variable. */
  constants?: RegExp;
}

function isField(node: Node, parent: Node, field: string): boolean {
  return parent.childForFieldName(field)?.id === node.id;
}

const PYTHON: Scoping = {
  names: "identifier",
  functions: "function_definition lambda",
  classes: "class_definition",
  blocks: "list_comprehension set_comprehension dictionary_comprehension generator_expression",
  patterns: `pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern typed_parameter
    default_parameter.name typed_default_parameter.name aliased_import.alias dotted_name`,
  declares: {
    named: "function_definition.name class_definition.name",
    assigned: `assignment.left for_statement.left as_pattern_target except_clause.alias named_expression.name
      import_statement.name import_from_statement.name`,
    parameter: "parameters lambda_parameters",
    iterated: "for_in_clause.left",
  },
  imports: "dotted_name",
  foreign: "keyword_argument.name keyword_pattern",
  // The path of a module, as opposed to the name that an import binds.
  isForeign: (_, { type, parent, childCount, nextSibling }) =>
    type === "dotted_name" &&
    (childCount > 1 || nextSibling?.type === "import" || !/^import_(?:from_)?statement$/.test(parent?.type ?? "")),
  selves: "self cls",
  bareMembers: "in-body",
  initializer: "__init__",
};

const JAVASCRIPT: Scoping = {
  names: "identifier type_identifier shorthand_property_identifier shorthand_property_identifier_pattern",
  memberNames: "property_identifier private_property_identifier",
  functions: `function_declaration function_expression generator_function generator_function_declaration arrow_function
    method_definition function_signature method_signature abstract_method_signature call_signature construct_signature
    function_type constructor_type`,
  classes: "class_body",
  blocks: `statement_block for_statement for_in_statement catch_clause switch_body class class_declaration
    abstract_class_declaration interface_declaration type_alias_declaration index_signature conditional_type`,
  patterns: `variable_declarator.name object_pattern array_pattern rest_pattern pair_pattern.value
    assignment_pattern.left object_assignment_pattern.left required_parameter.pattern optional_parameter.pattern`,
  declares: {
    hoisted: `lexical_declaration formal_parameters arrow_function.parameter catch_clause.parameter for_in_statement.left
      function_expression.name generator_function.name class.name import_clause import_specifier namespace_import
      type_parameter.name mapped_type_clause.name index_signature.name infer_type enum_declaration.name
      field_definition.property public_field_definition.name`,
    named: `function_declaration.name generator_function_declaration.name function_signature.name method_definition.name
      class_declaration.name abstract_class_declaration.name interface_declaration.name type_alias_declaration.name`,
    assigned: "variable_declaration",
  },
  imports: "import_specifier.name",
  foreign: "export_specifier.alias namespace_export required_parameter.name optional_parameter.name",
  isForeign: (node, parent) =>
    (parent.type === "import_specifier" &&
      parent.childForFieldName("alias") !== null &&
      isField(node, parent, "name")) ||
    (parent.type === "export_specifier" && parent.parent?.parent?.childForFieldName("source") !== null) ||
    (/^jsx_\w+_element$/.test(parent.type) && /^[a-z]/.test(node.text)),
  shorthands: "shorthand_property_identifier shorthand_property_identifier_pattern",
  selves: "this",
  rebindsSelf:
    "function_declaration function_expression generator_function generator_function_declaration method_definition",
};

const GO: Scoping = {
  names: "identifier type_identifier",
  functions: "function_declaration method_declaration func_literal function_type method_elem",
  blocks: `block if_statement for_statement expression_switch_statement type_switch_statement expression_case
    default_case type_case communication_case`,
  patterns: "expression_list",
  declares: {
    hoisted: `parameter_declaration.name variadic_parameter_declaration.name type_spec.name type_alias.name`,
    named: "function_declaration.name",
    sequential: `short_var_declaration.left range_clause.left receive_statement.left type_switch_statement.alias
      var_spec.name const_spec.name`,
  },
  // Only its type says whether a literal's key is a field or a variable, and most are fields.
  isForeign: (_, parent) => parent.type === "literal_element" && parent.nextSibling?.type === ":",
};

const RUST: Scoping = {
  names: "identifier type_identifier shorthand_field_identifier",
  functions: "function_item function_signature_item closure_expression function_type",
  classes: "declaration_list",
  blocks: "block for_expression if_expression while_expression match_arm",
  patterns: `tuple_pattern tuple_struct_pattern struct_pattern field_pattern ref_pattern mut_pattern reference_pattern
    slice_pattern captured_pattern or_pattern`,
  declares: {
    hoisted: `parameter.pattern closure_parameters const_item.name static_item.name struct_item.name enum_item.name
      type_item.name trait_item.name`,
    named: "function_item.name function_signature_item.name",
    sequential: "let_declaration.pattern let_condition.pattern for_expression.pattern match_pattern",
  },
  foreign: "enum_variant.name macro_invocation.macro lifetime label attribute",
  // A macro's arguments are not parsed, so the name of a field or of an argument there looks like any other.
  isForeign: (node, parent) => parent.type === "token_tree" && /^[:=]$/.test(node.nextSibling?.type ?? ""),
  isShorthand: ({ previousSibling, nextSibling }, parent) =>
    parent.type === "token_tree" &&
    parent.firstChild?.type === "{" &&
    /^\p{Lu}/u.test(parent.previousSibling?.text ?? "") &&
    /^[{,][,}]$/.test(`${previousSibling?.type ?? ""}${nextSibling?.type ?? ""}`),
  shorthands: "shorthand_field_initializer shorthand_field_identifier",
  constants: /^\p{Lu}/u,
};

const JAVA: Scoping = {
  names: "identifier type_identifier",
  functions: "method_declaration constructor_declaration lambda_expression",
  classes: "class_body interface_body enum_body",
  blocks: `block constructor_body for_statement enhanced_for_statement catch_clause try_with_resources_statement
    switch_block record_declaration`,
  declares: {
    hoisted: "formal_parameter.name catch_formal_parameter.name inferred_parameters lambda_expression.parameters",
    named: `method_declaration.name class_declaration.name interface_declaration.name enum_declaration.name
      record_declaration.name`,
    sequential: "variable_declarator.name enhanced_for_statement.name resource.name instanceof_expression.name",
  },
  foreign: "element_value_pair.key scoped_identifier labeled_statement break_statement continue_statement",
  selves: "this",
  bareMembers: "everywhere",
  keepsCallsApart: true,
};

const C_SHARP: Scoping = {
  names: "identifier implicit_parameter",
  functions: `method_declaration constructor_declaration local_function_statement lambda_expression
    anonymous_method_expression operator_declaration indexer_declaration delegate_declaration`,
  classes: "declaration_list",
  blocks: `block for_statement foreach_statement catch_clause using_statement switch_section switch_expression_arm
    class_declaration record_declaration query_expression`,
  patterns: "tuple_pattern",
  declares: {
    hoisted: "parameter.name lambda_expression.parameters catch_declaration.name property_declaration.name",
    named: "method_declaration.name local_function_statement.name class_declaration.name record_declaration.name",
    sequential: `variable_declarator.name foreach_statement.left declaration_expression.name declaration_pattern.name
      from_clause.name`,
  },
  foreign: "argument.name attribute_argument.name enum_member_declaration.name using_directive",
  types: `property_declaration.type parameter.type variable_declaration.type method_declaration.returns
    local_function_statement.type object_creation_expression.type cast_expression.type foreach_statement.type
    declaration_pattern.type declaration_expression.type catch_declaration.type as_expression.right is_expression.right
    typeof_expression default_expression array_type nullable_type type_argument_list base_list`,
  // The members that `new T { Name = … }` and `new { Name = … }` set.
  isForeign: (node, parent) =>
    node.nextSibling?.type === "=" &&
    (parent.parent?.type === "initializer_expression" || parent.type === "anonymous_object_creation_expression"),
  selves: "this",
  bareMembers: "everywhere",
};

const C: Scoping = {
  names: "identifier type_identifier",
  memberNames: "field_identifier",
  functions: "function_definition lambda_expression preproc_function_def",
  classes: "field_declaration_list",
  blocks: "compound_statement for_statement for_range_loop if_statement while_statement switch_statement catch_clause",
  patterns: `init_declarator.declarator pointer_declarator.declarator reference_declarator array_declarator.declarator
    function_declarator.declarator parenthesized_declarator structured_binding_declarator`,
  declares: {
    hoisted: `parameter_declaration.declarator optional_parameter_declaration.declarator field_declaration.declarator
      type_definition.declarator preproc_def.name preproc_params enumerator.name`,
    named: "function_definition.declarator preproc_function_def.name",
    sequential: "declaration.declarator for_range_loop.declarator",
  },
  // A prototype's parameters are in no scope.
  isForeign: (_, parent) => {
    let outer: Node | null = parent;
    let isParameter = false;
    for (; outer && /declarator$|parameter_(?:declaration|list)$/.test(outer.type); outer = outer.parent)
      isParameter ||= outer.type === "parameter_list";
    return isParameter && !/^(?:function_definition|lambda_expression|catch_clause)$/.test(outer?.type ?? "");
  },
  selves: "this",
  bareMembers: "everywhere",
};

/** By grammar. */
export const SCOPINGS: Partial<Record<string, Scoping>> = {
  python: PYTHON,
  javascript: JAVASCRIPT,
  typescript: JAVASCRIPT,
  tsx: JAVASCRIPT,
  go: GO,
  rust: RUST,
  java: JAVA,
  "c-sharp": C_SHARP,
  cpp: C,
};
