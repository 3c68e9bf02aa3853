//! The marks in a journal, and the values of a GOOSE message. Whatever is read is plain text.
#![no_main]

use lomos_fuzz::within;
use lomos_journal::{Mark, values};

fn seeds() -> Vec<Vec<u8>> {
    let data = b"\x83\x01\x01\xa2\x0c\x84\x03\x03\0\0\x87\x05\x08\x42\x47\xeb\x85\x85\x01\xff\
                 \x8a\x02hi\x91\x08\x65\x53\xf1\0\x80\0\0\x0a";
    vec![data.into(), Mark::Refused("bad-proof").to_string().into()]
}

fn check(input: &[u8]) {
    within(4096 + 256 * input.len(), || {
        if let Some(mark) = Mark::parse(input) {
            assert_eq!(mark.to_string().as_bytes(), input);
        }
        let all = values::read(input);
        assert!(
            all.iter().flat_map(|it| it.text.bytes()).all(|byte| (b' '..=b'~').contains(&byte))
        );
        assert!(values::changes(&all, &all).is_empty());
        assert_eq!(values::changes(&[], &all).len(), all.len());
    });
}

lomos_fuzz::target!(seeds(), check);
