//! Captures built by hand, for what `editcap` cannot write.

pub struct File {
    big_endian: bool,
    pub bytes: Vec<u8>,
}

pub type Options<'a> = &'a [(u16, &'a [u8])];

impl File {
    pub fn pcap(big_endian: bool, magic: u32, snap_len: u32, link: u32) -> Self {
        let mut file = Self { big_endian, bytes: Vec::new() };
        file.bytes =
            [file.words(&[magic]), file.pair(2, 4), file.words(&[0, 0, snap_len, link])].concat();
        file
    }

    pub fn record(mut self, seconds: u32, fraction: u32, frame: &[u8], wire_len: u32) -> Self {
        self.bytes.extend(self.words(&[seconds, fraction, frame.len() as u32, wire_len]));
        self.bytes.extend(frame);
        self
    }

    pub fn section(big_endian: bool) -> Self {
        let file = Self { big_endian, bytes: Vec::new() };
        let body = [file.words(&[0x1a2b_3c4d]), file.pair(1, 0), vec![0xff; 8]].concat();
        file.block(0x0a0d_0d0a, &body, &[(4, b"by hand")])
    }

    pub fn interface(self, link: u16, snap_len: u32, options: Options) -> Self {
        let body = [self.pair(link, 0), self.words(&[snap_len])].concat();
        self.block(1, &body, options)
    }

    pub fn packet(self, interface: u32, time: u64, frame: &[u8], options: Options) -> Self {
        let len = frame.len() as u32;
        let head = self.words(&[interface, (time >> 32) as u32, time as u32, len, len]);
        self.block(6, &[&head, frame].concat(), options)
    }

    pub fn obsolete(self, interface: u16, time: u32, frame: &[u8]) -> Self {
        let len = frame.len() as u32;
        let body = [self.pair(interface, 7), self.words(&[0, time, len, len]), frame.to_vec()];
        self.block(2, &body.concat(), &[])
    }

    pub fn simple(self, frame: &[u8], wire_len: u32) -> Self {
        let body = [&self.words(&[wire_len]), frame].concat();
        self.block(3, &body, &[])
    }

    pub fn block(mut self, kind: u32, body: &[u8], options: Options) -> Self {
        let mut body = padded(body);
        for (code, value) in options {
            body.extend([self.pair(*code, value.len() as u16), padded(value)].concat());
        }
        body.extend(&[0; 4][..if options.is_empty() { 0 } else { 4 }]);
        let len = body.len() as u32 + 12;
        self.bytes.extend([self.words(&[kind, len]), body, self.words(&[len])].concat());
        self
    }

    fn words(&self, words: &[u32]) -> Vec<u8> {
        let encode = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(encode).collect()
    }

    fn pair(&self, first: u16, second: u16) -> Vec<u8> {
        let encode = if self.big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        [first, second].map(encode).concat()
    }
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(4), 0);
    padded
}

/// Two sections in opposite byte orders, with every kind of packet block and some of no packet.
pub fn varied_pcapng() -> Vec<u8> {
    let first = File::section(false)
        .interface(1, 0, &[])
        .interface(1, 262_144, &[(9, &[9]), (14, &100i64.to_le_bytes())])
        .packet(0, 1_000_001, &[1; 61], &[(1, b"a comment")])
        .block(4, &[0; 4], &[])
        .packet(1, 5, &[2; 62], &[])
        .simple(&[3; 63], 63);
    let second = File::section(true)
        .interface(1, 0, &[(9, &[0x80 | 10]), (14, &(-1i64).to_be_bytes())])
        .interface(113, 0, &[(9, &[12])])
        .block(0x1234, b"unknown", &[])
        .packet(0, 3 * 1024 + 512, &[4; 64], &[])
        .obsolete(1, 7000, &[5; 65]);
    [first.bytes, second.bytes].concat()
}
