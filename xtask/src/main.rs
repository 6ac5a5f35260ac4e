//! The project's build and check tasks.

fn main() {}
