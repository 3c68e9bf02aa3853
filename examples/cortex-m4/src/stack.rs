//! Measuring the stack by painting its free part.

const PAINT: u32 = 0xC5C5_C5C5;

unsafe extern "C" {
    /// The stack's lowest and highest addresses, from cortex-m-rt's linker script.
    static mut _stack_end: u32;
    static mut _stack_start: u32;
}

/// Runs `work`, and returns also how many bytes of stack were in use at most, its callers' included.
pub fn deepest<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let bottom = &raw mut _stack_end;
    let top = &raw mut _stack_start;
    // SAFETY: this writes only between the stack's end and the stack pointer, where nothing lives
    // because no interrupt is enabled.
    unsafe {
        core::arch::asm!(
            "2: str {paint}, [{at}], #4",
            "cmp sp, {at}",
            "bhi 2b",
            paint = in(reg) PAINT,
            at = inout(reg) bottom => _,
        );
    }
    let outcome = in_own_frame(work);
    let mut words = (bottom.addr()..top.addr()).step_by(4);
    // SAFETY: every address is an aligned word of the stack's RAM.
    let lowest = words.find(|&at| unsafe { bottom.with_addr(at).read_volatile() } != PAINT);
    (outcome, top.addr() - lowest.unwrap_or(top.addr()))
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}
