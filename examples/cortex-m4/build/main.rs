//! Writes the images' sample inputs, and sets up the linker. Those of format 1 are test vectors.

mod format_2;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use base64ct::{Base64, Encoding};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (sample, file, name, field) in [
        ("SETUP", "records.txt", "setup, p256, for the 16-byte trees in trees.txt", "record"),
        ("TRI_LEAF", "trees.txt", "tri-leaf 16, 32 bits", "proof"),
        ("DIGEST", "trees.txt", "tri-leaf 16, the shortest digested message", "proof"),
        ("WINTERNITZ", "trees.txt", "winternitz 16, 32 bits", "proof"),
    ] {
        let text = fs::read_to_string(format!("../../vectors/{file}"))?;
        let mut lines = text.lines().skip_while(|line| line.strip_prefix("name = ") != Some(name));
        let hex =
            lines.find_map(|line| line.strip_prefix(field)?.strip_prefix(" = ")).ok_or(name)?;
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16));
        fs::write(out.join(sample), bytes.collect::<Result<Vec<_>, _>>()?)?;
    }
    let pem = fs::read_to_string("../../vectors/keys/p256.pub")?;
    let base64: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let spki = Base64::decode_vec(&base64).map_err(|error| error.to_string())?;
    fs::write(out.join("KEY"), spki.last_chunk::<65>().ok_or("the key is too short")?)?;

    format_2::write_samples(&out)?;

    fs::copy("memory.x", out.join("memory.x"))?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rerun-if-changed=../../vectors");
    Ok(())
}
