//! The IPsec scripts in a real Linux kernel, under qemu and with no network outside it.
//!
//! `LOMOS_KERNEL` names an unpacked Debian kernel package; without it, the installed kernel is used.
//! This test program is copied into the machine, where it is also each host's sender and listener.

use std::collections::BTreeMap;
use std::env;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};
use std::process::Command;

use lomos_testkit::{skip, tool};

use super::*;

/// In the order of loading. One that the kernel has built in is not there, and is passed over.
const MODULES: &str = "llc stp bridge veth xfrm_algo xfrm_user gf128mul ghash-generic ctr \
    crypto_null gcm sha512_generic sha3_generic jitterentropy_rng drbg geniv seqiv authenc esp4 esp6";
const PORT: u16 = 102;

#[test]
fn members_receive_and_a_removed_member_no_longer_does() {
    if let Ok(task) = env::var("LOMOS_TEST_PEER") {
        return peer(&task);
    }
    let (Some(qemu), Some(mut cpio)) = (tool("qemu-system-x86_64"), tool("cpio")) else { return };
    let (Some(busybox), Some(ip)) = (tool("busybox"), tool("ip")) else { return };
    let Some((kernel, modules)) = kernel() else { return };

    // One address is assigned, one is IPv6, and two publishers share the third.
    let text = routed(&routed(&routed(PAPER, 2, "239.1.1.1"), 3, "ff05::61"), 4, "239.1.1.1");
    let dir = station(&text);
    dir.lomos(&["scl", "ipsec", "station.scd", "-o", "root/before"], 0);
    let root = dir.path("root");
    copy(&root.join("before/keyring.json"), &root.join("after/keyring.json"));
    fs::write(dir.path("station.scd"), without_inputs(&text, "S2", "Trip")).unwrap();
    dir.lomos(&["scl", "ipsec", "station.scd", "-o", "root/after"], 0);
    fs::write(dir.path("station.scd"), routed(PAPER, 1, "10.0.0.3")).unwrap();
    dir.lomos(&["scl", "ipsec", "station.scd", "-o", "root/unicast"], 0);

    install(Path::new(busybox.get_program()), &root, "bin/busybox");
    install(Path::new(ip.get_program()), &root, "sbin/ip");
    install(&env::current_exe().unwrap(), &root, "peer");
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/scl/kernel_init.sh"),
        &root.join("script"),
    );
    let name = "scl::kernel::members_receive_and_a_removed_member_no_longer_does";
    fs::write(root.join("test-name"), name).unwrap();
    for folder in ["proc", "sys", "dev", "run", "var/run"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    let modules = files_under(&modules);
    for (order, name) in MODULES.split_whitespace().enumerate() {
        if let Some(module) =
            modules.iter().find(|path| path.file_prefix().is_some_and(|n| n == name))
        {
            copy(
                module,
                &root.join(format!("modules/{order:02}-{}", module.file_name().unwrap().display())),
            );
        }
    }
    let names = Command::new("find").current_dir(&root).output().unwrap();
    fs::write(dir.path("names"), names.stdout).unwrap();
    cpio.args(["--quiet", "-o", "-H", "newc", "-O", "../initrd"]).current_dir(&root);
    assert!(cpio.stdin(fs::File::open(dir.path("names")).unwrap()).status().unwrap().success());

    let machine = Command::new("timeout")
        .arg("600")
        .arg(qemu.get_program())
        .args("-accel tcg -m 512 -nodefaults -display none -serial stdio -no-reboot".split(' '))
        .args([
            "-append",
            "console=ttyS0 quiet panic=-1 cryptomgr.notests rdinit=/bin/busybox -- sh /script",
        ])
        .args([Path::new("-kernel"), &kernel, Path::new("-initrd"), &dir.path("initrd")])
        .output()
        .unwrap();
    let console = String::from_utf8_lossy(&[machine.stdout, machine.stderr].concat()).into_owned();
    assert!(console.lines().any(|line| line == "finished"), "{console}");

    let mut heard: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (host, message) in
        console.lines().filter_map(|l| l.strip_prefix("result ")?.split_once(' '))
    {
        heard.entry(message).or_default().push(host);
    }
    let expected = BTreeMap::from([
        ("P1-trip", vec!["S1", "S2"]),
        ("P1-status", vec!["S1", "S3"]),
        ("P2-trip", vec!["S3", "S4"]),
        ("P2-status", vec!["S2", "S4"]),
        // The group's subscribers refuse what the other hosts hear.
        ("plain", vec!["P1", "P2", "S3", "S4"]),
        ("P1-trip-after", vec!["S1"]),
        ("P1-status-after", vec!["S1", "S3"]),
        ("P2-trip-after", vec!["S3", "S4"]),
        ("P2-status-after", vec!["S2", "S4"]),
        // The old key still works where it was never removed, and nowhere else.
        ("old-key", vec!["S2"]),
        ("unicast", vec!["S1"]),
        ("plain-after-undo", vec!["S1"]),
    ]);
    assert_eq!(heard, expected, "{console}");
}

