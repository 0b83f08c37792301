//! Scalar arithmetic and program control.

use std::collections::HashMap;

use super::alu::{Alu, Flagged, Inputs, NonZero, Plain, SaveExec, Test, WriteExec};
use super::compare::FLOAT_PREDICATES;
use super::insert;
use super::vector::{Operations, Relative, Trait, VectorOpcode};
use crate::bits::{low_bits, sign_extend};
use crate::lanes::Type::{self, I32, I64, U64};
use Field::{Immediate, Literal, Value};

#[derive(Clone)]
pub struct ScalarOpcode {
    /// As its processor spells it.
    pub name: &'static str,
    pub result: Option<Type>,
    /// In the order in which they are written.
    pub sources: Vec<Field>,
    pub behavior: Behavior,
}

/// What a source of a scalar instruction is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// A register or a constant.
    Value(Type),
    /// A field of the instruction itself.
    Immediate(ImmediateKind),
    /// The word after the instruction.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmediateKind {
    Signed,
    Unsigned,
    /// A small number, such as a count.
    Count,
    /// Like `Count`, but left unwritten when it is 0.
    Optional,
    /// A signed distance in words from the next instruction.
    Branch,
    HardwareRegister,
    Message,
    Version,
    Counters,
    Dependencies,
    Delay,
    /// Which operands of vector moves are indexed.
    Indexing,
}

#[derive(Clone, Copy)]
pub enum Behavior {
    Alu(Alu),
    /// Computes as this vector operation does in one lane. A flag goes to SCC. The bits are those of `op_sel`.
    Float(&'static VectorOpcode, u8),
    /// A hint.
    Nothing,
    /// Idles for as many more instructions as its operand says.
    Pause,
    SetPriority,
    Wait(Wait),
    Branch(Condition),
    /// Saves the next address if there is a result, then goes to the source's address if any.
    Link,
    End,
    /// Tells the workgroup's barrier that the wave has arrived, and waits for the others.
    Barrier,
    /// The two halves of that.
    BarrierSignal,
    BarrierWait,
    /// Makes M0 an index for the vector moves that follow, or ends that.
    Indexing(Indexing),
    Sleep,
    Trap,
    /// Padding that must not be reached.
    CodeEnd,
    System(System),
}

/// What an instruction waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// Each counter that its operand has a field for.
    Combined,
    /// Until the counter is down to its last operand.
    One(Counter),
    /// The same for this counter in the high byte, and for the LDS in the low one.
    AndLds(Counter),
    /// Results of the arithmetic units.
    Arithmetic,
    Everything,
}

/// A count of the memory instructions that are under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Sample,
    Bvh,
    Lds,
    Scalar,
    /// Replies to messages. They count as scalar loads do, but come in order.
    Reply,
    /// Before RDNA4, the last three are one.
    LdsAndScalar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    On,
    SetIndex,
    Off,
}

/// Instructions on state other than the registers that they name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    GetRegister,
    SetRegister,
    /// Sets the four bits of MODE at this offset.
    SetMode(u32),
    Message,
    MessageWithReply,
    MoveRelative(Relative),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    /// The debugger's flags, which nothing sets.
    Never,
    Zero(Tested),
    NotZero(Tested),
}

#[derive(Clone, Copy)]
pub enum Tested {
    Scc,
    Vcc,
    Exec,
}

impl Inputs {
    fn signed_a(&self) -> i64 {
        sign_extend(self.a, self.bits)
    }

    fn signed_b(&self) -> i64 {
        sign_extend(self.b, self.bits)
    }

    /// `value` as a bit position.
    fn position(&self, value: u64) -> u32 {
        value as u32 & (self.bits - 1)
    }

    /// The size of the bit field that `b` describes.
    fn field_size(&self) -> u32 {
        (self.b as u32 >> 16 & 0x7f).min(64)
    }

    /// The leading zeros of `value` at this width, or -1 for zero.
    fn leading_zeros(&self, value: u64) -> u64 {
        value.checked_ilog2().map_or(u64::MAX, |top| (self.bits - 1 - top).into())
    }
}

