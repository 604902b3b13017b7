mod base;
mod services;
fn main() {}
