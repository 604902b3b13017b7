<?php
// Starts a Laravel application as artisan does, and reports its models and routes.

namespace Secondlook\Laravel;

use Closure;
use Illuminate\Contracts;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\Eloquent\Attributes\Scope;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap\LoadConfiguration;
use Illuminate\Foundation\Http\FormRequest;
use Illuminate\Routing\Route;
use Illuminate\Support\Arr;
use Illuminate\Support\Str;
use ReflectionClass;
use ReflectionMethod;
use Secondlook\Survey;
use Throwable;

use function Secondlook\{callsIn, codeOf, declaredIn, entriesIn, jsonIn, nameOf, placeOf, sourcesIn, withoutDelimiters};

use const Secondlook\BRACKETS;

const RELATIONS = 'belongsTo|belongsToMany|has(?:One|Many)(?:Through)?|morph(?:To|One|Many|ToMany|edByMany)';
/** These narrow a relation and run nothing. */
const NARROWING = '(?:or)?where\w*|orderBy\w*|with\w*|select\w*|(?:latest|oldest)(?:OfMany)?|ofMany|one|as|using|'
    . 'limit|take|distinct|groupBy|(?:left)?join|has|onlyTrashed|chaperone';
const CHECKS = '\$this->authorize\w*|Gate::\w+|\babort_(?:if|unless)|\bcan(?:not)?';
/** The short names of middleware that decides who may pass. */
const GUARDS = '/^(?:[\w\\\\]*\\\\)?\w*(?:Auth|Verified|Password|Signature|Role|Permission|Abilit|Admin)\w*(?::|$)/';

function start(): Application
{
    // A cached list of routes may be stale, and the other caches would be written to the project.
    $scratch = sys_get_temp_dir() . '/' . uniqid('survey', true);
    foreach (['ROUTES', 'SERVICES', 'PACKAGES'] as $cache) {
        $_SERVER["APP_{$cache}_CACHE"] = $_ENV["APP_{$cache}_CACHE"] = "$scratch-$cache.php";
    }
    $app = require getcwd() . '/bootstrap/app.php';
    $app->afterBootstrapping(LoadConfiguration::class, function () use ($app): void {
        $silent = ['driver' => 'monolog', 'handler' => \Monolog\Handler\NullHandler::class];
        $channels = array_map(fn (): array => $silent, $app['config']['logging.channels'] ?? []);
        $app['config']->set(['logging.channels' => ['survey' => $silent] + $channels, 'logging.default' => 'survey']);
        $app['config']->set(['cache.stores.survey' => ['driver' => 'array'], 'cache.default' => 'survey']);
    });
    $app->extend('db.factory', fn (): ConnectionFactory => new class ($app) extends ConnectionFactory {
        /** A connection that pretends finds no rows, so a provider that looks for some still starts. */
        public function make(array $config, $name = null): \Illuminate\Database\Connection
        {
            $connection = parent::make($config, $name);
            (fn () => $this->pretending = true)->call($connection);
            return $connection;
        }

        public function createConnector(array $config): \Illuminate\Database\Connectors\ConnectorInterface
        {
            throw new \RuntimeException('the application uses its database while it starts, and a survey has none');
        }
    });
    $app->make(Contracts\Console\Kernel::class)->bootstrap();
    return $app;
}

/** The classes that look like models, since loading any other could do anything; and all their scopes. */
function candidates(): array
{
    $folders = Arr::flatten(['app', jsonIn('composer.json')['autoload']['psr-4'] ?? []]);
    [$parents, $classes, $scopes] = [[], [], []];
    foreach (array_unique(array_map(fn (string $it): string => rtrim($it, '/'), $folders)) as $folder) {
        foreach (sourcesIn($folder) as $path => $source) {
            preg_match_all('/function\s+scope(\w+)/', $source, $found);
            array_push($scopes, ...$found[1]);
            if ([$class, $parent] = declaredIn($source)) {
                $parents[$class] = preg_match('#[/\\\\]Models?[/\\\\]#', $path) ? 'Model' : $parent;
            }
        }
    }
    $bases = ['Model', 'Eloquent', 'Authenticatable', 'Pivot', 'MorphPivot'];
    while ($bases = array_keys(array_intersect($parents, $bases))) {
        array_push($classes, ...$bases);
        $parents = array_diff_key($parents, array_flip($bases));
        $bases = array_map('class_basename', $bases);
    }
    return [$classes, $scopes];
}