pub(super) fn declare(vector: &Operations) -> HashMap<String, ScalarOpcode> {
    let mut rows = Rows::default();
    rows.two_sources();
    rows.one_source();
    rows.logic();
    rows.comparisons();
    rows.with_constant();
    rows.program_control();
    rows.waits();
    rows.floats(vector);
    rows.0
}

#[derive(Default)]
struct Rows(HashMap<String, ScalarOpcode>);

const COMPARISONS: [(&str, Alu); 12] = [
    ("eq_i32", &Test(|x| x.signed_a() == x.signed_b())),
    ("lg_i32", &Test(|x| x.signed_a() != x.signed_b())),
    ("gt_i32", &Test(|x| x.signed_a() > x.signed_b())),
    ("ge_i32", &Test(|x| x.signed_a() >= x.signed_b())),
    ("lt_i32", &Test(|x| x.signed_a() < x.signed_b())),
    ("le_i32", &Test(|x| x.signed_a() <= x.signed_b())),
    ("eq_u32", &Test(|x| x.a == x.b)),
    ("lg_u32", &Test(|x| x.a != x.b)),
    ("gt_u32", &Test(|x| x.a > x.b)),
    ("ge_u32", &Test(|x| x.a >= x.b)),
    ("lt_u32", &Test(|x| x.a < x.b)),
    ("le_u32", &Test(|x| x.a <= x.b)),
];

impl Rows {
    #[rustfmt::skip]
    fn two_sources(&mut self) {
        self.words("s_add_u32", &Flagged(|x| with_carry(x.a + x.b)));
        self.words("s_sub_u32", &Flagged(|x| with_carry(x.a.wrapping_sub(x.b))));
        self.words("s_add_i32", &Flagged(|x| with_overflow(x.signed_a() + x.signed_b())));
        self.words("s_sub_i32", &Flagged(|x| with_overflow(x.signed_a() - x.signed_b())));
        self.words("s_addc_u32", &Flagged(|x| with_carry(x.a + x.b + u64::from(x.scc))));
        self.words("s_subb_u32", &Flagged(|x| with_carry(x.a.wrapping_sub(x.b + u64::from(x.scc)))));
        self.words("s_absdiff_i32", &NonZero(|x| (x.a.wrapping_sub(x.b) as i32).unsigned_abs().into()));
        self.widths("s_lshl_b", U64, &[U64, I32], &NonZero(|x| x.a << x.position(x.b)));
        self.widths("s_lshr_b", U64, &[U64, I32], &NonZero(|x| x.a >> x.position(x.b)));
        self.widths("s_ashr_i", I64, &[I64, I32], &NonZero(|x| (x.signed_a() >> x.position(x.b)) as u64));
        self.words("s_lshl1_add_u32", &Flagged(|x| with_carry((x.a << 1) + x.b)));
        self.words("s_lshl2_add_u32", &Flagged(|x| with_carry((x.a << 2) + x.b)));
        self.words("s_lshl3_add_u32", &Flagged(|x| with_carry((x.a << 3) + x.b)));
        self.words("s_lshl4_add_u32", &Flagged(|x| with_carry((x.a << 4) + x.b)));
        self.words("s_min_i32", &Flagged(|x| first_if(x, x.signed_a() < x.signed_b())));
        self.words("s_min_u32", &Flagged(|x| first_if(x, x.a < x.b)));
        self.words("s_max_i32", &Flagged(|x| first_if(x, x.signed_a() > x.signed_b())));
        self.words("s_max_u32", &Flagged(|x| first_if(x, x.a > x.b)));
        let unsigned_field: Alu = &NonZero(|x| x.a >> x.position(x.b) & low_bits(x.field_size()));
        let signed_field: Alu = &NonZero(|x| sign_extend((x.signed_a() >> x.position(x.b)) as u64, x.field_size()) as u64);
        self.words("s_bfe_u32", unsigned_field);
        self.words("s_bfe_i32", signed_field);
        self.alu("s_bfe_u64", U64, &[U64, I32], unsigned_field);
        self.alu("s_bfe_i64", I64, &[I64, I32], signed_field);
        self.widths("s_bfm_b", U64, &[I32, I32], &Plain(|x| low_bits(x.position(x.a)) << x.position(x.b)));
        self.words("s_mul_i32", &Plain(|x| x.a * x.b));
        self.words("s_mul_hi_u32", &Plain(|x| (x.a * x.b) >> 32));
        self.words("s_mul_hi_i32", &Plain(|x| ((x.signed_a() * x.signed_b()) >> 32) as u64));
        self.widths("s_cselect_b", U64, &[U64, U64], &Plain(|x| if x.scc { x.a } else { x.b }));
        self.alu("s_add_nc_u64", U64, &[U64, U64], &Plain(|x| x.a.wrapping_add(x.b)));
        self.alu("s_sub_nc_u64", U64, &[U64, U64], &Plain(|x| x.a.wrapping_sub(x.b)));
        self.alu("s_mul_u64", U64, &[U64, U64], &Plain(|x| x.a.wrapping_mul(x.b)));
        self.words("s_pack_ll_b32_b16", &Plain(|x| x.a & 0xffff | x.b << 16));
        self.words("s_pack_lh_b32_b16", &Plain(|x| x.a & 0xffff | x.b & !0xffff));
        self.words("s_pack_hh_b32_b16", &Plain(|x| x.a >> 16 | x.b & !0xffff));
        self.words("s_pack_hl_b32_b16", &Plain(|x| x.a >> 16 | x.b << 16));
    }

