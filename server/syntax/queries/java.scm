(package_declaration [(identifier) (scoped_identifier)] @name) @namespace @to_end
[(class_declaration name: (_) @name) (enum_declaration name: (_) @name) (record_declaration name: (_) @name)] @class
[(interface_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @mixin
(object_creation_expression "new" @name type: (_) @base (class_body) (#set! name "")) @class
(superclass (_) @base)
(type_list (_) @base)
; Lombok writes members that the source does not show.
((modifiers [(marker_annotation name: (_) @dynamic) (annotation name: (_) @dynamic)])
  (#match? @dynamic "^(Data|Value|Getter|Setter|Builder|With|\\w+ArgsConstructor)$"))

(method_declaration type: (_) @type name: (_) @name parameters: (_) @parameters) @function
((method_declaration (modifiers) @_modifiers name: (_) @name) @function @override (#match? @_modifiers "@Override"))
(method_declaration (modifiers "private") name: (_) @name) @function @private
(constructor_declaration name: (_) @name parameters: (_) @parameters) @constructor
(record_declaration parameters: (_ (formal_parameter name: (_) @name @field)))
(lambda_expression) @closure
(enum_constant name: (_) @name) @constant
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name) @variable)
(constant_declaration declarator: (variable_declarator name: (_) @name) @constant)

(formal_parameter type: (_) @type name: (_) @name) @variable
(spread_parameter (variable_declarator name: (_) @name)) @variable @rest
(receiver_parameter) @ignored
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @name) @variable)
(enhanced_for_statement type: (_) @type name: (_) @name @variable)
(lambda_expression parameters: (identifier) @name @variable)
(inferred_parameters (identifier) @name @variable)
(catch_formal_parameter name: (_) @name @variable)
(resource name: (_) @name @variable)
(instanceof_expression name: (_) @name @variable)
(type_parameter (type_identifier) @name @variable)
(type_parameters) @local

(import_declaration (scoped_identifier name: (_) @name) @path .) @import
(import_declaration (_) @path (asterisk) @name) @import

[(identifier) (type_identifier)] @reference
(field_access object: (_) @receiver field: (_) @reference)
(scoped_type_identifier (type_identifier) @reference .) @qualified
(scoped_identifier name: (_) @reference) @qualified
(method_invocation object: (_)? @receiver name: (_) @reference arguments: (_) @arguments)
(method_reference . (_) @receiver (identifier) @reference)
(object_creation_expression
  type: [(type_identifier) @reference (generic_type . (type_identifier) @reference)]
  arguments: (_) @arguments)
(explicit_constructor_invocation constructor: (super) @reference arguments: (_) @arguments)
(element_value_pair key: (_) @unread)
(switch_label (identifier) @unread)
[(labeled_statement (identifier) @unread) (break_statement (_) @unread) (continue_statement (_) @unread)]
