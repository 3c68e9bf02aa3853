//! An assembler for the little classic BPF that the filter needs.
//!
//! The machine has an accumulator `A` and an index `X`. Loads here count from `X`, and jumps go
//! forward only.

use libc::{
    BPF_ADD, BPF_ALU, BPF_AND, BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET,
    BPF_K, BPF_LD, BPF_LDX, BPF_LEN, BPF_LSH, BPF_MEM, BPF_MISC, BPF_RET, BPF_ST, BPF_SUB, BPF_TAX,
    BPF_TXA, BPF_W, BPF_X, sock_filter,
};

/// A program whose places are named by values of `L`.
pub(crate) struct Program<L> {
    /// Each instruction, with where it goes if its test holds and if it fails. `None` goes on.
    steps: Vec<(sock_filter, [Option<L>; 2])>,
    labels: Vec<(L, usize)>,
}

impl<L: Copy + PartialEq> Program<L> {
    /// A program that starts with `X` at 0.
    pub(crate) fn new() -> Self {
        let mut program = Self { steps: Vec::new(), labels: Vec::new() };
        program.plain(BPF_LDX | BPF_IMM, 0);
        program
    }

    /// Names the next instruction. A jump goes to the first place after it that has the name.
    pub(crate) fn label(&mut self, label: L) -> &mut Self {
        self.labels.push((label, self.steps.len()));
        self
    }

    /// Goes on only if the frame has `len` bytes from `X`. A load past its end would reject it.
    pub(crate) fn need(&mut self, len: u32, otherwise: L) -> &mut Self {
        self.plain(BPF_LD | BPF_W | BPF_LEN, 0).plain(BPF_ALU | BPF_SUB | BPF_K, len);
        // The subtraction wraps for a frame that is shorter than `len` in all.
        self.if_any_bit(1 << 31, otherwise);
        self.push(BPF_JMP | BPF_JGE | BPF_X, 0, [None, Some(otherwise)])
    }

    pub(crate) fn load_u8(&mut self, at: u32) -> &mut Self {
        self.plain(BPF_LD | BPF_B | BPF_IND, at)
    }

    pub(crate) fn load_u16(&mut self, at: u32) -> &mut Self {
        self.plain(BPF_LD | BPF_H | BPF_IND, at)
    }

    pub(crate) fn load_u32(&mut self, at: u32) -> &mut Self {
        self.plain(BPF_LD | BPF_W | BPF_IND, at)
    }

    pub(crate) fn mask(&mut self, bits: u32) -> &mut Self {
        self.plain(BPF_ALU | BPF_AND | BPF_K, bits)
    }

    /// Moves `X` on by `len` bytes.
    pub(crate) fn skip(&mut self, len: u32) -> &mut Self {
        self.plain(BPF_MISC | BPF_TXA, 0).plain(BPF_ALU | BPF_ADD | BPF_K, len);
        self.plain(BPF_MISC | BPF_TAX, 0)
    }

    /// Moves `X` on by `A` words of four bytes.
    pub(crate) fn skip_words(&mut self) -> &mut Self {
        self.plain(BPF_ALU | BPF_LSH | BPF_K, 2).plain(BPF_ALU | BPF_ADD | BPF_X, 0);
        self.plain(BPF_MISC | BPF_TAX, 0)
    }

    /// Jumps if `A` is one of `values`.
    pub(crate) fn if_any(&mut self, values: &[u32], target: L) -> &mut Self {
        for &value in values {
            self.push(BPF_JMP | BPF_JEQ | BPF_K, value, [Some(target), None]);
        }
        self
    }

    pub(crate) fn unless(&mut self, value: u32, target: L) -> &mut Self {
        self.push(BPF_JMP | BPF_JEQ | BPF_K, value, [None, Some(target)])
    }

    pub(crate) fn if_at_least(&mut self, value: u32, target: L) -> &mut Self {
        self.push(BPF_JMP | BPF_JGE | BPF_K, value, [Some(target), None])
    }

    pub(crate) fn if_any_bit(&mut self, bits: u32, target: L) -> &mut Self {
        self.push(BPF_JMP | BPF_JSET | BPF_K, bits, [Some(target), None])
    }

    /// Jumps if the 16 bits at `left` are at least those at `right`. It overwrites `X`.
    pub(crate) fn if_u16_at_least(&mut self, left: u32, right: u32, target: L) -> &mut Self {
        self.load_u16(right).plain(BPF_ST, 0).load_u16(left).plain(BPF_LDX | BPF_MEM, 0);
        self.push(BPF_JMP | BPF_JGE | BPF_X, 0, [Some(target), None])
    }

    pub(crate) fn go(&mut self, target: L) -> &mut Self {
        self.push(BPF_JMP | BPF_JEQ | BPF_K, 0, [Some(target); 2])
    }

    /// Ends the program, taking the whole frame or none of it.
    pub(crate) fn accept(&mut self, is_accepted: bool) -> &mut Self {
        self.plain(BPF_RET | BPF_K, if is_accepted { u32::MAX } else { 0 })
    }

    pub(crate) fn assemble(&self) -> Vec<sock_filter> {
        let resolve = |(index, &(step, targets)): (usize, &(sock_filter, [Option<L>; 2]))| {
            let distance = |target: L| {
                let ahead = self.labels.iter().find(|&&(label, at)| label == target && at > index);
                let (_, at) = ahead.expect("every jump has its label");
                u8::try_from(at - index - 1).expect("the program is short")
            };
            let [jt, jf] = targets.map(|target| target.map_or(0, distance));
            sock_filter { jt, jf, ..step }
        };
        self.steps.iter().enumerate().map(resolve).collect()
    }

    fn plain(&mut self, code: u32, k: u32) -> &mut Self {
        self.push(code, k, [None; 2])
    }

    fn push(&mut self, code: u32, k: u32, targets: [Option<L>; 2]) -> &mut Self {
        self.steps.push((sock_filter { code: code as u16, jt: 0, jf: 0, k }, targets));
        self
    }
}
