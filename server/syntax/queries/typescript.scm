(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @mixin
(enum_declaration name: (_) @name) @class
(enum_body [(property_identifier) @name (enum_assignment name: (_) @name)] @constant)
(type_alias_declaration name: (_) @name) @constant
(type_alias_declaration value: (_) @closure)
(internal_module name: (_) @name) @namespace
(module body: (_) @closure)
(ambient_declaration (statement_block) @closure)
(extends_clause value: (_) @base)
(extends_type_clause type: (_) @base)
(type_parameter name: (_) @name @variable)
(infer_type . (type_identifier) @name @variable) @local
(mapped_type_clause name: (_) @name @variable) @local
(index_signature name: (_) @name @variable @local)
(type_parameters) @local

(function_signature name: (_) @name parameters: (_) @parameters) @function
(function_declaration name: (_) @name return_type: (_) @type) @function
(class_body (method_definition name: (_) @name return_type: (_) @type) @function)
(class_body (method_definition (override_modifier) name: (_) @name) @function @override)
(class_body
  (method_definition (accessibility_modifier) @_access name: (_) @name) @function @private
  (#eq? @_access "private"))
(class_body (method_signature name: (_) @name parameters: (_) @parameters) @function)
(abstract_method_signature name: (_) @name parameters: (_) @parameters) @function
(interface_body (method_signature name: (_) @name parameters: (_) @parameters) @function)
(interface_body (property_signature name: (_) @name type: (_)? @type) @variable)
(object_type [(method_signature name: (_) @name) (property_signature name: (_) @name)] @key)
[(function_type) (call_signature) (construct_signature) (constructor_type)] @closure
(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @variable
(public_field_definition name: (_) @name !type value: (_ parameters: (_) @parameters)) @function
(variable_declarator name: (identifier) @name type: (_) @type) @variable
; A declared type, not the function after it, says what a call may pass.
(variable_declarator name: (identifier) @name !type value: (_ parameters: (_) @parameters)) @function

(required_parameter pattern: (identifier) @name type: (_)? @type) @variable
(required_parameter value: (_)) @optional
(required_parameter pattern: (rest_pattern)) @rest
(required_parameter pattern: (this)) @ignored
(optional_parameter) @optional
((required_parameter type: (_) @_type) @optional (#match? @_type "[:|] void$"))
(optional_parameter pattern: (identifier) @name type: (_)? @type) @variable
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type) @field

(import_require_clause (identifier) @name source: (string (_) @module)) @import
(export_statement "=" @name (_) @value) @export
(export_statement declaration: (ambient_declaration [
  (_ name: (_) @name @value)
  (_ (variable_declarator name: (identifier) @name @value))
] @export))

(type_identifier) @reference
; The labels of a tuple's members.
(tuple_type [(required_parameter name: (identifier) @unread) (optional_parameter name: (identifier) @unread)])
(type_predicate name: (identifier) @unread)
(nested_type_identifier module: (_) @receiver name: (_) @reference)
