use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::thread;

use lomos_compare::measure::Source;
use lomos_compare::round_trip::{Client, answer};
use lomos_compare::scheme::Message;
use lomos_compare::{Preset, schemes};

fn compare(directory: &tempfile::TempDir, args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lomos-compare"));
    command.args(args.split(' ')).current_dir(directory).output().unwrap()
}

#[test]
fn a_run_writes_integer_csv_and_a_page_that_needs_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let args = "--quick --json --preset sv --link-mbit 100 --receivers 3 -o out/new \
                --only tri-leaf-32,hmac-per-destination,ecdsa-p256,tv-hors-56";
    let output = compare(&directory, args);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stderr).contains("[4/4]"));

    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let [tri_leaf, _, ecdsa, hmac] = &json["schemes"].as_array().unwrap()[..] else {
        panic!("{json}")
    };
    assert!(tri_leaf["misses"].as_str().unwrap().contains("bandwidth"));
    assert_eq!([&ecdsa["tag_bytes"], &hmac["tag_bytes"]], [64, 3 * 16]);
    assert_eq!(ecdsa["transmission_ns"], (126 + 64) * 80);
    for key in ["round_trip_median_ns", "peak_memory_bytes", "cpu_per_message_ns", "keygen_ns"] {
        assert!(ecdsa[key].as_u64().unwrap() > 0, "{key}");
    }

    let read = |name| fs::read_to_string(directory.path().join("out/new").join(name)).unwrap();
    let csv = read("wide-area.csv");
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.rsplit(',').collect()).collect();
    let column = lines[0].iter().position(|name| *name == "sender_stored_bytes").unwrap();
    assert_eq!(lines[1][column], "1538500");
    assert_eq!(read("schemes.csv").lines().count(), 1 + 4);
    assert_eq!(read("round-trips.csv").lines().count(), 1 + 4 * 101);

    let page = read("report.html");
    let losses = page.split("Where LoMoS loses").nth(1).unwrap().split("</ul>").next().unwrap();
    assert!(losses.contains("Bytes on the wire"), "{losses}");
    assert!((6..=9).all(|number| page.contains(&format!("Figure {number}."))));
    for outside in ["src=", "href=", "url(", "<script", "NaN", "inf,"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn bad_usage_is_named_and_leaves_nothing_behind() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("file"), "kept").unwrap();
    let cases = [
        ("-o out --rate 0", "--rate"),
        ("-o out --link-mbit NaN", "--link-mbit"),
        ("-o out --receivers 1001", "--receivers"),
        ("-o out --message-bytes 18446744073709551615", "9000 bytes"),
        ("-o out --only rot13", "rot13"),
        ("-o file", "file"),
        ("--quick", "--output"),
    ];
    for (args, cause) in cases {
        let output = compare(&directory, args);
        assert_eq!(output.status.code(), Some(2), "{args}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{args}");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn the_server_really_verifies_and_refuses_an_overlong_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || [(); 2].map(|()| answer(&listener.accept().unwrap().0)));

    let job = Preset::Paper.into();
    let mut source = Source::new(schemes::find("tri-leaf-16").unwrap(), &job).unwrap();
    source.prepare().unwrap();
    source.sign().unwrap();
    let mut client = Client::connect(address, "tri-leaf-16", &job, &source).unwrap();
    assert!(!client.send(Message { bytes: b"trip", tick: 0 }, &source.tag).unwrap());
    assert!(client.send(source.message(), &source.tag).unwrap());
    drop(client);

    TcpStream::connect(address).unwrap().write_all(b"M\xFF\xFF\xFF\xFF").unwrap();
    let [first, second] = server.join().unwrap();
    assert!(first.is_ok());
    assert!(second.unwrap_err().to_string().contains("too long"));
}