/// `send ADDRESS TEXT ...` or `listen ADDRESS ...`, inside the machine.
fn peer(task: &str) {
    let words: Vec<&str> = task.split(' ').collect();
    let bind = |group: IpAddr, port| match group {
        IpAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port)).unwrap(),
        IpAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, port)).unwrap(),
    };
    if words[0] == "send" {
        for [group, text] in words[1..].as_chunks().0 {
            let group: IpAddr = group.parse().unwrap();
            let socket = bind(group, 0);
            match group {
                IpAddr::V4(_) => socket.set_multicast_loop_v4(false).unwrap(),
                IpAddr::V6(_) => socket.set_multicast_loop_v6(false).unwrap(),
            }
            socket.send_to(text.as_bytes(), (group, PORT)).unwrap();
        }
        return;
    }
    // One IPv6 socket hears both families.
    let socket = bind(Ipv6Addr::UNSPECIFIED.into(), PORT);
    for group in &words[1..] {
        match group.parse().unwrap() {
            IpAddr::V4(group) => socket.join_multicast_v4(&group, &Ipv4Addr::UNSPECIFIED).unwrap(),
            IpAddr::V6(group) => socket.join_multicast_v6(&group, 0).unwrap(),
        }
    }
    println!("listening");
    let mut buffer = [0; 64];
    while let Ok(len) = socket.recv(&mut buffer) {
        println!("heard {}", String::from_utf8_lossy(&buffer[..len]));
    }
}

/// A readable kernel image and the folder of its modules.
fn kernel() -> Option<(PathBuf, PathBuf)> {
    let root = PathBuf::from(env::var_os("LOMOS_KERNEL").unwrap_or("/".into()));
    let mut images = fs::read_dir(root.join("boot")).into_iter().flatten().flatten();
    let found = images.find_map(|image| {
        let version = image.file_name().to_str()?.strip_prefix("vmlinuz-")?.to_owned();
        fs::File::open(image.path()).ok()?;
        let folders = ["lib/modules", "usr/lib/modules"].map(|lib| root.join(lib).join(&version));
        Some((image.path(), folders.into_iter().find(|folder| folder.is_dir())?.join("kernel")))
    });
    if found.is_none() {
        skip("there is no kernel to boot (unpack a Debian kernel package and set LOMOS_KERNEL)");
    }
    found
}

/// Copies a program and the libraries that it needs.
fn install(program: &Path, root: &Path, place: &str) {
    copy(program, &root.join(place));
    let needed = Command::new("ldd").arg(program).output().unwrap().stdout;
    for library in str::from_utf8(&needed).unwrap().split_whitespace() {
        if let Some(relative) = library.strip_prefix('/') {
            copy(Path::new(library), &root.join(relative));
        }
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::copy(from, to).unwrap();
}