    #[rustfmt::skip]
    fn one_source(&mut self) {
        self.widths("s_mov_b", U64, &[U64], MOVE);
        self.widths("s_cmov_b", U64, &[U64], MOVE_IF_SCC);
        self.widths("s_brev_b", U64, &[U64], &Plain(|x| x.a.reverse_bits() >> (64 - x.bits)));
        self.widths("s_ctz_i32_b", I32, &[U64], &Plain(|x| if x.a == 0 { u64::MAX } else { x.a.trailing_zeros().into() }));
        self.widths("s_cto_i32_b", I32, &[U64], &Plain(|x| if x.a.trailing_ones() == x.bits { u64::MAX } else { x.a.trailing_ones().into() }));
        self.widths("s_clz_i32_u", I32, &[U64], &Plain(|x| x.leading_zeros(x.a)));
        let leading_signs: Alu = &Plain(|x| x.leading_zeros((x.signed_a() ^ x.signed_a() >> 63) as u64));
        self.alu("s_cls_i32", I32, &[I32], leading_signs);
        self.alu("s_cls_i32_i64", I32, &[I64], leading_signs);
        self.alu("s_sext_i32_i8", I32, &[I32], &Plain(|x| x.a as i8 as u64));
        self.alu("s_sext_i32_i16", I32, &[I32], &Plain(|x| x.a as i16 as u64));
        self.widths("s_bitset0_b", U64, &[I32], &Plain(|x| x.old & !(1 << x.position(x.a))));
        self.widths("s_bitset1_b", U64, &[I32], &Plain(|x| x.old | 1 << x.position(x.a)));
        self.alu("s_bitreplicate_b64_b32", U64, &[I32], &Plain(|x| bits_where(|bit| x.a >> (bit / 2) & 1 != 0)));
        self.alu("s_abs_i32", I32, &[I32], &NonZero(|x| x.signed_a().unsigned_abs()));
        self.widths("s_bcnt0_i32_b", I32, &[U64], &NonZero(|x| (x.bits - x.a.count_ones()).into()));
        self.widths("s_bcnt1_i32_b", I32, &[U64], &NonZero(|x| x.a.count_ones().into()));
        self.widths("s_quadmask_b", U64, &[U64], &NonZero(|x| bits_where(|quad| x.a.unbounded_shr(4 * quad) & 15 != 0)));
        self.widths("s_wqm_b", U64, &[U64], &NonZero(|x| bits_where(|bit| x.a >> (bit & !3) & 15 != 0)));
        self.widths("s_not_b", U64, &[U64], &NonZero(|x| !x.a));
        for (name, width, relative) in [
            ("s_movrels_b32", I32, Relative::Source),
            ("s_movrels_b64", U64, Relative::Source),
            ("s_movreld_b32", I32, Relative::Destination),
            ("s_movreld_b64", U64, Relative::Destination),
            ("s_movrelsd_2_b32", I32, Relative::Split),
        ] {
            self.row(name, Some(width), &[Value(width)], Behavior::System(System::MoveRelative(relative)));
        }
        self.row("s_barrier_signal", None, &[Value(I32)], Behavior::BarrierSignal);
        self.row("s_sleep_var", None, &[Value(I32)], Behavior::Sleep);
        self.row("s_set_gpr_idx_on", None, &[Value(I32), Immediate(ImmediateKind::Indexing)], Behavior::Indexing(Indexing::On));
        self.row("s_set_gpr_idx_idx", None, &[Value(I32)], Behavior::Indexing(Indexing::SetIndex));
        self.row("s_getpc_b64", Some(U64), &[], Behavior::Link);
        self.row("s_setpc_b64", None, &[Value(U64)], Behavior::Link);
        self.row("s_swappc_b64", Some(U64), &[Value(U64)], Behavior::Link);
        let (message, reply) = (Immediate(ImmediateKind::Message), Behavior::System(System::MessageWithReply));
        self.row("s_sendmsg_rtn_b32", Some(I32), &[message], reply);
        self.row("s_sendmsg_rtn_b64", Some(U64), &[message], reply);
    }

