//! What the images share: their sample inputs, and reporting through semihosting how deep the stack
//! went in each step. `cargo xtask arm cortex-m4` builds them and runs them under qemu.
#![no_std]

mod stack;

use lomos_core::VerifiedSetup;
use p256::ecdsa::{Signature, VerifyingKey};
use semihosting::{println, process};

/// The bytes of a sample that the build script has written.
#[macro_export]
macro_rules! sample {
    ($name:ident) => {{
        const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/", stringify!($name)));
        #[unsafe(link_section = ".samples")]
        static $name: [u8; BYTES.len()] = *BYTES.first_chunk().unwrap();
        // The compiler must not fit the code to these inputs.
        core::hint::black_box(&$name[..])
    }};
}

/// Checks a setup's `record` under an ECDSA P-256 `key`.
#[inline]
pub fn check_setup<'a>(key: &[u8], record: &'a [u8]) -> Option<VerifiedSetup<'a>> {
    let key = VerifyingKey::from_sec1_bytes(key).ok()?;
    VerifiedSetup::check::<Signature>(record, &key).ok()
}

/// Runs `work`, and reports its stack.
pub fn step<T>(name: &str, work: impl FnOnce() -> Option<T>) -> Option<T> {
    let (outcome, depth) = stack::deepest(work);
    println!("stack, {name}: {depth}{}", if outcome.is_some() { "" } else { " (FAILED)" });
    outcome
}

/// Ends the emulator, with a status that says whether every step succeeded.
pub fn exit(outcome: Option<()>) -> ! {
    process::exit(if outcome.is_some() { 0 } else { 1 })
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    process::exit(2)
}
