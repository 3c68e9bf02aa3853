//! A virtio header and its frame, starting from merged TCP over both versions of IP.
#![no_main]

use lomos_goose::{Frame, Ports};
use lomos_link::Offload;

fn seeds() -> Vec<Vec<u8>> {
    let ipv4 = [&[0x08, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 6][..], &[1; 10]].concat();
    let ipv6 = [&[0x81, 0, 0, 5, 0x86, 0xDD, 0x60, 0, 0, 0, 0, 0, 6, 64][..], &[1; 32]].concat();
    let tcp = [&[0; 12][..], &[0x50, 0x18], &[0; 6]].concat();
    let seed = |(merged_as, ip): (u8, &Vec<u8>)| {
        let fields = [0, 100, 12 + ip.len() as u16, 16].map(u16::to_ne_bytes);
        let data = Vec::from_iter(0..=250);
        [&[1, merged_as], fields.as_flattened(), &[2; 12], ip, &tcp, &data].concat()
    };
    [(0, &ipv4), (1, &ipv4), (4, &ipv6)].map(seed).into()
}

fn check(input: &[u8]) {
    let Some((&header, frame)) = input.split_first_chunk() else { return };
    let mut results = Vec::new();
    let outcome = Offload(header).finish(&mut frame.to_vec(), &mut |it| results.push(it.to_vec()));
    assert_eq!(outcome.is_some(), !results.is_empty());
    if let [only] = &results[..] {
        assert_eq!(only.len(), frame.len());
    }
    if results.len() < 2 {
        return;
    }
    // Each segment but the first adds one copy of the headers.
    let total: usize = results.iter().map(Vec::len).sum();
    let headers = (total - frame.len()) / (results.len() - 1);
    assert!(results.iter().flat_map(|segment| &segment[headers..]).eq(&frame[headers..]));
    for segment in &results {
        assert!(matches!(Frame::parse(segment, &Ports::default()), Ok(Frame::Other)));
    }
}

lomos_fuzz::target!(seeds(), check);