    fn comparisons(&mut self) {
        let mut test = |name: &str, [a, b]: [Type; 2], alu: Alu| {
            self.row(name, None, &[Value(a), Value(b)], Behavior::Alu(alu));
        };
        for (name, alu) in COMPARISONS {
            test(&format!("s_cmp_{name}"), [I32, I32], alu);
        }
        let is_clear: Alu = &Test(|x| x.a >> x.position(x.b) & 1 == 0);
        let is_set: Alu = &Test(|x| x.a >> x.position(x.b) & 1 == 1);
        test("s_bitcmp0_b32", [I32, I32], is_clear);
        test("s_bitcmp1_b32", [I32, I32], is_set);
        test("s_bitcmp0_b64", [U64, I32], is_clear);
        test("s_bitcmp1_b64", [U64, I32], is_set);
        test("s_cmp_eq_u64", [U64, U64], &Test(|x| x.a == x.b));
        test("s_cmp_lg_u64", [U64, U64], &Test(|x| x.a != x.b));
    }

    #[rustfmt::skip]
    fn with_constant(&mut self) {
        use ImmediateKind::{Branch, HardwareRegister, Signed, Unsigned, Version};
        for (name, alu) in [
            ("s_movk_i32", MOVE),
            ("s_cmovk_i32", MOVE_IF_SCC),
            ("s_addk_i32", &Flagged(|x| with_overflow(sign_extend(x.old, 32) + x.signed_a()))),
            ("s_mulk_i32", &Plain(|x| x.old * x.a)),
        ] {
            self.row(name, Some(I32), &[Immediate(Signed)], Behavior::Alu(alu));
        }
        self.row("s_version", None, &[Immediate(Version)], Behavior::Nothing);
        for (name, alu) in COMPARISONS {
            let kind = if name.ends_with("i32") { Signed } else { Unsigned };
            self.row(&format!("s_cmpk_{name}"), None, &[Value(I32), Immediate(kind)], Behavior::Alu(alu));
        }
        let register = Immediate(HardwareRegister);
        self.row("s_getreg_b32", Some(I32), &[register], Behavior::System(System::GetRegister));
        self.row("s_setreg_b32", None, &[register, Value(I32)], Behavior::System(System::SetRegister));
        self.row("s_setreg_imm32_b32", None, &[register, Literal], Behavior::System(System::SetRegister));
        self.row("s_call_b64", Some(U64), &[Immediate(Branch)], Behavior::Link);
    }

