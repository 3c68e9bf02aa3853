//! The `lomos` program.

fn main() {}
