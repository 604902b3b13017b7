(class_heritage (_) @base)
(field_definition property: (_) @name value: (_)? @value) @variable
(field_definition property: (_) @name value: (_ parameters: (_) @parameters)) @function
(variable_declarator name: (identifier) @name value: (_ parameters: (_) @parameters)) @function
(formal_parameters (identifier) @name @variable)
