(namespace_declaration name: (_) @name) @namespace
(file_scoped_namespace_declaration name: (_) @name) @namespace @to_end
[
  (class_declaration name: (_) @name)
  (struct_declaration name: (_) @name)
  (record_declaration name: (_) @name)
  (enum_declaration name: (_) @name)
] @class
(interface_declaration name: (_) @name) @mixin
(base_list (_) @base)
(event_declaration name: (_) @name) @variable
[(enum_member_declaration name: (_) @name) (delegate_declaration name: (_) @name)] @constant
; Source generators add to partial classes, and a primary constructor is not among the members.
(class_declaration (modifier) @dynamic (#eq? @dynamic "partial"))
[(class_declaration (parameter_list) @dynamic) (record_declaration (parameter_list) @dynamic)]

(method_declaration returns: (_) @type name: (_) @name parameters: (_) @parameters) @function
((method_declaration (modifier) @_modifier name: (_) @name) @function @override (#eq? @_modifier "override"))
(local_function_statement name: (_) @name parameters: (_) @parameters) @function
(constructor_declaration name: (_) @name parameters: (_) @parameters) @constructor
[(lambda_expression) (anonymous_method_expression) (accessor_declaration)] @closure
(property_declaration type: (_) @type name: (_) @name) @variable

(parameter type: (_)? @type name: (_) @name) @variable
(parameter "=") @optional
((parameter (modifier) @_modifier) @self (#eq? @_modifier "this"))
(parameter_list type: (_) @ignored name: (_) @name @variable @rest)
(variable_declaration type: (_) @type (variable_declarator name: (_) @name) @variable)
(variable_declarator name: (_) @name (object_creation_expression) @value) @variable
(implicit_parameter) @name @variable
(foreach_statement left: (identifier) @name @variable)
[(declaration_expression name: (_) @name) (declaration_pattern name: (_) @name) (type_parameter name: (_) @name)] @variable
[(type_parameter_list) @local (delegate_declaration parameters: (_) @local)]

(using_directive !name [(identifier) (qualified_name)] @path @name (#set! name "*")) @import
(using_directive name: (_) @name [(identifier) (qualified_name)] @path) @import

(identifier) @reference
(qualified_name name: [(identifier) @reference (generic_name (identifier) @reference)]) @qualified
(member_access_expression name: [(identifier) @reference (generic_name (identifier) @reference)]) @qualified
(invocation_expression
  function: [
    (identifier) @reference
    (generic_name (identifier) @reference)
    (member_access_expression name: [(identifier) @reference (generic_name (identifier) @reference)])
  ]
  arguments: (_) @arguments)
(object_creation_expression type: [(identifier) @reference (generic_name (identifier) @reference)] arguments: (_) @arguments)
(argument name: (_) @label) @labelled
[
  (member_binding_expression name: [(identifier) @unread (generic_name (identifier) @unread)])
  (alias_qualified_name name: [(identifier) @unread (generic_name (identifier) @unread)])
  (anonymous_object_creation_expression (identifier) @unread . "=")
  (attribute_argument name: (_) @unread)
  (with_initializer . (identifier) @unread)
  (subpattern . (identifier) @unread)
  (tuple_element name: (_) @unread)
  (labeled_statement (identifier) @unread)
  (goto_statement (identifier) @unread)
]
(initializer_expression (assignment_expression left: (identifier) @unread))

((invocation_expression function: (_) @_callee) @debugger (#match? @_callee "^(System\\.Diagnostics\\.)?Debugger\\.(Break|Launch)$"))
