<?php
// Starts a CakePHP application as bin/cake does, and reports its tables and routes.

namespace Secondlook\CakePHP;

use Cake\Cache\Cache;
use Cake\Core\App;
use Cake\Core\Configure;
use Cake\Core\Plugin;
use Cake\Database\Connection;
use Cake\Database\Driver\Sqlite;
use Cake\Datasource\ConnectionManager;
use Cake\Http\BaseApplication;
use Cake\Http\MiddlewareQueue;
use Cake\Log\Log;
use Cake\ORM\Association;
use Cake\ORM\Table;
use Cake\ORM\TableRegistry;
use Cake\Routing\Route\Route;
use Cake\Routing\Router;
use ReflectionClass;
use ReflectionMethod;
use Secondlook\Survey;

use function Secondlook\{callsIn, codeOf, declaredIn, nameOf, placeOf, sourcesIn, withoutDelimiters};

const KINDS = ['manyToOne' => 'belongs_to', 'oneToOne' => 'has_one', 'oneToMany' => 'has_many', 'manyToMany' => 'many_to_many'];

function start(): BaseApplication
{
    // A table cannot be made without a connection, so each gets one to an empty database in memory.
    $driver = new class (['database' => ':memory:']) extends Sqlite {
        public function enabled(): bool
        {
            return true;
        }
    };
    ConnectionManager::setConfig('survey', new Connection(['driver' => $driver, 'name' => 'survey']));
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
            $arguments = array_filter($rule->get('pass') ?? [], fn (mixed $it): bool => $it !== null && $it !== false && $it !== []);
            $fields[$field][] = $name . ($arguments ? '(' . implode(', ', array_map('Secondlook\nameOf', $arguments)) . ')' : '');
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
    $own = array_filter($class->getMethods(ReflectionMethod::IS_PUBLIC), fn (ReflectionMethod $it): bool => $it->class !== Table::class);
    $finders = array_map(fn (string $it): string => lcfirst(substr($it, 4)), preg_grep('/^find[A-Z]/', array_column($own, 'name')));
    // The other columns' types come from the database.
    preg_match_all('/setColumnType\(\s*[\'"](\w+)[\'"]\s*,\s*([^;]+)\)\s*;/', file_get_contents($class->getFileName()), $types);
    $survey->report['models'][] = [
        'name' => $alias,
        'table' => $table->getTable(),
        'file' => $class->getFileName(),
        'associations' => array_values(array_map(fn (Association $it): array => association($it), iterator_to_array($table->associations()))),
        'casts' => (object) array_combine($types[1], array_map(fn (string $it): string => trim($it, '\'" '), $types[2])),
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
    $setUp = codeOf(new ReflectionMethod($controller, 'initialize')) . codeOf(new ReflectionMethod($controller, 'beforeFilter'));
    array_push($route['authorization'], ...callsIn($setUp . $code, '\$this->Auth(?:orization|entication)?->(?!get)\w+'));
    if (callsIn($code, '->(?:new|patch)Entit(?:y|ies)') && App::className($table, 'Model/Table', 'Table')) {
        $route['validation'] = (object) rules(TableRegistry::getTableLocator()->get($table));
    }
}

function addRoute(Survey $survey, Route $source, array $global): void
{
    $pattern = withoutDelimiters($source->compile());
    $to = $source->defaults + ['controller' => '{controller}', 'action' => 'index', 'plugin' => null, 'prefix' => null];
    $method = in_array('action', $source->keys, true) ? '{action}' : $to['action'];
    $plugin = $to['plugin'] ? "{$to['plugin']}." : '';
    $name = $plugin . ($to['prefix'] ? "{$to['prefix']}/" : '') . $to['controller'];
    $own = Router::getRouteCollection()->getMiddleware($source->getMiddleware());
    $middleware = array_map('Secondlook\nameOf', [...$global, ...$own]);
    $bound = fn (string $key): string => isset($source->options[$key]) ? "text, matching {$source->options[$key]}" : 'text';
    $route = [
        'methods' => (array) ($to['_method'] ?? 'ANY'),
        'uri' => $source->template,
        'name' => $source->getName(),
        'action' => isset($source->redirect) ? 'a redirect' : "$name::$method",
        'middleware' => $middleware,
        'bindings' => (object) array_combine($source->keys, array_map($bound, $source->keys)),
        'authorization' => array_values(preg_grep('/Auth[^\\\\]*$/', $middleware)),
        'pattern' => $pattern,
    ];
    $survey->attempt("the action of $source->template", function () use ($name, $method, $plugin, $to, &$route): void {
        if (($controller = App::className($name, 'Controller', 'Controller')) && method_exists($controller, $method)) {
            noteAction($controller, $method, $plugin . $to['controller'], $route);
        }
    });
    $survey->report['routes'][] = $route;
}

Survey::of(function (Survey $survey): void {
    $app = start();
    $survey->report['version'] = Configure::version();
    $global = $survey->attempt('the middleware', function () use ($app): array {
        // Going through the queue would make each middleware that is given by name.
        return (fn (): array => $this->queue)->call($app->pluginMiddleware($app->middleware(new MiddlewareQueue())));
    });
    $builder = Router::createRouteBuilder('/');
    $survey->attempt('the routes', fn () => $app->routes($builder));
    $survey->attempt('the routes of plugins', fn () => $app->pluginRoutes($builder));
    foreach (Router::routes() as $route) {
        $survey->step("the route $route->template", fn () => addRoute($survey, $route, array_values($global ?? [])));
    }
    foreach ([APP, ...array_map([Plugin::class, 'classPath'], Plugin::loaded())] as $folder) {
        foreach (sourcesIn("{$folder}Model/Table") as $source) {
            if ([$class] = declaredIn($source)) {
                $survey->step($class, fn () => addModel($survey, $class));
            }
        }
    }
});
