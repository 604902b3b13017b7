(type_spec name: (_) @name) @class
(type_spec name: (_) @name type: (interface_type)) @mixin
(type_alias name: (_) @name type: (_) @value) @constant
(field_declaration !name type: (_) @base)
; An embedded type is a field of its own name too.
(field_declaration
  !name
  type: [(type_identifier) @name (qualified_type name: (_) @name) (generic_type type: (type_identifier) @name)] @type) @field
(interface_type (type_elem (_) @base))
(field_declaration name: (_) @name @field type: (_) @type)

(function_declaration name: (_) @name parameters: (_) @parameters result: (_)? @type) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  parameters: (_) @parameters
  result: (_)? @type) @function
(method_elem name: (_) @name parameters: (_) @parameters) @function
[(func_literal) (function_type)] @closure

(parameter_declaration) @several
(parameter_declaration name: (_) @name @variable type: (_) @type)
(variadic_parameter_declaration) @rest
(variadic_parameter_declaration name: (_) @name) @variable
(type_parameter_declaration name: (_) @name @variable)
(type_parameter_list) @local
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (generic_type (type_arguments (type_elem (type_identifier) @name @variable)))
    (pointer_type (generic_type (type_arguments (type_elem (type_identifier) @name @variable))))
  ])))
(const_spec name: (identifier) @name @constant)
(var_spec name: (identifier) @name @variable type: (_)? @type)
(short_var_declaration left: (expression_list (identifier) @name @variable))
(short_var_declaration
  left: (expression_list . (identifier) @name @variable)
  right: (expression_list . [
    (call_expression) @value
    (composite_literal type: (_) @type)
    (unary_expression operand: (composite_literal type: (_) @type))
  ]))
(range_clause left: (expression_list (identifier) @name @variable))
(receive_statement left: (expression_list (identifier) @name @variable))
(type_switch_statement alias: (expression_list (identifier) @name @variable))

(import_spec name: (package_identifier) @name path: (_ (_) @module)) @import
(import_spec !name path: (_ (_) @module @name)) @import
(import_spec name: (dot) @name path: (_ (_) @module) (#set! name "*")) @import

[(identifier) (type_identifier)] @reference
(selector_expression operand: (_) @receiver field: (_) @reference)
(qualified_type package: (_) @receiver name: (_) @reference)
(call_expression function: [(identifier) @reference (selector_expression field: (_) @reference)] arguments: (_) @arguments)
(variadic_argument) @spread
; One call can supply several arguments.
(argument_list . (call_expression) @spread .)
(keyed_element key: (literal_element (identifier) @unread))

((call_expression function: (_) @_callee) @debugger (#eq? @_callee "runtime.Breakpoint"))
(call_expression function: (identifier) @focused_test (#any-of? @focused_test "FIt" "FDescribe" "FContext" "FWhen" "FEntry"))
