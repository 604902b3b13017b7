[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name)] @class
(trait_item name: (_) @name) @mixin
(trait_item bounds: (trait_bounds (_) @base))
(impl_item type: (_) @owner) @closure
(mod_item name: (_) @name body: (_)) @namespace
(enum_variant name: (_) @name) @constant
[(const_item name: (_) @name) (static_item name: (_) @name) (type_item name: (_) @name)] @constant
(field_declaration name: (_) @name type: (_) @type) @field

(function_item name: (_) @name parameters: (_) @parameters return_type: (_)? @type) @function
(function_signature_item name: (_) @name parameters: (_) @parameters) @function
(impl_item trait: (_) body: (_ (function_item name: (_) @name) @function @override))
(impl_item trait: (_) body: (_ [(type_item name: (_) @name) (const_item name: (_) @name)] @constant @override))
(closure_expression) @closure

(self_parameter) @self
(parameter pattern: (self)) @self
(attribute_item) @ignored
(variadic_parameter) @rest
(parameter pattern: (identifier) @name type: (_) @type) @variable
(let_declaration pattern: (identifier) @name type: (_)? @type value: (_)? @value) @variable
(let_declaration pattern: (identifier) @name value: (struct_expression name: (_) @type)) @variable
(closure_parameters (identifier) @name @variable)
(for_expression pattern: (identifier) @name @variable)
[(type_parameter name: (_) @name @variable) (const_parameter name: (_) @name @variable)]
(type_parameters) @local
(shorthand_field_identifier) @name @variable
([
  (tuple_pattern (identifier) @name @variable)
  (tuple_struct_pattern (identifier) @name @variable)
  (slice_pattern (identifier) @name @variable)
  (match_pattern . (identifier) @name @variable)
  (field_pattern pattern: (identifier) @name @variable)
  (reference_pattern (identifier) @name @variable)
  (ref_pattern (identifier) @name @variable)
  (mut_pattern (identifier) @name @variable)
  (captured_pattern . (identifier) @name @variable)
]
  (#match? @name "^[a-z_]"))

(mod_item name: (_) @name @module !body) @import
(extern_crate_declaration name: (_) @path alias: (_) @name) @import
(use_declaration argument: [(identifier) @name (scoped_identifier name: (_) @name)] @path @import)
(use_list [(identifier) @name (self) @name (scoped_identifier name: (_) @name)] @path @import)
(use_as_clause path: (_) @path alias: (_) @name) @import
(use_wildcard (_)? @path "*" @name) @import
(scoped_use_list path: (_) @prefix list: (_) @prefixed)
(use_declaration . argument: (_) @hidden)

[(identifier) (type_identifier)] @reference
(scoped_identifier path: (_) @receiver name: (_) @reference)
(scoped_identifier !path "::" @receiver name: (_) @reference)
(scoped_type_identifier !path "::" @receiver name: (_) @reference)
(scoped_type_identifier path: (_) @receiver name: (_) @reference)
(call_expression
  function: [
    (identifier) @reference
    (scoped_identifier name: (_) @reference)
    (field_expression value: (_) @receiver field: (field_identifier) @reference)
  ]
  arguments: (_) @arguments)
[
  (token_tree (identifier) @unread)
  (token_tree_pattern (identifier) @unread)
  (token_repetition (identifier) @unread)
  (token_repetition_pattern (identifier) @unread)
]
(macro_invocation macro: (identifier) @unread)
(extern_crate_declaration name: (_) @unread)
(macro_definition name: (_) @unread)
(attribute (identifier) @unread)
(lifetime (identifier) @unread)
(label (identifier) @unread)
(type_binding name: (_) @unread)

((macro_invocation macro: (identifier) @_macro) @debugger (#eq? @_macro "dbg"))
