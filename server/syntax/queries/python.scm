(class_definition name: (identifier) @name) @class
((class_definition name: (identifier) @name) @mixin (#match? @name "Mixin|Protocol"))
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))

(function_definition name: (identifier) @name parameters: (_) @parameters return_type: (_)? @type) @function
((function_definition name: (identifier) @name) @constructor (#eq? @name "__init__"))
((function_definition name: (identifier) @name) @function @override (#match? @name "^__.*__$"))
((function_definition name: (identifier) @name) @function @private (#match? @name "^_"))
; Any other decorator may change what the function takes.
(decorated_definition
  (decorator) @_decorator
  definition: (function_definition name: (identifier) @name) @function @wrapped
  (#not-match? @_decorator "^@(\\w+\\.)*(staticmethod|classmethod|abstractmethod|override|overload|final|cache|lru_cache|contextmanager|asynccontextmanager|inlineCallbacks|deprecated)\\b"))
[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @closure

(parameters (identifier) @name @variable)
(lambda_parameters (identifier) @name @variable)
(typed_parameter (identifier) @name type: (_) @type) @variable
(default_parameter name: (identifier) @name) @variable @optional
(typed_default_parameter name: (identifier) @name type: (_) @type) @variable @optional
(list_splat_pattern (identifier) @name) @variable @rest @keywords.follow
(dictionary_splat_pattern (identifier) @name) @variable @keyword.rest
(typed_parameter (list_splat_pattern)) @rest @keywords.follow
(typed_parameter (dictionary_splat_pattern)) @keyword.rest
(keyword_separator) @keywords.follow
(positional_separator) @ignored
(parameters (_) @self (#match? @self "^self\\b"))
(parameters . (_) @self (#match? @self "^_?(cls|mcs|self)\\b"))
(class_definition body: (block (function_definition parameters: (parameters . (identifier) @self))))
(decorated_definition
  (decorator) @_decorator
  definition: (function_definition parameters: (parameters (_) @ignored))
  (#eq? @_decorator "@classmethod")
  (#match? @ignored "^_?(cls|mcs|klass|self)\\b"))

(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @variable
(assignment
  left: (attribute object: (identifier) @_self attribute: (identifier) @name)
  type: (_)? @type
  right: (_)? @value
  (#any-of? @_self "self" "cls")) @field
(assignment
  left: (attribute object: (_) @_object attribute: (identifier) @name)
  (#not-any-of? @_object "self" "cls")) @key
(pattern_list (identifier) @name @variable)
(pattern_list (attribute attribute: (identifier) @name @key))
(tuple_pattern (identifier) @name @variable)
(list_pattern (identifier) @name @variable)
(for_statement left: (identifier) @name @variable)
(for_in_clause left: (identifier) @name @variable)
(as_pattern_target (identifier) @name @variable)
(as_pattern_target (tuple (identifier) @name @variable))
(named_expression name: (identifier) @name @variable)
(case_pattern (dotted_name . (identifier) @name @variable .))
(type_alias_statement left: (type (generic_type (type_parameter) @local)))
(class_definition type_parameters: (_) @local)
(type_alias_statement
  left: (type (generic_type (type_parameter (type [
    (identifier) @name @variable
    (splat_type (identifier) @name @variable)
    (constrained_type . (type (identifier) @name @variable))
  ])))))
(class_definition
  type_parameters: (type_parameter (type [
    (identifier) @name @variable
    (splat_type (identifier) @name @variable)
    (constrained_type . (type (identifier) @name @variable))
  ])))
(function_definition
  type_parameters: (type_parameter (type [
    (identifier) @name @variable
    (splat_type (identifier) @name @variable)
    (constrained_type . (type (identifier) @name @variable))
  ])))
(global_statement (identifier) @name @key)
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @constant

(import_from_statement module_name: (_) @module name: (dotted_name (identifier) @name @path) @import)
(import_from_statement
  module_name: (_) @module
  name: (aliased_import name: (_) @path alias: (identifier) @name) @import)
(import_from_statement module_name: (_) @module (wildcard_import) @name @import)
(import_statement name: (dotted_name . (identifier) @name @module) @import)
(import_statement name: (dotted_name (identifier) (identifier) @name .) @module @import (#set! name ""))
(import_statement name: (aliased_import name: (_) @module alias: (identifier) @name) @import)

(identifier) @reference
(attribute object: (_) @receiver attribute: (identifier) @reference)
(call
  function: [(identifier) @reference (attribute attribute: (identifier) @reference)]
  arguments: (argument_list) @arguments)
(keyword_argument name: (identifier) @label) @labelled
[(list_splat) (dictionary_splat)] @spread
(dotted_name (identifier) @unread)
(call function: (identifier) @unread (#eq? @unread "super"))

(try_statement
  body: (_) @excused
  (except_clause) @_handler
  (#match? @_handler "^except[^:]*(Import|ModuleNotFound|Attribute|Name|Type)Error"))
; What follows a refused call is another attempt, with the arguments of an older version.
((except_clause) @excused (#match? @excused "^except TypeError\\b"))
(with_statement (with_clause) @_with body: (_) @excused (#match? @_with "[rR]aises|suppress"))
(call function: (_) @_assert arguments: (argument_list (lambda) @excused) (#match? @_assert "[rR]aises(Regex)?$"))
(if_statement condition: (_) @_test (#match? @_test "hasattr\\(")) @excused

(expression_statement
  (call function: (_) @_callee) @debugger
  (#match? @_callee "^(breakpoint|(i?pdb|pudb|pytest)\\.set_trace)$"))