/** By its return type, or because all that it does is to return one. No other method may be called. */
function isRelation(ReflectionMethod $method, array $scopes): bool
{
    $isEloquents = method_exists(Model::class, $method->name);
    if ($isEloquents || !$method->isPublic() || $method->isStatic() || $method->getNumberOfRequiredParameters() > 0) {
        return false;
    }
    if ($type = $method->getReturnType()) {
        return $type instanceof \ReflectionNamedType && is_a($type->getName(), Relations\Relation::class, true);
    }
    $narrowing = implode('|', [NARROWING, ...$scopes]);
    $body = 'return \$this ?-> ?(?:' . RELATIONS . ') ?' . BRACKETS . "(?: ?-> ?(?:$narrowing) ?(?&brackets))* ?;";
    return (bool) preg_match("/^function \w+ ?\( ?\) ?\{ ?$body ?\}/si", codeOf($method));
}

function association(Model $model, string $name): array
{
    $relation = Relations\Relation::noConstraints(fn (): Relations\Relation => $model->$name());
    $eager = [];
    foreach ((fn (): array => $this->with)->call($model) as $key => $value) {
        $eager[] = strtok(is_string($key) ? $key : $value, '.:');
    }
    $kind = Str::snake(class_basename($relation));
    return [
        'name' => $name,
        'kind' => match (true) {
            $relation instanceof Relations\BelongsTo => 'belongs_to',
            $relation instanceof Relations\BelongsToMany => 'many_to_many',
            default => ['morph_one' => 'has_one', 'morph_many' => 'has_many'][$kind] ?? $kind,
        },
        'target' => $relation instanceof Relations\MorphTo ? '' : get_class($relation->getRelated()),
        'foreign_key' => match (true) {
            $relation instanceof Relations\BelongsToMany => $relation->getForeignPivotKeyName(),
            method_exists($relation, 'getForeignKeyName') => nameOf($relation->getForeignKeyName()),
            default => null,
        },
        'is_eager' => in_array($name, $eager, true),
    ];
}

function addModel(Survey $survey, string $name, array $allScopes): void
{
    $class = new ReflectionClass($name);
    if (!$class->isSubclassOf(Model::class) || $class->isAbstract()) {
        return;
    }
    [$model, $associations, $scopes] = [new $name(), [], []];
    foreach ($class->getMethods() as $method) {
        if (preg_match('/^scope([A-Z]\w*)/', $method->name, $found) || $method->getAttributes(Scope::class)) {
            $scopes[] = lcfirst($found[1] ?? $method->name);
        } elseif (isRelation($method, $allScopes)) {
            $read = fn (): array => association($model, $method->name);
            $associations[] = $survey->attempt("$name::$method->name", $read);
        }
    }
    $traits = array_values(array_diff(class_uses_recursive($name), class_uses_recursive(Model::class)));
    // A closure's scope is named by a hash, which differs in each run.
    $global = preg_replace('/^[0-9a-f]{32}$/', 'closure', array_keys($model->getGlobalScopes()));
    $global = array_map(fn (string $it): string => 'global scope ' . class_basename($it), $global);
    $survey->report['models'][] = [
        'name' => $name,
        'table' => $model->getConnection()->getTablePrefix() . $model->getTable(),
        'file' => $class->getFileName(),
        'associations' => array_values(array_filter($associations)),
        'casts' => (object) array_map('Secondlook\nameOf', $model->getCasts()),
        'validation' => (object) rules((array) ($class->getDefaultProperties()['rules'] ?? [])),
        'scopes' => $scopes,
        'behaviors' => [...array_map('class_basename', $traits), ...$global],
    ];
}

function rules(array $fields): array
{
    $named = fn (mixed $rule): string => $rule instanceof \Stringable ? (string) $rule : nameOf($rule);
    $listed = fn (mixed $rules): array => is_string($rules) ? explode('|', $rules) : Arr::wrap($rules);
    return array_map(fn (mixed $rules): array => array_values(array_map($named, $listed($rules))), $fields);
}

function rulesWrittenIn(string $code): array
{
    $listed = fn (string $rules): array => match (1) {
        preg_match('/^([\'"])([^\'"]*)\1$/', $rules, $text) => explode('|', $text[2]),
        preg_match('/^\[ ?(.*?)[ ,]*\]$/', $rules, $list) => [$list[1]],
        default => [$rules],
    };
    return array_map($listed, entriesIn($code));
}

