pub mod database;
pub mod forge;
pub mod http;
pub mod latch;
pub mod model;
pub mod project;
pub mod screen;
pub mod scripts;
