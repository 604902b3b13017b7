<?php
// Starts a CakePHP application as bin/cake does, and reports its tables and routes.

namespace Secondlook\CakePHP;

use Cake\Cache\Cache;
use Cake\Core\App;
use Cake\Core\Configure;
use Cake\Core\Plugin;
use Cake\Database\Connection;
use Cake\Database\Driver\Sqlite;
use Cake\Database\Schema\Collection;
use Cake\Database\Schema\TableSchema;
use Cake\Datasource\ConnectionManager;
use Cake\Http\BaseApplication;
use Cake\Http\MiddlewareQueue;
use Cake\Log\Log;
use Cake\ORM\Association;
use Cake\ORM\Table;
use Cake\ORM\TableRegistry;
use Cake\Routing\Route\DashedRoute;
use Cake\Routing\Route\InflectedRoute;
use Cake\Routing\Route\Route;
use Cake\Routing\Router;
use Cake\Utility\Inflector;
use ReflectionClass;
use ReflectionMethod;
use Secondlook\Survey;

use function Secondlook\{callsIn, codeOf, declaredIn, nameOf, placeOf, sourcesIn, withoutDelimiters};

const ACTION = '/(*ANYCRLF)^\s*public\s+function\s+(?!_|initialize\b|before[A-Z]|afterFilter\b)(\w+)/m';
const KINDS = [
    'manyToOne' => 'belongs_to',
    'oneToOne' => 'has_one',
    'oneToMany' => 'has_many',
    'manyToMany' => 'many_to_many',
];

/** A table cannot be made without a connection. This one has an empty database, where any table exists. */
function emptyConnection(): Connection
{
    $driver = new class (['database' => ':memory:']) extends Sqlite {
        public function enabled(): bool
        {
            return true;
        }
    };
    $connection = new Connection(['driver' => $driver, 'name' => 'survey']);
    return $connection->setSchemaCollection(new class ($connection) extends Collection {
        public function describe(string $name, array $options = []): TableSchema
        {
            return new class ($name) extends TableSchema {
                public function setColumnType(string $name, string $type): static
                {
                    return $this->addColumn($name, $type);
                }
            };
        }
    });
}

function start(): BaseApplication
{
    ConnectionManager::setConfig('survey', emptyConnection());
    ConnectionManager::alias('survey', 'default');
    Cache::disable();
    $class = declaredIn(file_get_contents('src/Application.php'))[0] ?? 'App\Application';
    $app = new $class(getcwd() . '/config');
    $app->bootstrap();
    $app->pluginBootstrap();
    array_map([Log::class, 'drop'], Log::configured());
    foreach (array_diff(ConnectionManager::configured(), ['survey']) as $name) {
        ConnectionManager::alias('survey', $name);
    }
    return $app;
}

function rules(Table $table): array
{
    $fields = [];
    foreach ($table->getValidator() as $field => $set) {
        $presence = $set->isPresenceRequired();
        $fields[$field] = $presence ? ['requirePresence' . (is_string($presence) ? "($presence)" : '')] : [];
        if ($set->isEmptyAllowed() === false) {
            $fields[$field][] = 'notEmpty';
        }
        foreach ($set as $name => $rule) {
            $given = array_filter($rule->get('pass') ?? [], fn (mixed $it): bool => $it || $it === 0);
            $arguments = implode(', ', array_map('Secondlook\nameOf', $given));
            $fields[$field][] = $given ? "$name($arguments)" : (string) $name;
        }
    }
    // These are checked on saving, and building them asks the database.
    foreach (callsIn(codeOf(new ReflectionMethod($table, 'buildRules')), '\b(?:isUnique|existsIn)') as $call) {
        if (preg_match('/[\'"](\w+)/', $call, $field)) {
            $fields[$field[1]][] = $call;
        }
    }
    return $fields;
}

function association(Association $association): array
{
    $class = $association->getClassName();
    return [
        'name' => $association->getProperty(),
        'kind' => KINDS[$association->type()],
        'target' => str_contains($class, '\\') ? App::shortName($class, 'Model/Table', 'Table') : $class,
        'foreign_key' => implode(',', array_filter((array) $association->getForeignKey())) ?: null,
    ];
}

function addModel(Survey $survey, string $name): void
{
    $class = new ReflectionClass($name);
    if (!$class->isSubclassOf(Table::class) || $class->isAbstract()) {
        return;
    }
    $alias = App::shortName($name, 'Model/Table', 'Table');
    $table = TableRegistry::getTableLocator()->get($alias);
    $own = array_diff(get_class_methods($name), get_class_methods(Table::class));
    $finders = array_map(fn (string $it): string => lcfirst(substr($it, 4)), preg_grep('/^find[A-Z]/', $own));
    $survey->report['models'][] = [
        'name' => $alias,
        'table' => $table->getTable(),
        'file' => $class->getFileName(),
        'associations' => array_map(__NAMESPACE__ . '\association', iterator_to_array($table->associations(), false)),
        'casts' => (object) $table->getSchema()->typeMap(),
        'validation' => (object) $survey->attempt("the validation of $alias", fn (): array => rules($table)),
        'scopes' => array_values($finders),
        'behaviors' => $table->behaviors()->loaded(),
    ];
}

