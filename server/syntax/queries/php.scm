(namespace_definition name: (_) @name body: (_)) @namespace
(namespace_definition name: (_) @name !body) @namespace @to_end
(class_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @mixin
(interface_declaration name: (_) @name) @mixin
((anonymous_class "class" @name) @class (#set! name ""))
(base_clause [(name) (qualified_name)] @base)
(class_interface_clause [(name) (qualified_name)] @base)
(use_declaration [(name) (qualified_name)] @base)
(use_as_clause (name) @name .) @variable

(function_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @type) @function
(method_declaration name: (_) @name parameters: (_) @parameters return_type: (_)? @type) @function
((method_declaration name: (_) @name) @constructor (#eq? @name "__construct"))
((method_declaration name: (_) @name) @function @override (#match? @name "^__"))
((method_declaration (visibility_modifier) @_access name: (_) @name) @function @private (#eq? @_access "private"))
[(anonymous_function) (arrow_function)] @closure
(const_element . (name) @name) @constant
(enum_case name: (_) @name) @constant
(function_call_expression
  function: (name) @_define
  arguments: (arguments . (argument (_ (string_content) @name)))
  (#eq? @_define "define")) @constant

(simple_parameter type: (_)? @type name: (_) @name) @variable
(simple_parameter default_value: (_)) @optional
(variadic_parameter name: (_) @name) @variable @rest
(property_promotion_parameter type: (_)? @type name: (_) @name) @variable
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @name)) @field
(property_promotion_parameter default_value: (_)) @optional
(property_declaration type: (_)? @type (property_element name: (variable_name (name) @name))) @field
(assignment_expression left: (variable_name) @name right: (_) @value) @variable
(assignment_expression
  left: (member_access_expression object: (_) @_this name: (name) @name)
  right: (_) @value
  (#eq? @_this "$this")) @field
(foreach_statement "as" [(variable_name) @name (pair (variable_name) @name)] @variable)

(namespace_use_clause . [(name) @name (qualified_name (name) @name)] @path !alias) @import
(namespace_use_clause . [(name) (qualified_name)] @path alias: (name) @name) @import
(namespace_use_declaration (namespace_name) @prefix body: (_) @prefixed)
([
  (require_expression (binary_expression left: (name) @_folder right: (_ . (string_content) @module @name .)))
  (require_once_expression (binary_expression left: (name) @_folder right: (_ . (string_content) @module @name .)))
] @import
  (#eq? @_folder "__DIR__")
  (#set! relative)
  (#set! name ""))

(name) @reference
(qualified_name (name) @reference) @qualified
(class_constant_access_expression . (_) @receiver (name) @reference .)
(function_call_expression function: [(name) @reference (qualified_name (name) @reference)] arguments: (_) @arguments)
(member_call_expression object: (_) @receiver name: (name) @reference arguments: (_) @arguments)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @reference arguments: (_) @arguments)
(scoped_call_expression scope: (_) @receiver name: (name) @reference arguments: (_) @arguments)
(object_creation_expression [(name) @reference (qualified_name (name) @reference)] (arguments) @arguments)
(object_creation_expression [(name) @reference @call (qualified_name (name) @reference @call)] .)
(function_call_expression function: (name) @reads_rest (#match? @reads_rest "^func_(get|num)_arg"))
(argument name: (name) @label) @labelled
[(argument (variadic_unpacking)) (variadic_placeholder)] @spread
(variable_name (name) @unread)
(namespace_name (name) @unread)
(namespace_use_clause [(name) @unread (qualified_name (name) @unread)])
(member_access_expression name: (name) @unread)
(nullsafe_member_access_expression name: (name) @unread)

; This covers polyfills too, whose removal leaves PHP's own function.
([(if_statement condition: (_) @_test)
  (conditional_expression condition: (_) @_test)
  (binary_expression left: (_) @_test operator: ["&&" "||" "and" "or"])] @excused
  (#match? @_test "(method|class|function|interface)_exists\\s*\\(|\\bdefined\\s*\\("))
(function_call_expression function: (name) @_test (#match? @_test "_exists$")) @excused
(try_statement body: (_) @excused (catch_clause type: (_) @_errors) (#match? @_errors "\\b(ArgumentCount|Type)Error"))
(compound_statement
  (expression_statement (member_call_expression name: (name) @_expect arguments: (_) @_errors))
  (#eq? @_expect "expectException")
  (#match? @_errors "\\b(ArgumentCount|Type)?Error\\b")) @excused

(expression_statement
  (function_call_expression function: (name) @_callee) @debugger
  (#any-of? @_callee "dd" "xdebug_break"))
(member_call_expression
  object: (function_call_expression function: (name) @_runner)
  name: (name) @focused_test
  (#eq? @focused_test "only")
  (#any-of? @_runner "it" "test" "describe"))
