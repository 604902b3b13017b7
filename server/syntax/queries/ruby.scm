(class name: (_) @name) @class
(module name: (_) @name) @mixin
(superclass (_) @base)
(call
  !receiver
  method: (identifier) @_include
  arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#any-of? @_include "include" "extend" "prepend"))

(method name: (_) @name parameters: (_)? @parameters) @function
(singleton_method name: (_) @name parameters: (_)? @parameters) @function @static
(singleton_class body: (_ (method name: (_) @name) @function @static))
((method name: (_) @name) @constructor (#eq? @name "initialize"))
(alias name: (_) @name) @variable
(call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list (simple_symbol) @name @constant)
  (#any-of? @_macro "attr_reader" "attr_accessor"))
; Such calls take the names of the methods that they make.
(call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list (simple_symbol) @name @variable)
  (#match? @_macro "^(def|alias_|delegate|attr|.attr_|class_attribute|let|subject|scope|has_|belongs_|field|property|option)"))
(call receiver: (_) @_class arguments: (argument_list (simple_symbol) @name @key) (#any-of? @_class "Struct" "Data"))
[(block) (do_block) (lambda)] @closure
(assignment left: [(constant) (scope_resolution)] @name right: (_) @value) @constant
(operator_assignment left: (constant) @name) @constant
(left_assignment_list (constant) @name @constant)

(method_parameters (identifier) @name @variable)
(block_parameters (identifier) @name @variable)
(lambda_parameters (identifier) @name @variable)
(destructured_parameter (identifier) @name @variable)
(optional_parameter name: (_) @name) @variable @optional
(keyword_parameter name: (_) @name !value) @variable @keyword
(keyword_parameter name: (_) @name value: (_)) @variable @keyword.optional
(splat_parameter name: (_) @name) @variable
(hash_splat_parameter name: (_) @name) @variable
(block_parameter name: (_) @name) @variable
[(splat_parameter) (forward_parameter)] @rest
[(hash_splat_parameter) (forward_parameter)] @keyword.rest
[(block_parameter) (block_argument) (hash_splat_nil)] @ignored
(assignment left: (identifier) @name right: (_) @value) @variable
(operator_assignment left: (identifier) @name) @variable
(assignment left: (instance_variable) @name right: (_) @value) @field
(operator_assignment left: (instance_variable) @name right: (_) @value) @field
(left_assignment_list (identifier) @name @variable)
(rest_assignment (identifier) @name @variable)
(exception_variable (identifier) @name @variable)
(for pattern: (identifier) @name @variable)
[
  (destructured_left_assignment (identifier) @name @variable)
  (in_clause pattern: (identifier) @name @variable)
  (match_pattern pattern: (identifier) @name @variable)
  (array_pattern (identifier) @name @variable)
  (as_pattern name: (identifier) @name @variable)
  (keyword_pattern value: (identifier) @name @variable)
  (keyword_pattern key: (hash_key_symbol) @name @variable !value)
]
(call
  method: (identifier) @name
  arguments: (argument_list . [(constant) (scope_resolution)] @value) @variable
  (#eq? @name "describe")
  (#set! name "described_class"))

(call
  !receiver
  method: (identifier) @_load
  arguments: (argument_list (string . (string_content) @module @name .)) @import
  (#any-of? @_load "require" "autoload")
  (#set! name ""))
(call
  !receiver
  method: (identifier) @_load
  arguments: (argument_list (string . (string_content) @module @name .)) @import
  (#eq? @_load "require_relative")
  (#set! relative)
  (#set! name ""))

[(identifier) (constant)] @reference
(scope_resolution name: (_) @reference) @qualified
(call receiver: (_)? @receiver method: (_) @reference arguments: (_)? @arguments)
(call
  receiver: [(constant) @reference (identifier) @reference (scope_resolution name: (_) @reference)]
  method: (identifier) @_new @call
  arguments: (_)? @arguments
  (#eq? @_new "new"))
(pair key: [(hash_key_symbol) (simple_symbol)] @label) @labelled
(pair key: [(string) (identifier) (constant) (call) (scope_resolution) (integer)]) @spread
[(splat_argument) (hash_splat_argument) (forward_argument)] @spread
(assignment left: (call method: (_) @unread))
(left_assignment_list (call method: (_) @unread))
[(alias alias: (_) @unread) (undef (_) @unread) (setter name: (_) @unread)]

(unary operator: "defined?") @excused
([
  (if condition: (_) @_test)
  (if_modifier condition: (_) @_test)
  (unless condition: (_) @_test)
  (unless_modifier condition: (_) @_test)
  (conditional condition: (_) @_test)
  (binary left: (_) @_test)
] @excused
  (#match? @_test "respond_to\\?|defined\\?|instance_methods"))
((rescue exceptions: (_) @_errors) @rescues (#match? @_errors "(Argument|Load|Name|NoMethod)Error"))
(rescue_modifier body: (_) @excused handler: (nil))
; A test expects the failure. One that names another error expects the call to fit.
(call
  method: (identifier) @_assert
  arguments: (_) @_expected
  (#match? @_assert "^(to|should|raise|must_raise|assert_raises?)$")
  (#match? @_expected "^\\(?(raise_(error|exception)(\\)?$|[( ]+(Argument|NoMethod|Name)Error)|(Argument|NoMethod|Name)Error\\)?$)")) @excused
; Such a block runs as another object.
(call method: (identifier) @_run block: (_) @excused (#match? @_run "^instance_(eval|exec)$"))

((call) @debugger (#any-of? @debugger "binding.pry" "binding.irb" "binding.break" "binding.b" "binding.remote_pry"))
(body_statement (identifier) @debugger (#any-of? @debugger "byebug" "debugger"))
(call !receiver method: (identifier) @focused_test block: (_) (#any-of? @focused_test "fit" "fdescribe" "fcontext" "fspecify"))
(call
  method: (identifier) @_runner
  arguments: (argument_list (_) . [(simple_symbol) (pair)] @focused_test)
  (#any-of? @_runner "it" "describe" "context" "specify" "scenario")
  (#any-of? @focused_test ":focus" "focus: true"))