/** A request is validated when its data is put into an entity, usually one of the controller's table. */
function noteAction(string $controller, string $method, string $table, array &$route): void
{
    $action = new ReflectionMethod($controller, $method);
    $code = codeOf($action);
    $route = placeOf($action) + $route;
    $narrowing = callsIn($code, '->allowMethod')[0] ?? '';
    if ($route['methods'] === ['ANY'] && preg_match_all('/[\'"](\w+)/', $narrowing, $allowed)) {
        $route['methods'] = array_map('strtoupper', $allowed[1]);
    }
    $setUp = codeOf(new ReflectionMethod($controller, 'initialize'))
        . codeOf(new ReflectionMethod($controller, 'beforeFilter'));
    $checks = callsIn($setUp . $code, '\$this->Auth(?:orization|entication)?->(?!get)\w+');
    array_push($route['authorization'], ...$checks);
    if (callsIn($code, '->(?:new|patch)Entit(?:y|ies)') && App::className($table, 'Model/Table', 'Table')) {
        $route['validation'] = (object) rules(TableRegistry::getTableLocator()->get($table));
    }
}

/** The controllers and actions that a route's `{controller}` and `{action}` stand for. */
function targetsOf(Route $source): iterable
{
    $to = $source->defaults + ['plugin' => null, 'prefix' => null];
    $folder = ($to['plugin'] ? Plugin::classPath($to['plugin']) : APP) . "Controller/{$to['prefix']}";
    $has = fn (string $key): bool => in_array($key, $source->keys, true);
    foreach (glob("$folder/" . ($has('controller') ? '*' : $to['controller'] ?? '') . 'Controller.php') as $file) {
        $controller = basename($file, 'Controller.php');
        // They are read from the text, so that a controller is loaded only for its own routes.
        preg_match_all(ACTION, file_get_contents($file), $found);
        $actions = $has('action') ? $found[1] : array_intersect($found[1], [$to['action'] ?? 'index']);
        foreach (in_array($controller, ['App', 'Error'], true) ? [] : $actions as $action) {
            yield ['controller' => $controller, 'action' => $action];
        }
    }
}

/** Most applications route by convention, so a route for any controller is listed once for each. */
function addRoutes(Survey $survey, Route $source, array $global): void
{
    $pattern = withoutDelimiters($source->compile());
    $open = array_intersect($source->keys, ['controller', 'action']);
    $fill = fn (string $name): string => match (true) {
        $source instanceof DashedRoute => Inflector::dasherize($name),
        $source instanceof InflectedRoute => Inflector::underscore($name),
        default => $name,
    };
    foreach ($open ? targetsOf($source) : [] as $target) {
        [$uri, $narrowed] = [$source->template, $pattern];
        foreach ($open as $key) {
            $uri = str_replace('{' . $key . '}', $fill($target[$key]), $uri);
            $narrowed = preg_replace("/\(\?P<$key>[^()]*\)/", $fill($target[$key]), $narrowed);
        }
        $facts = ['uri' => $uri, 'pattern' => $narrowed, 'name' => strtolower(implode(':', $target))];
        $survey->step("the route $uri", fn () => addRoute($survey, $source, $global, $target, $facts));
    }
    $target = array_combine($open, array_map(fn (string $key): string => '{' . $key . '}', $open));
    $facts = ['uri' => $source->template, 'pattern' => $pattern, 'name' => $source->getName()];
    $survey->step("the route $source->template", fn () => addRoute($survey, $source, $global, $target, $facts));
}

function addRoute(Survey $survey, Route $source, array $global, array $target, array $route): void
{
    $to = $target + $source->defaults + ['controller' => '', 'action' => 'index', 'plugin' => null, 'prefix' => null];
    $plugin = $to['plugin'] ? "{$to['plugin']}." : '';
    $name = $plugin . ($to['prefix'] ? "{$to['prefix']}/" : '') . $to['controller'];
    $own = Router::getRouteCollection()->getMiddleware($source->getMiddleware());
    $middleware = array_map('Secondlook\nameOf', [...$global, ...$own]);
    $keys = array_diff($source->keys, array_keys($target));
    $patterns = $source->options;
    $bound = fn (string $key): string => isset($patterns[$key]) ? "text, matching $patterns[$key]" : 'text';
    $route += [
        'methods' => (array) ($to['_method'] ?? 'ANY'),
        'action' => isset($source->redirect) ? 'a redirect' : "$name::{$to['action']}",
        'middleware' => $middleware,
        'bindings' => (object) array_combine($keys, array_map($bound, $keys)),
        'authorization' => array_values(preg_grep('/Auth[^\\\\]*$/', $middleware)),
    ];
    $survey->attempt("the action of {$route['uri']}", function () use ($name, $plugin, $to, &$route): void {
        $controller = App::className($name, 'Controller', 'Controller');
        if ($controller && method_exists($controller, $to['action'])) {
            noteAction($controller, $to['action'], $plugin . $to['controller'], $route);
        }
    });
    $survey->report['routes'][] = $route;
}

Survey::of(function (Survey $survey): void {
    $app = start();
    $survey->report['version'] = Configure::version();
    $global = $survey->attempt('the middleware', function () use ($app): array {
        // Going through the queue would make each middleware that is given by name.
        $queue = $app->pluginMiddleware($app->middleware(new MiddlewareQueue()));
        return array_values((fn (): array => $this->queue)->call($queue));
    });
    $builder = Router::createRouteBuilder('/');
    $survey->attempt('the routes', fn () => $app->routes($builder));
    $survey->attempt('the routes of plugins', fn () => $app->pluginRoutes($builder));
    foreach (Router::routes() as $route) {
        $survey->attempt("the route $route->template", fn () => addRoutes($survey, $route, $global ?? []));
    }
    foreach ([APP, ...array_map([Plugin::class, 'classPath'], Plugin::loaded())] as $folder) {
        foreach (sourcesIn("{$folder}Model/Table") as $source) {
            if ([$class] = declaredIn($source)) {
                $survey->step($class, fn () => addModel($survey, $class));
            }
        }
    }
});
