pub mod latch;
pub mod model;
pub mod project;
pub mod screen;
pub mod scripts;
