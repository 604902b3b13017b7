; Shared by JavaScript and TypeScript.

(class_declaration name: (_) @name) @class
(class name: (_) @name) @class
(variable_declarator name: (identifier) @name value: (class !name)) @class
(class !name) @closure.unbound
(class_body (method_definition name: (_) @name parameters: (_) @parameters) @function)
(class_body (method_definition name: (_) @name) @constructor (#eq? @name "constructor"))
(class_body (method_definition ["get" "set"] name: (_) @name) @function @wrapped)
(class_body (method_definition name: (private_property_identifier) @name) @function @private)
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: (function_expression parameters: (_) @parameters)
  (#eq? @_prototype "prototype")) @function

(function_declaration name: (_) @name parameters: (_) @parameters) @function
(generator_function_declaration name: (_) @name parameters: (_) @parameters) @function
(arrow_function) @closure
[(function_expression) (generator_function)] @closure.unbound
(object (method_definition name: (_) @name parameters: (_) @parameters) @key)
(object (method_definition) @closure.unbound)
(function_expression name: (_) @name @variable)

(variable_declarator name: (identifier) @name value: (_)? @value) @variable
(arrow_function parameter: (identifier) @name @variable)
(catch_clause parameter: (identifier) @name @variable)
(for_in_statement left: (identifier) @name @variable)
(shorthand_property_identifier_pattern) @name @variable
(pair_pattern value: (identifier) @name @variable)
(array_pattern (identifier) @name @variable)
(assignment_pattern left: (identifier) @name) @variable
(assignment_pattern) @optional
(rest_pattern (identifier) @name) @variable
(rest_pattern) @rest
[(for_statement) (for_in_statement) (catch_clause)] @closure
(if_statement consequence: (statement_block) @closure)

(assignment_expression left: (member_expression object: (this) property: (_) @name) right: (_) @value) @field
(assignment_expression left: (member_expression object: [(identifier) (member_expression)] property: (_) @name)) @key
(pair key: (property_identifier) @name) @key

(import_statement (import_clause (identifier) @name @path @import) source: (string (_) @module) (#set! path "default"))
(import_statement (import_clause (namespace_import (identifier) @name) @import) source: (string (_) @module))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @name @path !alias) @import))
  source: (string (_) @module))
(import_statement
  (import_clause (named_imports (import_specifier name: _ @path alias: (_) @name) @import))
  source: (string (_) @module))
(import_statement . source: (string (_) @module @name) @import (#set! name ""))
(call_expression
  function: [(identifier) (import)] @_load
  arguments: (arguments (string . (_) @module @name .)) @import
  (#any-of? @_load "require" "import")
  (#set! name ""))
(variable_declarator
  name: [
    (identifier) @name @import
    (object_pattern (shorthand_property_identifier_pattern) @name @path @import)
    (object_pattern (pair_pattern key: (property_identifier) @path value: (identifier) @name) @import)
  ]
  value: [
    (call_expression function: (identifier) @_load arguments: (arguments (string . (_) @module .)))
    (await_expression (call_expression function: (import) @_load arguments: (arguments (string . (_) @module .))))
  ]
  (#any-of? @_load "require" "import"))
(variable_declarator
  name: (identifier) @name
  value: (member_expression
    object: (call_expression function: (identifier) @_load arguments: (arguments (string . (_) @module .)))
    property: (_) @path)
  (#eq? @_load "require")) @import
; `const { a } = b` reads `b.a`.
(variable_declarator
  name: (object_pattern (shorthand_property_identifier_pattern) @reference @shorthand)
  value: [(identifier) (member_expression)] @receiver)

((export_statement declaration: (_ name: (_) @name @value) @export) @_statement
  (#not-match? @_statement "^export\\s+default"))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name @value) @export))
(export_statement declaration: (_ (variable_declarator name: [(object_pattern) (array_pattern)] @exported)))
(export_statement "default" @name declaration: (_ name: (_) @value)) @export
(export_statement "default" @name value: (_) @value) @export
(export_statement "default" @name value: (_ parameters: (_) @parameters)) @export
(export_statement (export_clause (export_specifier name: (_) @name @value !alias) @export) !source)
(export_statement (export_clause (export_specifier name: (_) @value alias: _ @name) @export) !source)
(export_statement (export_clause (export_specifier name: (_) @reference)) !source)
(export_statement
  (export_clause (export_specifier name: _ @name @path !alias) @export)
  source: (string (_) @module))
(export_statement
  (export_clause (export_specifier name: _ @path alias: _ @name) @export)
  source: (string (_) @module))
(export_statement "*" @name source: (string (_) @module)) @export
(export_statement (namespace_export [(_) "default"] @name) source: (string (_) @module)) @export

; What is assigned to `module.exports` goes by the name `=`.
(assignment_expression
  left: (member_expression property: (_) @name) @_target
  right: (_) @value
  (#eq? @_target "module.exports")
  (#not-match? @value "^\\{")
  (#set! name "=")) @export
(assignment_expression
  left: (member_expression property: (_) @name) @_target
  right: [(class name: (_) @value) (_ parameters: (_) @parameters)]
  (#eq? @_target "module.exports")
  (#set! name "=")) @export
(assignment_expression
  left: (member_expression object: (_) @_target property: (_) @name)
  right: [(_ parameters: (_) @parameters) (_) @value]
  (#any-of? @_target "exports" "module.exports")) @export
(assignment_expression
  left: (member_expression) @_target
  right: (object [
    (shorthand_property_identifier) @name @value
    (pair key: (property_identifier) @name value: (_) @value)
    (pair key: (property_identifier) @name value: (_ parameters: (_) @parameters))
    (method_definition name: (_) @name parameters: (_) @parameters)
  ] @export)
  (#eq? @_target "module.exports"))
(assignment_expression
  left: (member_expression) @_target
  right: (object (spread_element (_) @name @value) @export)
  (#eq? @_target "module.exports")
  (#set! name "*"))

(identifier) @reference
(shorthand_property_identifier) @reference @shorthand
(member_expression object: (_) @receiver property: (_) @reference)
(call_expression
  function: [(identifier) @reference (super) @reference (member_expression property: (_) @reference)]
  arguments: (arguments) @arguments)
(new_expression
  constructor: [(identifier) @reference (member_expression property: (_) @reference)]
  arguments: (arguments) @arguments)
((identifier) @reads_rest (#eq? @reads_rest "arguments"))
(spread_element) @spread
(import_specifier name: (_) @unread)
(export_statement (export_clause (export_specifier name: (_) @unread)) source: (_))

(call_expression
  function: [(identifier) @_check (member_expression property: (_) @_check)]
  (#match? @_check "^(toThrow|throws|(throw|throwError|throwException|rejects)$)")) @excused
(if_statement condition: (_) @_test (#match? @_test "typeof [\\w.]+ [!=]==? .(function|undefined)")) @excused

(debugger_statement) @debugger
(call_expression
  function: (member_expression object: (_) @_runner property: (_) @_only) @focused_test
  (#eq? @_only "only")
  (#match? @_runner "^(describe|it|test|context|suite|specify|bench)(\\.(describe|concurrent|serial|sequential))*$"))
(call_expression
  function: (member_expression object: (member_expression) @focused_test)
  (#match? @focused_test "^(describe|it|test)\\.only$"))
(call_expression
  function: (identifier) @focused_test
  arguments: (arguments . [(string) (template_string)] . [(arrow_function) (function_expression)])
  (#any-of? @focused_test "fit" "fdescribe"))
