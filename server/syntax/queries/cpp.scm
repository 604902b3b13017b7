(namespace_definition name: (_) @name) @namespace
(class_specifier name: (_) @name body: (_)) @class
((class_specifier name: (_) @unread !body) . ";")
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration name: (_) @name) @constant

(function_declarator declarator: [(field_identifier) (qualified_identifier)] @name parameters: (_) @parameters) @function
(function_declarator declarator: (_) @name (virtual_specifier)) @function @override
(field_declaration_list
  [(declaration !type declarator: (function_declarator declarator: (identifier) @name) @constructor)
   (function_definition !type declarator: (function_declarator declarator: (identifier) @name)) @constructor])
(lambda_expression) @closure

(optional_parameter_declaration) @optional
(optional_parameter_declaration declarator: (identifier) @name) @variable
(variadic_parameter_declaration) @rest
(reference_declarator (identifier) @name @variable)
(parameter_declaration type: (_) @type declarator: [(identifier) @name (_ (identifier) @name)]) @variable
(declaration type: (_) @type declarator: (init_declarator declarator: [(identifier) @name (_ (identifier) @name)]) @variable)
(field_declaration type: (_) @type declarator: [(field_identifier) @name (pointer_declarator (field_identifier) @name)]) @field
(for_range_loop declarator: (identifier) @name @variable)
(type_parameter_declaration (type_identifier) @name @variable)
(variadic_type_parameter_declaration (type_identifier) @name @variable)
(optional_type_parameter_declaration name: (_) @name @variable)
(template_parameter_list) @local

(using_declaration "namespace" (_) @path @name (#set! name "*")) @import

(qualified_identifier name: [(identifier) (type_identifier)] @reference) @qualified
(qualified_identifier name: (qualified_identifier name: [(identifier) (type_identifier)] @reference)) @qualified
(qualified_identifier name: [(template_type name: (_) @reference) (template_function name: (_) @reference)]) @qualified
(qualified_identifier name: (qualified_identifier name: (template_type name: (_) @reference))) @qualified
(call_expression function: (qualified_identifier name: (identifier) @reference) arguments: (_) @arguments)
(new_expression type: (type_identifier) @reference arguments: (argument_list) @arguments)
(parameter_pack_expansion) @spread
