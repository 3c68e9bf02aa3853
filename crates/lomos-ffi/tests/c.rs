//! The C examples and `c/interface.c`, under the sanitizers, and the header as C++.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use lomos_testkit::c::{self, WARNINGS, ffi_folder, library_folder, succeed};
use lomos_testkit::{skip, tool};

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("ffi-{name}"))
}

/// What an example prints.
fn example(name: &str, options: &[&str]) -> Option<String> {
    let source = ffi_folder().join(format!("examples/{name}.c"));
    Some(succeed(&mut Command::new(c::build(&[source], options, &scratch(name))?)))
}

/// A command for one test of `c/interface.c`.
fn interface(test: &str) -> Option<Command> {
    static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();
    let source = ffi_folder().join("tests/c/interface.c");
    let Some(program) = PROGRAM.get_or_init(|| c::build(&[source], &[], &scratch("interface")))
    else {
        skip("the C tests could not be built");
        return None;
    };
    let mut command = Command::new(program);
    command.arg(test);
    Some(command)
}

macro_rules! tests_in_c {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            interface(stringify!($name)).as_mut().map(succeed);
        }
    )*};
}

tests_in_c! {
    every_construction_and_placement_delivers
    null_pointers_are_refused
    short_buffers_are_refused_and_left_alone
    a_wrong_field_is_named
    a_call_from_its_own_callback_is_busy
    a_job_is_finished_once_and_by_its_own_half
    stopping_wipes_the_memory_and_ends_the_handle
    a_clock_that_goes_back_lets_no_withheld_trip_through
    challenges_leave_a_slow_chip_time_for_its_trees
    with_no_entropy_nothing_is_sent_and_an_alarm_is_raised
    callbacks_sign_and_verify_with_long_signatures
    a_callback_that_does_not_fit_its_key_is_refused_at_the_start
    events_and_counters_name_the_stream_by_its_place_in_the_configuration
}

#[test]
fn a_trip_is_delivered_and_a_forged_an_altered_and_a_replayed_one_are_not() {
    let Some(report) = example("trip", &[]) else { return };
    let expected = [
        "a genuine trip   delivered",
        "an altered trip  refused: bad-proof",
        "a replayed trip  refused: replayed",
        "a forged trip    refused: unsigned",
    ];
    assert_eq!(Vec::from_iter(report.lines().skip(1)), expected);
}

#[test]
fn a_worker_thread_builds_trees_while_trips_are_signed() {
    let Some(report) = example("worker", &[]) else { return };
    assert!(report.starts_with("300 of 300 trips delivered"), "{report}");
}

#[test]
fn openssl_signs_in_the_place_of_a_secure_element() {
    let needs_version_3 = "#include <openssl/core.h>";
    if !c::links(&["-lcrypto"], needs_version_3, &scratch("secure_element")) {
        return skip("the headers of OpenSSL 3 are not installed");
    }
    let Some(report) = example("secure_element", &["-lcrypto"]) else { return };
    assert!(report.starts_with("1 trip delivered"), "{report}");
}

#[test]
fn the_header_is_cpp_17_and_the_shared_library_has_its_functions() {
    let Some(mut compiler) = tool("c++") else { return };
    let program = scratch("cpp");
    compiler.arg("-std=c++17").args(WARNINGS).arg("-I").arg(ffi_folder().join("include"));
    compiler.arg(ffi_folder().join("tests/c/header.cpp")).arg("-L").arg(library_folder());
    succeed(compiler.args(["-l:liblomos_ffi.so", "-o"]).arg(&program));
    succeed(Command::new(program).env("LD_LIBRARY_PATH", library_folder()));
}

#[test]
fn key_files_give_the_public_key_that_the_program_has() {
    if !["sh", "grep", "base64"].iter().all(|name| tool(name).is_some()) {
        return;
    }
    for name in ["p256", "ed25519"] {
        let Some(mut test) = interface("a_key_from_der_has_the_same_public_half") else { return };
        for kind in ["key", "pub"] {
            let der = scratch(&format!("{name}.{kind}"));
            let pem = ffi_folder().join(format!("../lomos/tests/fixtures/v1/{name}.{kind}"));
            // As the guide has it.
            let convert = "grep -v -e ----- \"$0\" | base64 -d > \"$1\"";
            succeed(Command::new("sh").args(["-c", convert]).arg(pem).arg(&der));
            test.arg(der);
        }
        succeed(&mut test);
    }
}

#[test]
fn the_header_has_every_reason_under_its_name() {
    let header = fs::read_to_string(ffi_folder().join("include/lomos.h")).unwrap();
    let defined = header.lines().filter_map(|line| line.strip_prefix("#define LOMOS_REASON_"));
    let reasons = defined.filter_map(|line| line.split_once(' ')).filter(|it| it.0 != "LIMIT");
    assert_eq!(reasons.clone().count(), lomos_stream::Reason::ALL.len());
    for (name, number) in reasons.chain([("UNKNOWN", "0"), ("UNKNOWN", "255")]) {
        let Some(mut test) = interface("a_reason_has_its_name") else { return };
        succeed(test.args([number, &name.to_lowercase().replace('_', "-")]));
    }
}
