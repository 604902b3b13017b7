# frozen_string_literal: true

# Starts a Rails application, and prints its models and routes.
module SecondlookSurvey
  KINDS = { has_and_belongs_to_many: "many_to_many" }.freeze
  GUARD = /authori[sz]e|authenticate|log_?in|sign(ed)?_?in|admin|permission|require_(user|sudo)|policy/
  CHECK = /^[^#]*\b(authorize!?|policy_scope|allowed_to\?)[ (]/
  INTERNAL = /\A(ActiveRecord::|\z)|HABTM_/
  Request = Struct.new(:action_name)

  # Rails keeps no list of these that can be read without a database.
  module Declarations
    NOTED = Hash.new { |all, model| all[model] = { scopes: [], casts: {} } }

    ruby2_keywords def scope(name, *)
      NOTED[self][:scopes] << name.to_s
      super
    end

    ruby2_keywords def attribute(name, *rest)
      NOTED[self][:casts][name.to_s] = rest.first.to_s if rest.first.is_a?(Symbol)
      super
    end

    ruby2_keywords def serialize(name, *)
      NOTED[self][:casts][name.to_s] = "serialized"
      super
    end
  end

  module NoDatabase
    def new_connection(*)
      raise ActiveRecord::ConnectionNotEstablished, "the application uses its database, and a survey has none"
    end
  end

  # Stands in for a relation in a default scope, since a real one asks for the table's columns.
  class Loads < BasicObject
    def initialize(names)
      @names = names
    end

    def method_missing(method, *arguments)
      loaded = %i[includes preload eager_load].include?(method) ? arguments.flatten : []
      @names.concat(loaded.flat_map { |item| item.is_a?(::Hash) ? item.keys : item }.map(&:to_s))
      self
    end
  end

  class << self
    def run
      @warnings = []
      start
      report = {
        version: Rails.version,
        runtime: "Ruby #{RUBY_VERSION}",
        packages: surviving("the packages") { packages } || {},
        models: defined?(ActiveRecord::Base) ? models : [],
        routes: surviving("the routes") { all_routes } || []
      }
      require "json"
      STDOUT.write("\nsecondlook-survey:#{JSON.generate(report.merge(warnings: @warnings.uniq))}\n")
      STDOUT.flush
      exit!(0)
    end

    private

    def surviving(subject)
      yield
    rescue StandardError, ScriptError, SystemExit => e
      @warnings << "#{subject}: #{e.class}: #{e.message}".dup.force_encoding("UTF-8").scrub
      nil
    end

    def start
      ARGV.clear
      require File.expand_path("config/application")
      config = Rails.application.config
      # Rails would otherwise create a log, and a file for the key.
      config.logger = ActiveSupport::TaggedLogging.new(ActiveSupport::Logger.new(nil))
      config.secret_key_base = SecureRandom.hex(64)
      # Classes are loaded one by one below, so that a broken one costs only itself.
      config.before_initialize { config.eager_load = false }
      ActiveSupport.on_load(:active_record) do
        singleton_class.prepend(Declarations)
        ActiveRecord::ConnectionAdapters::ConnectionPool.prepend(NoDatabase)
      end
      Rails::Application::RoutesReloader.prepend(forgiving_routes)
      require File.expand_path("config/environment")
    end

    # The routes before a line that fails are kept.
    def forgiving_routes
      survive = method(:surviving)
      Module.new do
        define_method(:load) { |path| survive.call(path.to_s.delete_prefix("#{Dir.pwd}/")) { super(path) } }
      end
    end

    def packages
      wanted = defined?(Bundler) ? Bundler.definition.dependencies.map(&:name) : []
      Gem.loaded_specs.slice(*wanted).transform_values { |gem| gem.version.to_s }
    end

    def models
      Rails.application.paths["app/models"].existent.each do |folder|
        Dir.glob("**/*.rb", base: folder).sort.grep_v(%r{\Aconcerns/}).each do |file|
          surviving("app/models/#{file}") { file.delete_suffix(".rb").camelize.constantize }
        end
      end
      all = ActiveRecord::Base.descendants.reject { |model| model.abstract_class? || model.name.to_s.match?(INTERNAL) }
      all.filter_map { |model| surviving(model.name) { describe_model(model) } }
    end

    def describe_model(model)
      eager = surviving("the default scope of #{model}") { eager_names(model) } || []
      noted = model.ancestors.grep(Class).reverse.map { |ancestor| Declarations::NOTED[ancestor] }
      enums = model.defined_enums.transform_values { |values| "enum(#{values.keys.join(', ')})" }
      mixed_in = (model.ancestors - ActiveRecord::Base.ancestors - [model]).filter_map(&:name)
      links = model.reflect_on_all_associations
      {
        name: model.name,
        table: model.table_name.to_s,
        file: file_of(model),
        associations: links.filter_map { |link| surviving("#{model}##{link.name}") { association(link, eager) } },
        casts: noted.map { |notes| notes[:casts] }.reduce(:merge).merge(enums),
        validation: validation(model),
        scopes: noted.flat_map { |notes| notes[:scopes] }.uniq,
        behaviors: mixed_in.grep_v(/::Generated\w+Methods\z|\AApplicationRecord\z|\AActive(Record|Model)::/)
      }
    end

    # Ruby may name the autoloader's own line as the place of a constant.
    def file_of(model)
      usual = Rails.application.paths["app/models"].existent.map { |folder| "#{folder}/#{model.name.underscore}.rb" }
      usual.find { |file| File.file?(file) } || Object.const_source_location(model.name)&.first
    end

    def eager_names(model)
      scopes = model.default_scopes.map { |scope| scope.respond_to?(:scope) ? scope.scope : scope }
      scopes.grep(Proc).each_with_object([]) { |scope, names| Loads.new(names).instance_exec(&scope) }
    end

    def association(link, eager)
      is_through = link.options.key?(:through)
      {
        name: link.name.to_s,
        kind: KINDS.fetch(link.macro) { "#{link.macro}#{'_through' if is_through}" },
        target: link.polymorphic? ? "" : link.klass.name,
        foreign_key: is_through ? nil : Array(link.foreign_key).join(","),
        is_eager: eager.include?(link.name.to_s)
      }
    end

    def validation(model)
      model.validators.grep(ActiveModel::EachValidator).each_with_object({}) do |validator, fields|
        options = validator.options.except(:message, :class).map do |key, value|
          "#{key}: #{value.is_a?(Proc) ? 'a block' : value.inspect.truncate(60)}"
        end
        rule = "#{validator.kind}#{"(#{options.join(', ')})" if options.any?}"
        validator.attributes.each { |field| (fields[field.to_s] ||= []) << rule }
      end
    end

    def all_routes
      Rails.application.try(:reload_routes_unless_loaded)
      @middleware = Rails.application.middleware.map { |middleware| middleware.name.to_s }
      routes_in(Rails.application.routes, "")
    end

    def routes_in(set, prefix)
      set.routes.reject(&:internal).flat_map do |route|
        surviving("the route #{route.path.spec}") do
          uri = prefix + route.path.spec.to_s.delete_suffix("(.:format)")
          route.app.engine? ? routes_in(route.app.rack_app.routes, uri.chomp("/")) : describe_route(route, uri, prefix)
        end || []
      end
    end

    def describe_route(route, uri, prefix)
      controller, action = route.defaults.values_at(:controller, :action)
      target = route.dispatcher? ? "#{controller || ':controller'}##{action || ':action'}" : route.app.rack_app
      described = {
        methods: route.verb.empty? ? ["ANY"] : route.verb.split("|"),
        uri: uri,
        name: route.name,
        action: name_of(target),
        middleware: @middleware,
        bindings: (route.parts - [:format]).to_h { |part| [part, bound(route.requirements[part])] },
        pattern: route.path.to_regexp.source.sub("\\A") { "^#{Regexp.escape(prefix)}" }.gsub("\\Z", "$")
      }
      return described unless route.dispatcher? && controller && action

      name = "#{controller}_controller".camelize
      described.merge(surviving(name) { describe_action(name.constantize, action.to_s) } || {})
    end

    def bound(requirement)
      requirement.is_a?(Regexp) ? "text, matching #{requirement.source}" : "text"
    end

    def name_of(thing)
      return "a block in #{File.basename(thing.source_location&.first.to_s)}" if thing.is_a?(Proc)

      [Symbol, String, Module].any? { |kind| thing.is_a?(kind) } ? thing.to_s : thing.class.to_s
    end

    def describe_action(controller, action)
      filters = controller.try(:_process_action_callbacks).to_a.filter_map { |callback| filter(callback, action) }
      file, line = controller.method_defined?(action) ? controller.instance_method(action).source_location : nil
      code = code_of(controller, action)
      permitted = [code, *code.scan(/\b\w+_params\b/).uniq.map { |name| code_of(controller, name) }].join
      permits = permitted.scan(/\.(?:permit|expect)(?<list>\((?:[^()]|\g<list>)*\))/).flatten
      {
        file: file,
        line: line,
        middleware: @middleware + filters,
        validation: permits.empty? ? {} : { params: permits.map { |list| "permit#{list.squish}" } },
        authorization: filters.grep(GUARD).grep_v(/authenticity/) + code.lines.grep(CHECK).map(&:strip)
      }
    end

    # Nil for one that does not apply to this action. The application's own conditions are not run.
    def filter(callback, action)
      required, forbidden = %i[@if @unless].map do |list|
        callback.instance_variable_get(list).map { |condition| holds(condition, action) }
      end
      return if required.include?(false) || forbidden.include?(true)

      name = name_of(callback.try(:raw_filter) || callback.filter)
      "#{callback.kind}_action #{name}#{' (conditional)' if (required + forbidden).include?(nil)}"
    end

    def holds(condition, action)
      if condition.class.name.to_s.end_with?("::ActionFilter")
        condition.instance_variable_get(:@actions).include?(action)
      elsif condition.is_a?(Proc) && condition.source_location&.first.to_s.end_with?("abstract_controller/callbacks.rb")
        condition.call(Request.new(action))
      end
    end

    # A method ends where its indentation does.
    def code_of(controller, name)
      return "" unless controller.method_defined?(name) || controller.private_method_defined?(name)

      file, line = controller.instance_method(name).source_location
      return "" unless file && File.file?(file)

      first, *rest = File.read(file, encoding: "UTF-8").scrub.lines.drop(line - 1)
      [first, *rest.take_while { |text| text.strip.empty? || text[/\A\s*/].size > first[/\A\s*/].size }].join
    end
  end
end

SecondlookSurvey.run
