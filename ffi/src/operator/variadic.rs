//! An operator's `printf`-style error reports.
//!
//! Stable Rust cannot define a variadic function, so a few instructions build the `va_list` as each
//! calling convention lays it out.

use std::ffi::{CStr, c_char, c_int};

use super::context::Context;
use crate::report::{Reporter, VaList};

unsafe extern "C" {
    fn vsnprintf(out: *mut u8, size: usize, format: *const c_char, arguments: VaList) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueContextReportErrorVa(
    context: Option<&Context>,
    format: *const c_char,
    arguments: VaList,
) {
    // SAFETY: the same contract.
    unsafe { report(context, format, arguments) }
}

unsafe extern "C" fn report(context: Option<&Context>, format: *const c_char, arguments: VaList) {
    let mut text = [0; 1024];
    if !format.is_null() {
        // SAFETY: the caller matched the arguments to the format, and the size is the buffer's.
        unsafe { vsnprintf(text.as_mut_ptr(), text.len(), format, arguments) };
    }
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
    context.map_or(Reporter::SYSTEM, |context| context.host.reporter).say(&text.to_string_lossy());
}

macro_rules! trampoline {
    ($($instruction:literal)*) => {
        /// Takes a context, a format and its arguments.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn TfLiteOpaqueContextReportError() {
            std::arch::naked_asm!($($instruction,)* report = sym report)
        }
    };
}

cfg_select! {
    all(target_arch = "x86_64", unix) => {
        // The list is at 0, saved integer registers at 32, and saved float registers at 80.
        trampoline! {
            "sub rsp, 216"
            "mov [rsp + 48], rdx" "mov [rsp + 56], rcx" "mov [rsp + 64], r8" "mov [rsp + 72], r9"
            "movaps [rsp + 80], xmm0" "movaps [rsp + 96], xmm1" "movaps [rsp + 112], xmm2"
            "movaps [rsp + 128], xmm3" "movaps [rsp + 144], xmm4" "movaps [rsp + 160], xmm5"
            "movaps [rsp + 176], xmm6" "movaps [rsp + 192], xmm7"
            "mov dword ptr [rsp], 16" "mov dword ptr [rsp + 4], 48"
            "lea rax, [rsp + 224]" "mov [rsp + 8], rax"
            "lea rax, [rsp + 32]" "mov [rsp + 16], rax"
            "mov rdx, rsp" "call {report}"
            "add rsp, 216" "ret"
        }
    }
    all(target_arch = "x86_64", windows) => {
        // The caller leaves room before the other arguments for the two that are in registers.
        trampoline! {
            "mov [rsp + 24], r8" "mov [rsp + 32], r9" "lea r8, [rsp + 24]"
            "sub rsp, 40" "call {report}" "add rsp, 40" "ret"
        }
    }
    all(target_arch = "aarch64", target_vendor = "apple") => {
        // Every variadic argument is on the stack.
        trampoline! { "mov x2, sp" "b {report}" }
    }
    all(target_arch = "aarch64", unix) => {
        // The list is at 16, saved float registers at 48, and saved integer registers at 176.
        trampoline! {
            "stp x29, x30, [sp, #-224]!" "mov x29, sp"
            "stp q0, q1, [sp, #48]" "stp q2, q3, [sp, #80]" "stp q4, q5, [sp, #112]" "stp q6, q7, [sp, #144]"
            "stp x2, x3, [sp, #176]" "stp x4, x5, [sp, #192]" "stp x6, x7, [sp, #208]"
            "add x9, sp, #224" "stp x9, x9, [sp, #16]"
            "add x9, sp, #176" "str x9, [sp, #32]"
            "mov w9, #-48" "mov w10, #-128" "stp w9, w10, [sp, #40]"
            "add x2, sp, #16" "bl {report}"
            "ldp x29, x30, [sp], #224" "ret"
        }
    }
    target_arch = "arm" => {
        // The two arguments in registers are pushed to join the rest.
        trampoline! {
            "push {{r2, r3}}" "mov r2, sp" "push {{r4, lr}}" "bl {report}"
            "pop {{r4, lr}}" "add sp, sp, #8" "bx lr"
        }
    }
    _ => {
        /// Reports the format without its arguments.
        #[unsafe(no_mangle)]
        pub extern "C" fn TfLiteOpaqueContextReportError(context: Option<&Context>, format: crate::boundary::Text) {
            let text = format.get().unwrap_or_default().to_string_lossy();
            context.map_or(Reporter::SYSTEM, |context| context.host.reporter).say(&text);
        }
    }
}
