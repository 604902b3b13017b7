//! The database tools, on SQLite, PostgreSQL and MariaDB.

mod columns;
mod mutations;
mod queries;
mod schema;
mod setup;

use support::database::{Database, Engine};
use support::project::Project;

const TABLES: &str = "
CREATE TABLE customers (
  id integer PRIMARY KEY,
  name varchar(40) NOT NULL,
  email varchar(80),
  password varchar(80),
  credit decimal(10,2) DEFAULT 0
);
CREATE UNIQUE INDEX customers_email ON customers (email);
CREATE TABLE orders (
  id integer PRIMARY KEY,
  customer_id integer NOT NULL,
  status varchar(10),
  FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE
);
CREATE INDEX orders_open ON orders (customer_id, status);
CREATE VIEW names AS SELECT name FROM customers;
INSERT INTO customers VALUES (1, 'Ada', 'ada@example.com', 'hunter2', 5), (2, 'Bo', NULL, NULL, 0), (3, 'Cy', NULL, NULL, 0);
";

/// Ada has two orders, and Bo has 150.
fn shop(engine: Engine) -> (Project, Database) {
    let mut project = Project::with(&[]);
    let orders = (1..=152).map(|id| format!("({id}, {}, 'open')", if id > 2 { 2 } else { 1 }));
    let orders = orders.collect::<Vec<_>>().join(", ");
    let database =
        Database::of(&mut project, engine, &format!("{TABLES}INSERT INTO orders VALUES {orders};"));
    (project, database)
}

/// Every table's name, and all rows of the shop's.
fn contents(database: &Database) -> String {
    let tables = match database.engine {
        Engine::Sqlite => "SELECT name FROM sqlite_master ORDER BY 1",
        Engine::Postgres => {
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
        }
        Engine::Mariadb => "SHOW TABLES",
    };
    database.run(&format!(
        "{tables}; SELECT * FROM customers ORDER BY id; SELECT * FROM orders ORDER BY id;"
    ))
}
