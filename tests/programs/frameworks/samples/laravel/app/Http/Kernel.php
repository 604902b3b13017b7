<?php

namespace App\Http;

use Illuminate\Auth\Middleware\Authenticate;
use Illuminate\Auth\Middleware\Authorize;
use Illuminate\Foundation\Http;
use Illuminate\Routing\Middleware\SubstituteBindings;

class Kernel extends Http\Kernel
{
    protected $middleware = [Http\Middleware\TrimStrings::class];
    protected $middlewareGroups = ['web' => [SubstituteBindings::class]];
    protected $routeMiddleware = ['auth' => Authenticate::class, 'can' => Authorize::class];
}
