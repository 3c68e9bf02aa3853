@ BLAKE3's compression function on four lanes of ARMv7 NEON. `armv7.rs` includes this once as
@ `compress` and once as `step`, and `rounds.rs` has the same two in Rust.
@
@ Register qN holds word N of the state of all lanes. That would leave none for a rotation, so only
@ two of words 8 to 11 are held at a time, in q8 and q9, and q10 and q11 are scratch.
@
@ The stack has the block's 16 words, then words 8 and 9 at r2, then words 10 and 11 at r3.
@ No branch and no address depends on the data.

.fpu neon

@ Reads four words of each lane into four registers, given as their eight halves.
.macro load_quad from, a0, a1, b0, b1, c0, c1, e0, e1
    vld4.32 {d\a0, d\b0, d\c0, d\e0}, [\from]!
    vld4.32 {d\a1, d\b1, d\c1, d\e1}, [\from]!
.endm

@ The reverse, to the output.
.macro store_quad a0, a1, b0, b1, c0, c1, e0, e1
    vst4.32 {d\a0, d\b0, d\c0, d\e0}, [r0]!
    vst4.32 {d\a1, d\b1, d\c1, d\e1}, [r0]!
.endm

@ Puts word `word` of the primed state into all lanes of the register with these halves.
.macro load_primed word, low, high
    add ip, r1, #4 * \word
    vld1.32 {d\low[], d\high[]}, [ip]
.endm

@ Exchanges the two of words 8 to 11 that are held for the other two.
.macro exchange held, wanted
    vst1.32 {d16-d19}, [\held]
    vld1.32 {d16-d19}, [\wanted]
.endm

@ Adds a word of the block. In a chain step, all but words 8 to 12 are zero.
.macro add_word to, scratch, word
    .if .Lis_step == 0 || (\word >= 8 && \word <= 12)
        add ip, sp, #16 * \word
        vld1.32 {\scratch}, [ip]
        vadd.i32 \to, \to, \scratch
    .endif
.endm

@ x = (x ^ with_x) rotated right, and the same for y.
.macro xor_rotate by, x, with_x, y, with_y
    veor q10, \x, \with_x
    veor q11, \y, \with_y
    .if \by == 16
        vrev32.16 \x, q10
        vrev32.16 \y, q11
    .else
        vshl.i32 \x, q10, #32 - \by
        vshl.i32 \y, q11, #32 - \by
        vsri.32 \x, q10, #\by
        vsri.32 \y, q11, #\by
    .endif
.endm

@ Half of two quarter-rounds, on (a, b, q8, d) and (e, f, q9, h). They are interleaved because each
@ instruction waits for the one before it in its own quarter-round.
.macro mix_half a, b, d, e, f, h, first_word, second_word, d_by, b_by
    add_word \a, q10, \first_word
    add_word \e, q11, \second_word
    vadd.i32 \a, \a, \b
    vadd.i32 \e, \e, \f
    xor_rotate \d_by, \d, \a, \h, \e
    vadd.i32 q8, q8, \d
    vadd.i32 q9, q9, \h
    xor_rotate \b_by, \b, q8, \f, q9
.endm

@ Two quarter-rounds, with two words of the block each.
.macro mix a, b, d, e, f, h, w, x, y, z
    mix_half \a, \b, \d, \e, \f, \h, \w, \y, 16, 12
    mix_half \a, \b, \d, \e, \f, \h, \x, \z, 8, 7
.endm

@ `count` rounds, of which the first takes the block's words in this order.
.macro rounds count, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
    mix q0, q4, q12, q1, q5, q13, \a, \b, \c, \d
    exchange r2, r3
    mix q2, q6, q14, q3, q7, q15, \e, \f, \g, \h
    mix q0, q5, q15, q1, q6, q12, \i, \j, \k, \l
    exchange r3, r2
    mix q2, q7, q13, q3, q4, q14, \m, \n, \o, \p
    .if \count > 1
        rounds (\count-1), \c, \g, \d, \k, \h, \a, \e, \n, \b, \l, \m, \f, \j, \o, \p, \i
    .endif
.endm

    vpush {d8-d15}
    sub sp, sp, #20 * 16

.if .Lis_step
    load_quad r2, 0, 1, 2, 3, 4, 5, 6, 7
    vld1.32 {q4}, [r3]
    add ip, sp, #8 * 16
    vstmia ip, {d0-d9}
    add r2, sp, #16 * 16
    add r3, sp, #18 * 16

    @ The primed state lacks three quarter-rounds of the first round.
    load_primed 0, 0, 1
    load_primed 5, 10, 11
    load_primed 10, 16, 17
    load_primed 15, 30, 31
    load_primed 1, 2, 3
    load_primed 6, 12, 13
    load_primed 11, 18, 19
    load_primed 12, 24, 25
    mix q0, q5, q15, q1, q6, q12, 8, 9, 10, 11
    vst1.32 {d16-d19}, [r3]
    load_primed 2, 4, 5
    load_primed 7, 14, 15
    load_primed 8, 16, 17
    load_primed 13, 26, 27
    mix q2, q7, q13, q3, q4, q14, 12, 13, 14, 15
    @ It has the fourth already, so these replace what the second half of that pair has left.
    load_primed 3, 6, 7
    load_primed 4, 8, 9
    load_primed 9, 18, 19
    load_primed 14, 28, 29
    rounds 6, 2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8
.else
    mov ip, sp
    .rept 4
        load_quad r2, 0, 1, 2, 3, 4, 5, 6, 7
        vstmia ip!, {d0-d7}
    .endr
    add r2, sp, #16 * 16
    add r3, sp, #18 * 16

    mov ip, r1
    load_quad ip, 0, 1, 2, 3, 4, 5, 6, 7
    load_quad ip, 8, 9, 10, 11, 12, 13, 14, 15
    load_quad ip, 16, 17, 18, 19, 20, 21, 22, 23
    load_quad ip, 24, 25, 26, 27, 28, 29, 30, 31
    vst1.32 {d20-d23}, [r3]
    rounds 7, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.endif

    vld1.32 {d20-d23}, [r3]
    veor q0, q0, q8
    veor q1, q1, q9
    veor q2, q2, q10
    veor q3, q3, q11
    store_quad 0, 1, 2, 3, 4, 5, 6, 7
.if .Lis_step == 0
    veor q4, q4, q12
    veor q5, q5, q13
    veor q6, q6, q14
    veor q7, q7, q15
    store_quad 8, 9, 10, 11, 12, 13, 14, 15
    @ The second half of the output takes the chaining value that came in.
    load_quad r1, 0, 1, 2, 3, 4, 5, 6, 7
    load_quad r1, 8, 9, 10, 11, 12, 13, 14, 15
    veor q0, q0, q8
    veor q1, q1, q9
    veor q2, q2, q10
    veor q3, q3, q11
    veor q4, q4, q12
    veor q5, q5, q13
    veor q6, q6, q14
    veor q7, q7, q15
    store_quad 0, 1, 2, 3, 4, 5, 6, 7
    store_quad 8, 9, 10, 11, 12, 13, 14, 15
.endif

    add sp, sp, #20 * 16
    vpop {d8-d15}
    bx lr

@ Both copies may land in one object file, where a macro can be defined only once.
.irp name, load_quad, store_quad, load_primed, exchange, add_word, xor_rotate, mix_half, mix, rounds
    .purgem \name
.endr
