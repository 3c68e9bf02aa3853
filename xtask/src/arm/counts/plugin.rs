//! A qemu plugin that counts the instructions which a program executes.
//!
//! It is no module of xtask, which compiles it alone, as a `cdylib`. When the program ends, it
//! writes a line `COUNT FUNCTION` to qemu's log for each function. Code that has no symbol, such as
//! the C library's, is named `?`. The counters are not atomic, so the program must have one thread.
//!
//! The declarations are those of version 1 of qemu's plugin interface.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

type PluginId = u64;
/// A translation block: instructions that are always entered at the first.
type Block = *mut c_void;
type Instruction = *mut c_void;

/// The operation `QEMU_PLUGIN_INLINE_ADD_U64`.
const ADD: c_int = 0;

unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: PluginId, call: extern "C" fn(PluginId, Block));
    fn qemu_plugin_register_vcpu_tb_exec_inline(block: Block, op: c_int, to: *mut u64, value: u64);
    fn qemu_plugin_register_atexit_cb(
        id: PluginId,
        call: extern "C" fn(PluginId, *mut c_void),
        data: *mut c_void,
    );
    fn qemu_plugin_tb_n_insns(block: Block) -> usize;
    fn qemu_plugin_tb_get_insn(block: Block, index: usize) -> Instruction;
    fn qemu_plugin_insn_symbol(instruction: Instruction) -> *const c_char;
    fn qemu_plugin_outs(text: *const c_char);
}

/// A counter for each function. Translated code holds their addresses, so they are never freed.
static COUNTERS: Mutex<BTreeMap<String, &AtomicU64>> = Mutex::new(BTreeMap::new());

#[unsafe(export_name = "qemu_plugin_version")]
pub static VERSION: c_int = 1;

#[unsafe(no_mangle)]
pub extern "C" fn qemu_plugin_install(
    id: PluginId,
    _info: *const c_void,
    _argc: c_int,
    _argv: *const *const c_char,
) -> c_int {
    // SAFETY: the id is qemu's own, and the callbacks have the types that it expects.
    unsafe {
        qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
        qemu_plugin_register_atexit_cb(id, report, ptr::null_mut());
    }
    0
}

/// Makes each run of a new block add the block's length to its function's counter.
extern "C" fn count_block(_id: PluginId, block: Block) {
    // SAFETY: the block is valid during this call, and has at least one instruction.
    let symbol = unsafe { qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0)) };
    // SAFETY: a symbol that is not null is a C string in qemu's symbol table.
    let name = if symbol.is_null() { c"?" } else { unsafe { CStr::from_ptr(symbol) } };
    let mut counters = COUNTERS.lock().expect("no holder panics");
    let counter = counters.entry(name.to_string_lossy().into_owned());
    let counter = counter.or_insert_with(|| Box::leak(Box::default()));
    // SAFETY: the block is valid during this call, and the counter outlives it.
    unsafe {
        let length = qemu_plugin_tb_n_insns(block) as u64;
        qemu_plugin_register_vcpu_tb_exec_inline(block, ADD, counter.as_ptr(), length);
    }
}

extern "C" fn report(_id: PluginId, _data: *mut c_void) {
    for (name, counter) in COUNTERS.lock().expect("no holder panics").iter() {
        let line = format!("{} {name}\n", counter.load(Ordering::Relaxed));
        let line = CString::new(line).expect("a name from a C string has no zero byte");
        // SAFETY: the line is a C string that outlives the call.
        unsafe { qemu_plugin_outs(line.as_ptr()) };
    }
}
