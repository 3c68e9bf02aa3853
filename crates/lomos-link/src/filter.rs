//! Sorting frames into queues in the kernel, so that bulk traffic never waits ahead of a trip.
//!
//! The classes only set priority. All are inspected alike, and every frame lands in exactly one, but
//! for flow control. That belongs to one link, and would let the network hold a trip in the device
//! before it is signed and dated.

use libc::{
    BPF_ABS, BPF_ADD, BPF_ALU, BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K,
};
use libc::{
    BPF_LD, BPF_LDX, BPF_LEN, BPF_MISC, BPF_RET, BPF_SUB, BPF_TAX, BPF_TXA, BPF_W, BPF_X,
    sock_filter,
};

const FLOW_CONTROL: u32 = 0x8808;

/// A port's queues, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// GOOSE, SV and their records.
    Protection,
    /// UDP and whatever may hide it. Routed streams are here, in order with their fragments.
    Datagrams,
    /// Everything else.
    Bulk,
}

impl Class {
    /// Every class, most urgent first.
    pub const ALL: [Self; 3] = [Self::Protection, Self::Datagrams, Self::Bulk];

    /// A classic BPF program that accepts this class. The kernel has taken off the outer VLAN tag.
    pub(crate) fn program(self) -> Vec<sock_filter> {
        let op = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
        let plain = |code, k| op(code, k, 0, 0);
        let unless = |value, skip| op(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip);
        let verdict = |class| plain(BPF_RET | BPF_K, if class == self { u32::MAX } else { 0 });
        let ether_type = plain(BPF_LD | BPF_H | BPF_IND, 12);

        let mut program = vec![
            plain(BPF_LD | BPF_H | BPF_ABS, 12),
            unless(FLOW_CONTROL, 1),
            plain(BPF_RET | BPF_K, 0),
            // A load past the end would drop the frame from every queue. Tags end by byte 28.
            plain(BPF_LD | BPF_W | BPF_LEN, 0),
            op(BPF_JMP | BPF_JGE | BPF_K, 28, 1, 0),
            verdict(Self::Bulk),
        ];
        program.extend([plain(BPF_LDX | BPF_IMM, 0), plain(BPF_LD | BPF_H | BPF_ABS, 12)]);
        for (tag, len) in [(0x8100, 4), (0x892F, 6), (0x8100, 4)] {
            program.extend([
                unless(tag, 4),
                plain(BPF_MISC | BPF_TXA, 0),
                plain(BPF_ALU | BPF_ADD | BPF_K, len),
            ]);
            program.extend([plain(BPF_MISC | BPF_TAX, 0), ether_type]);
        }
        for protection in [0x88B8, 0x88BA, 0x88B5] {
            program.extend([unless(protection, 1), verdict(Self::Protection)]);
        }
        program.extend([
            plain(BPF_LD | BPF_W | BPF_LEN, 0),
            plain(BPF_ALU | BPF_SUB | BPF_X, 0),
            op(BPF_JMP | BPF_JGE | BPF_K, 24, 1, 0),
            verdict(Self::Bulk),
            ether_type,
        ]);
        for (version, protocol_at, protocols) in
            [(0x0800, 23, &[17][..]), (0x86DD, 20, &[17, 0, 43, 44, 60])]
        {
            program.extend([
                unless(version, 2 * protocols.len() as u8 + 2),
                plain(BPF_LD | BPF_B | BPF_IND, protocol_at),
            ]);
            program.extend(
                protocols
                    .iter()
                    .flat_map(|&protocol| [unless(protocol, 1), verdict(Self::Datagrams)]),
            );
            program.push(verdict(Self::Bulk));
        }
        program.push(verdict(Self::Bulk));
        program
    }
}