    fn program_control(&mut self) {
        use Behavior::{Barrier, CodeEnd, End, Nothing, Sleep, Trap};
        use Condition::{Always, Never, NotZero, Zero};
        use ImmediateKind::{Count, Delay, Message, Optional, Unsigned};
        for (name, immediate, behavior) in [
            ("s_nop", Some(Count), Behavior::Pause),
            ("s_sleep", Some(Count), Sleep),
            ("s_set_inst_prefetch_distance", Some(Unsigned), Nothing),
            ("s_clause", Some(Unsigned), Nothing),
            ("s_delay_alu", Some(Delay), Nothing),
            ("s_trap", Some(Count), Trap),
            ("s_round_mode", Some(Unsigned), Behavior::System(System::SetMode(0))),
            ("s_denorm_mode", Some(Count), Behavior::System(System::SetMode(4))),
            ("s_code_end", None, CodeEnd),
            ("s_endpgm", Some(Optional), End),
            ("s_wakeup", None, Nothing),
            ("s_setprio", Some(Count), Behavior::SetPriority),
            ("s_sendmsg", Some(Message), Behavior::System(System::Message)),
            ("s_incperflevel", Some(Count), Nothing),
            ("s_decperflevel", Some(Count), Nothing),
            ("s_ttracedata", None, Nothing),
            ("s_ttracedata_imm", Some(Unsigned), Nothing),
            ("s_icache_inv", None, Nothing),
            ("s_barrier", None, Barrier),
            ("s_barrier_wait", Some(Count), Behavior::BarrierWait),
            ("s_set_gpr_idx_off", None, Behavior::Indexing(Indexing::Off)),
        ] {
            self.row(name, None, immediate.map(Immediate).as_slice(), behavior);
        }
        for (name, condition) in [
            ("s_branch", Always),
            ("s_cbranch_scc0", Zero(Tested::Scc)),
            ("s_cbranch_scc1", NotZero(Tested::Scc)),
            ("s_cbranch_vccz", Zero(Tested::Vcc)),
            ("s_cbranch_vccnz", NotZero(Tested::Vcc)),
            ("s_cbranch_execz", Zero(Tested::Exec)),
            ("s_cbranch_execnz", NotZero(Tested::Exec)),
            ("s_cbranch_cdbgsys", Never),
            ("s_cbranch_cdbguser", Never),
            ("s_cbranch_cdbgsys_or_user", Never),
            ("s_cbranch_cdbgsys_and_user", Never),
        ] {
            let target = Immediate(ImmediateKind::Branch);
            self.row(name, None, &[target], Behavior::Branch(condition));
        }
    }

    fn waits(&mut self) {
        use Counter::{Bvh, Lds, LdsAndScalar, Load, Sample, Scalar, Store};
        use ImmediateKind::{Counters, Dependencies, Unsigned};
        self.row("s_waitcnt", None, &[Immediate(Counters)], Behavior::Wait(Wait::Combined));
        self.row("s_waitcnt_depctr", None, &[Immediate(Dependencies)], Behavior::Wait(Wait::Arithmetic));
        self.row("s_wait_idle", None, &[], Behavior::Wait(Wait::Everything));
        let one = |counter| Behavior::Wait(Wait::One(counter));
        for (name, behavior) in
            [("vscnt", one(Store)), ("vmcnt", one(Load)), ("lgkmcnt", one(LdsAndScalar)), ("expcnt", Behavior::Nothing)]
        {
            self.row(&format!("s_waitcnt_{name}"), None, &[Value(I32), Immediate(Unsigned)], behavior);
        }
        for (name, behavior) in [
            ("loadcnt", one(Load)),
            ("storecnt", one(Store)),
            ("samplecnt", one(Sample)),
            ("dscnt", one(Lds)),
            ("kmcnt", one(Scalar)),
            ("loadcnt_dscnt", Behavior::Wait(Wait::AndLds(Load))),
            ("storecnt_dscnt", Behavior::Wait(Wait::AndLds(Store))),
            ("bvhcnt", one(Bvh)),
            ("expcnt", Behavior::Nothing),
        ] {
            self.row(&format!("s_wait_{name}"), None, &[Immediate(Unsigned)], behavior);
        }
    }

    /// Each gives the result of the vector operation of its name.
    fn floats(&mut self, vector: &Operations) {
        let both = "add sub mul min max min_num max_num minimum maximum fmac ceil floor trunc rndne".split(' ');
        let both = both.map(String::from).chain(FLOAT_PREDICATES.split(' ').map(|name| format!("cmp_{name}")));
        let others = "fmaak_f32 fmamk_f32 cvt_f32_i32 cvt_f32_u32 cvt_i32_f32 cvt_u32_f32 cvt_f16_f32 cvt_f32_f16 \
            cvt_pk_rtz_f16_f32";
        let names = both.flat_map(|stem| [format!("{stem}_f16"), format!("{stem}_f32")]);
        for name in names.chain(others.split(' ').map(String::from)) {
            self.float(&format!("s_{name}"), &vector.0[&format!("v_{name}")], 0);
        }
        self.float("s_cvt_hi_f32_f16", &vector.0["v_cvt_f32_f16"], 1);
    }

