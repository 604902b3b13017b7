//! The web frameworks' tools, as far as they start no application.

mod console;
mod detection;
mod logs;

use support::project::Project;

/// Only the files by which a framework is known, which are enough for what starts no application.
fn outline(framework: &str) -> Project {
    Project::with(match framework {
        "CakePHP" => {
            &[("bin/cake.php", "<?php new CommandRunner($app);"), ("config/bootstrap.php", "<?php")]
        }
        "Django" => &[("manage.py", "import django")],
        "Laravel" => &[
            ("artisan", "<?php require 'bootstrap/app.php';"),
            ("bootstrap/app.php", "<?php new Application();"),
        ],
        "Rails" => &[
            ("config/application.rb", "class Shop < Rails::Application; end"),
            ("config/environment.rb", ""),
        ],
        _ => panic!("there is no outline of {framework}"),
    })
}
