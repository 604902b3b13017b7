<?php

return [
    'default' => 'sqlite',
    'connections' => ['sqlite' => ['driver' => 'sqlite', 'database' => database_path('shop.sqlite')]],
    'migrations' => 'migrations',
];
