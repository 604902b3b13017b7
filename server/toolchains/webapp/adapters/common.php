<?php
// What the surveys of PHP applications share. An adapter's script follows it in one input.

declare(strict_types=1);

namespace Secondlook;

use Closure;
use ReflectionFunctionAbstract;
use Throwable;

/** The report, and the steps that have yet to add to it. */
final class Survey
{
    public array $report = ['models' => [], 'routes' => [], 'warnings' => []];
    private array $steps = [];
    private ?string $running = null;

    /** `$start` boots the application and adds the steps. */
    public static function of(Closure $start): void
    {
        // Before PHP 8.3, a script that comes as input has none of these.
        foreach (['STDIN' => 'r', 'STDOUT' => 'w', 'STDERR' => 'w'] as $name => $mode) {
            defined($name) || define($name, fopen('php://' . strtolower($name), $mode));
        }
        $survey = new self();
        register_shutdown_function(fn () => $survey->resume());
        try {
            if (!is_file('vendor/autoload.php')) {
                fwrite(STDERR, "vendor/autoload.php is missing; run `composer install`\n");
                exit(1);
            }
            require getcwd() . '/vendor/autoload.php';
            $start($survey);
        } catch (Throwable $error) {
            fwrite(STDERR, self::describe($error) . " in {$error->getFile()}:{$error->getLine()}\n");
            exit(1);
        }
        $survey->report['runtime'] = 'PHP ' . PHP_VERSION;
        $survey->step('the packages', fn () => $survey->report['packages'] = (object) packages());
        $survey->finish();
    }

    public function step(string $subject, Closure $step): void
    {
        $this->steps[] = [$subject, $step];
    }

    /** What `$part` gives, or null and a warning if it throws. */
    public function attempt(string $subject, Closure $part): mixed
    {
        try {
            return $part();
        } catch (Throwable $error) {
            $this->report['warnings'][] = "$subject: " . self::describe($error);
            return null;
        }
    }

    private function finish(): void
    {
        while ([$this->running, $step] = array_shift($this->steps)) {
            $this->attempt($this->running, $step);
        }
        $this->print([]);
    }

    /** A fatal error cannot be caught. PHP lets us go on after one, but not after a second. */
    private function resume(): void
    {
        if ($this->running !== null) {
            $this->report['warnings'][] = "$this->running: " . (error_get_last()['message'] ?? 'it ended the program');
            $this->print(['a second fatal error ended the survey early']);
            $this->finish();
            // The framework's own handler would log the error.
            exit(0);
        }
    }

    private function print(array $warnings): void
    {
        $warnings = array_values(array_unique([...$warnings, ...$this->report['warnings']]));
        $json = json_encode(['warnings' => $warnings] + $this->report, JSON_INVALID_UTF8_SUBSTITUTE);
        fwrite(STDOUT, "\nsecondlook-survey:$json\n");
    }

    private static function describe(Throwable $error): string
    {
        return get_class($error) . ': ' . $error->getMessage();
    }
}

function jsonIn(string $file): array
{
    return is_file($file) ? json_decode(ltrim(file_get_contents($file), "\xEF\xBB\xBF"), true) ?? [] : [];
}

function packages(): array
{
    $manifest = jsonIn('composer.json');
    $installed = jsonIn('vendor/composer/installed.json');
    $versions = array_column($installed['packages'] ?? $installed, 'version', 'name');
    return array_intersect_key($versions, ($manifest['require'] ?? []) + ($manifest['require-dev'] ?? []));
}

/** The text of each PHP file in a folder or below it, by path. */
function sourcesIn(string $folder): iterable
{
    if (is_dir($folder)) {
        foreach (new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($folder)) as $path => $file) {
            if ($file->isFile() && $file->getExtension() === 'php') {
                yield $path => file_get_contents($path);
            }
        }
    }
}

/** The full name of the class that a file declares, and the short name of its parent. */
function declaredIn(string $source): ?array
{
    $source = strtr($source, "\r", "\n");
    $namespace = preg_match('/(?:^|<\?php)\s*namespace\s+([\w\\\\]+)/mi', $source, $found) ? "$found[1]\\" : '';
    $declaration = '/^\s*(?:(?:abstract|final)\s+)?class\s+(\w+)\s+extends\s+(?:[\w\\\\]*\\\\)?(\w+)/mi';
    return preg_match($declaration, $source, $found) ? [$namespace . $found[1], $found[2]] : null;
}

function placeOf(?ReflectionFunctionAbstract $function): array
{
    return ['file' => $function?->getFileName() ?: null, 'line' => $function?->getStartLine() ?: null];
}

/** A function's code from its name on, with no comments and single spaces. */
function codeOf(?ReflectionFunctionAbstract $function): string
{
    if (!$function || !is_file((string) $function->getFileName())) {
        return '';
    }
    $lines = preg_split('/\r\n?|\n/', file_get_contents($function->getFileName()));
    $lines = array_slice(array_slice($lines, 0, $function->getEndLine()), $function->getStartLine() - 1);
    $code = '';
    foreach (@token_get_all('<?php ' . implode("\n", $lines)) as $token) {
        $isBlank = in_array($token[0], [T_OPEN_TAG, T_WHITESPACE, T_COMMENT, T_DOC_COMMENT], true);
        $code = $isBlank ? rtrim($code) . ' ' : $code . (is_array($token) ? $token[1] : $token);
    }
    $start = $function instanceof \ReflectionMethod ? 'function &?' . preg_quote($function->name) . ' ?\(' : '';
    return preg_match("/$start.*/si", $code, $found) ? $found[0] : '';
}

const QUOTED = '\'(?:[^\'\\\\]|\\\\.)*+\'|"(?:[^"\\\\]|\\\\.)*+"';
/** A pair of brackets with all that is between them. A pattern can hold it once. */
const BRACKETS = '(?<brackets>[(\[{](?:' . QUOTED . '|[^\'"()\[\]{}]++|(?&brackets))*+[)\]}])';

/** Each call in `$code` that begins as the pattern `$start` says. */
function callsIn(string $code, string $start): array
{
    preg_match_all("/(?:$start) ?(?=\()" . BRACKETS . '/s', $code, $found);
    return $found[0];
}

/** The code for each quoted key of the first array in `$code` that has such keys. */
function entriesIn(string $code): array
{
    preg_match('/(?=\[ ?[\'"][^\'"]*[\'"] ?=>)' . BRACKETS . '/s', $code, $array);
    $entry = '/\G[ ,]*[\'"]([^\'"]*)[\'"] ?=> ?((?:' . QUOTED . '|[^\'"()\[\]{},]++|' . BRACKETS . ')++)/s';
    preg_match_all($entry, substr($array[0] ?? '', 1, -1), $found);
    return array_combine($found[1], array_map('trim', $found[2]));
}

function nameOf(mixed $thing): string
{
    return match (true) {
        is_object($thing) => get_debug_type($thing),
        is_scalar($thing) => (string) $thing,
        default => (string) json_encode($thing),
    };
}

/** PHP's patterns have delimiters and flags, and ours have neither. */
function withoutDelimiters(string $pattern): string
{
    $bare = rtrim($pattern, 'a..zA..Z');
    return (str_contains(substr($pattern, strlen($bare)), 'i') ? '(?i)' : '') . substr($bare, 1, -1);
}
