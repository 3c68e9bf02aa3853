use std::fs;

use lomos_keys::{PrivateKey, PublicKey};

use crate::support::Scratch;

#[test]
fn each_algorithm_gives_a_matching_pair() {
    let dir = Scratch::new();
    for algorithm in ["p256", "ed25519", "ml-dsa-65"] {
        let name = format!("{algorithm}.bay1");
        let report = dir.lomos(&["keygen", &name, "--algorithm", algorithm, "--json"], 0).json();
        let private = PrivateKey::load(&dir.path(&format!("{name}.key"))).unwrap();
        let public = PublicKey::load(&dir.path(&format!("{name}.pub"))).unwrap();
        assert_eq!(private.public_key(), public);
        assert_eq!(public.algorithm().name(), algorithm);
        assert_eq!(report["key_id"], public.id().to_string());
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_private_key() {
    use std::os::unix::fs::PermissionsExt;
    let dir = Scratch::new();
    dir.lomos(&["keygen", "relay.key"], 0);
    assert_eq!(fs::metadata(dir.path("relay.key")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn nothing_is_overwritten_and_no_half_pair_is_left() {
    for taken in ["relay.key", "relay.pub"] {
        let dir = Scratch::new();
        fs::write(dir.path(taken), "old").unwrap();
        assert!(dir.lomos(&["keygen", "relay"], 2).stderr.contains(taken));
        assert_eq!(fs::read(dir.path(taken)).unwrap(), b"old");
        assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 1);
    }
}