    fn float(&mut self, name: &str, operation: &VectorOpcode, select: u8) {
        let mut sources: Vec<_> = operation.sources.iter().copied().map(Value).collect();
        match () {
            _ if operation.has(Trait::LiteralFactor) => sources[1] = Literal,
            _ if operation.has(Trait::LiteralAddend) => sources[2] = Literal,
            _ if operation.has(Trait::Accumulates) => sources.truncate(2),
            _ => {}
        }
        let operation = Box::leak(Box::new(operation.clone())).with(Trait::Scalar);
        self.row(name, operation.result, &sources, Behavior::Float(operation, select));
    }

    fn logic(&mut self) {
        self.bitwise("and", |x| x.a & x.b);
        self.bitwise("or", |x| x.a | x.b);
        self.bitwise("xor", |x| x.a ^ x.b);
        self.bitwise("nand", |x| !(x.a & x.b));
        self.bitwise("nor", |x| !(x.a | x.b));
        self.bitwise("xnor", |x| !(x.a ^ x.b));
        self.bitwise("and_not1", |x| x.a & !x.b);
        self.bitwise("or_not1", |x| x.a | !x.b);
        self.widths("s_and_not0_saveexec_b", U64, &[U64], &SaveExec(|x| !x.a & x.b));
        self.widths("s_or_not0_saveexec_b", U64, &[U64], &SaveExec(|x| !x.a | x.b));
        self.widths("s_and_not0_wrexec_b", U64, &[U64], &WriteExec(|x| !x.a & x.b));
        self.widths("s_and_not1_wrexec_b", U64, &[U64], &WriteExec(|x| x.a & !x.b));
    }

    /// An operation on two sources, and its form that saves EXEC.
    fn bitwise(&mut self, name: &str, operation: impl Fn(&Inputs) -> u64 + Copy + Sync + 'static) {
        self.widths(&format!("s_{name}_b"), U64, &[U64, U64], Box::leak(Box::new(NonZero(operation))));
        self.widths(&format!("s_{name}_saveexec_b"), U64, &[U64], Box::leak(Box::new(SaveExec(operation))));
    }

    /// An operation from two words to one.
    fn words(&mut self, name: &str, alu: Alu) {
        self.alu(name, I32, &[I32, I32], alu);
    }

    /// Two opcodes, `{stem}32` and then `{stem}64`, given the types of the second.
    fn widths(&mut self, stem: &str, result: Type, sources: &[Type], alu: Alu) {
        self.alu(&format!("{stem}32"), I32, &[I32, I32][..sources.len()], alu);
        self.alu(&format!("{stem}64"), result, sources, alu);
    }

    fn alu(&mut self, name: &str, result: Type, sources: &[Type], alu: Alu) {
        let sources: Vec<_> = sources.iter().copied().map(Value).collect();
        self.row(name, Some(result), &sources, Behavior::Alu(alu));
    }

    #[inline(never)]
    fn row(&mut self, name: &str, result: Option<Type>, sources: &[Field], behavior: Behavior) {
        let opcode = ScalarOpcode { name: "", result, sources: sources.into(), behavior };
        insert(&mut self.0, name, opcode);
    }
}

pub const MOVE: Alu = &Plain(|x| x.a);
const MOVE_IF_SCC: Alu = &Plain(|x| if x.scc { x.a } else { x.old });

fn with_carry(result: u64) -> (u64, bool) {
    (result, result >> 32 != 0)
}

fn with_overflow(result: i64) -> (u64, bool) {
    (result as u64, i32::try_from(result).is_err())
}

fn first_if(x: &Inputs, condition: bool) -> (u64, bool) {
    (if condition { x.a } else { x.b }, condition)
}

fn bits_where(test: impl Fn(u32) -> bool) -> u64 {
    (0..64).map(|bit| u64::from(test(bit)) << bit).sum()
}
