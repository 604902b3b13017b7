; Shared by C and C++.

(function_declarator declarator: (identifier) @name parameters: (_) @parameters) @function
(function_definition
  declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @function
(function_definition) @closure
(function_definition
  (storage_class_specifier) @_static
  declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]
  (#eq? @_static "static")) @function @private
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)] @constant
; A macro that is defined only where it is lacking comes from elsewhere too.
(preproc_ifdef name: (_) @_guard (preproc_def name: (_) @name) @constant @override (#eq? @_guard @name))
(preproc_ifdef name: (_) @_guard (preproc_function_def name: (_) @name) @constant @override (#eq? @_guard @name))
[(type_definition declarator: (type_identifier) @name) (enumerator name: (_) @name)] @constant
(enum_specifier name: (_) @name body: (_)) @constant
[(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))] @class
[(pointer_declarator declarator: (type_identifier) @name) (array_declarator declarator: (type_identifier) @name)] @constant
(function_declarator declarator: (type_identifier) @name) @constant
(parameter_list) @local

(parameter_declaration declarator: (identifier) @name) @variable
((parameter_declaration) @ignored (#eq? @ignored "void"))
(parameter_list _ @rest (#eq? @rest "..."))
(declaration type: (_) @type declarator: (identifier) @name @variable)
(init_declarator declarator: (identifier) @name @variable)
(pointer_declarator declarator: (identifier) @name @variable)
(array_declarator declarator: (identifier) @name @variable)
(field_declaration declarator: (field_identifier) @name) @field
(pointer_declarator declarator: (field_identifier) @name @field)

(preproc_include path: (string_literal (string_content) @module @name) (#set! name "")) @import

[(identifier) (type_identifier)] @reference
(field_expression argument: (_) @receiver field: (field_identifier) @reference)
(call_expression function: [(identifier) @reference (field_expression field: (field_identifier) @reference)] arguments: (_) @arguments)
[(preproc_ifdef name: (_) @unread) (preproc_defined (_) @unread) (preproc_params (_) @unread)]
; `struct name;` declares a type of its own.
((struct_specifier name: (_) @unread !body) . ";")
[(preproc_if condition: (_) @excused) (preproc_elif condition: (_) @excused)]
; In `TEST(suite, name) { … }`, the words name nothing.
(function_definition
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list (parameter_declaration type: (type_identifier) @unread !declarator)))
  (#match? @_macro "^[A-Z][A-Z_0-9]+$"))