function noteRequest(Application $app, string $class, array &$route): void
{
    if (method_exists($class, 'authorize')) {
        $body = strstr(codeOf(new ReflectionMethod($class, 'authorize')), '{');
        $route['authorization'][] = "$class::authorize $body";
    }
    if (method_exists($class, 'rules')) {
        try {
            $route['validation'] += rules($app->call([new $class(), 'rules']));
        } catch (Throwable) {
            // Rules often depend on the user or on a parameter, and there is no request here.
            $route['validation'] += rulesWrittenIn(codeOf(new ReflectionMethod($class, 'rules')));
        }
    }
}

function noteAction(Application $app, Route $source, array &$route): void
{
    $uses = $source->getAction('uses');
    $action = $uses instanceof Closure
        ? new \ReflectionFunction($uses)
        : new ReflectionMethod(...Str::parseCallback($uses));
    $route = placeOf($action) + $route;
    foreach ($action->getParameters() as $parameter) {
        $type = $parameter->getType();
        $class = $type instanceof \ReflectionNamedType && !$type->isBuiltin() ? $type->getName() : '';
        $name = current(array_intersect([$parameter->name, Str::snake($parameter->name)], $source->parameterNames()));
        if (is_subclass_of($class, FormRequest::class)) {
            noteRequest($app, $class, $route);
        } elseif ($name && is_subclass_of($class, Model::class)) {
            $key = $source->bindingFieldFor($name) ?? (new $class())->getRouteKeyName();
            $route['bindings'][$name] = "$class by $key";
        } elseif ($name && $class) {
            $route['bindings'][$name] = $class;
        }
    }
    $code = codeOf($action);
    foreach (callsIn($code, '->validate(?:WithBag)?|Validator::make|\bvalidator') as $call) {
        $route['validation'] += rulesWrittenIn($call);
    }
    array_push($route['authorization'], ...callsIn($code, CHECKS));
}

function addRoute(Survey $survey, Application $app, Route $source, array $global): void
{
    $uri = '/' . ltrim($source->uri(), '/');
    $route = ['methods' => $source->methods(), 'uri' => $uri, 'name' => $source->getName()];
    $route += ['action' => ltrim($source->getActionName(), '\\'), 'bindings' => [], 'validation' => []];
    $router = $app['router'];
    // A controller is asked for its own middleware. Where it is broken, the route's is still known.
    $own = $survey->attempt("the controller of $uri", fn (): array => $router->gatherRouteMiddleware($source))
        ?? $router->gatherRouteMiddleware((new Route('GET', $uri, fn () => null))->middleware($source->middleware()));
    $route['middleware'] = array_map('Secondlook\nameOf', [...$global, ...array_values($own)]);
    $route['authorization'] = array_values(preg_grep(GUARDS, $route['middleware']));
    foreach ($source->parameterNames() as $name) {
        $route['bindings'][$name] = $router->getBindingCallback($name) ? 'an explicit binding' : 'text';
    }
    $survey->attempt("the action of $uri", function () use ($app, $source, &$route): void {
        noteAction($app, $source, $route);
    });
    foreach (array_intersect_key($source->wheres, $route['bindings']) as $name => $pattern) {
        $route['bindings'][$name] .= ", matching $pattern";
    }
    $route['pattern'] = withoutDelimiters($source->toSymfonyRoute()->compile()->getRegex());
    [$route['bindings'], $route['validation']] = [(object) $route['bindings'], (object) $route['validation']];
    $survey->report['routes'][] = $route;
}

Survey::of(function (Survey $survey): void {
    $app = start();
    $survey->report['version'] = $app->version();
    // Making the kernel is what tells the router of groups and aliases.
    $kernel = $survey->attempt('the middleware', fn (): object => $app->make(Contracts\Http\Kernel::class));
    $global = $kernel ? array_values((fn (): array => $this->middleware)->call($kernel)) : [];
    foreach ($app['router']->getRoutes() as $route) {
        $survey->step("the route {$route->uri()}", fn () => addRoute($survey, $app, $route, $global));
    }
    [$classes, $scopes] = candidates();
    foreach ($classes as $class) {
        $survey->step($class, fn () => addModel($survey, $class, $scopes));
    }
});
