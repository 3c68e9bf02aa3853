//! SCL files. A copy with keys written into it has those keys and the same groups.
#![no_main]

use lomos_fuzz::within;
use lomos_scl::Document;

fn seeds() -> Vec<Vec<u8>> {
    let example = include_str!("../../crates/lomos-scl/examples/two_relays.scd");
    let wide = format!("\u{FEFF}{}", example.replace("UTF-8", "UTF-16"));
    vec![example.into(), wide.encode_utf16().flat_map(u16::to_le_bytes).collect()]
}

fn check(file: &[u8]) {
    within((1 << 20) + 1000 * file.len(), || {
        let Ok(document) = Document::new(file.into()) else { return };
        let Ok(substation) = document.analyse(None) else { return };
        let points = substation.ieds.iter().flat_map(|ied| &ied.access_points);
        let keys = points.map(|point| (point, &b"a key"[..]));
        let mut copy = Vec::new();
        document.write_with_keys(&keys.collect::<Vec<_>>(), &mut copy).unwrap();

        let again = Document::new(copy).unwrap().analyse(None).unwrap();
        assert_eq!(again.groups.len(), substation.groups.len());
        let mut points = again.ieds.iter().flat_map(|ied| &ied.access_points);
        assert!(points.all(|point| point.key.as_deref() == Some(b"a key")));
    });
}

lomos_fuzz::target!(seeds(), check);
