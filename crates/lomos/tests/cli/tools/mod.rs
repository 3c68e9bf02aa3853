//! The programs in `tools/`, which read the format with no help from the Rust code.

mod dissector;
mod verifier;

use std::path::{Path, PathBuf};

fn tool_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools").join(name)
}
