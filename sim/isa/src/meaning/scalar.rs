//! Scalar arithmetic and program control.

use super::Format::{self, Sop1, Sop2, Sopc, Sopk, Sopp};
use super::{Table, insert};
use crate::bits::{low_bits, sign_extend};
use crate::lanes::Type::{self, I32, I64, U64};
use Alu::{Flagged, NonZero, Plain, SaveExec, Test, WriteExec};
use Field::{Immediate, Literal, Value};

pub struct ScalarOpcode {
    pub name: String,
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
}

#[derive(Clone, Copy)]
pub enum Behavior {
    Alu(Alu),
    /// A hint, or a wait for results that the software GPU has at once.
    Nothing,
    /// A wait for stores, after which other threads must see them.
    Fence,
    Branch(Condition),
    /// Saves the next address if there is a result, then goes to the source's address if any.
    Link,
    End,
    Barrier,
    Sleep,
    Trap,
    /// Padding that must not be reached.
    CodeEnd,
    System(System),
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

/// Which operands M0 is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relative {
    Source,
    Destination,
    Both,
    /// Two fields of M0, one for each.
    Split,
}

impl Relative {
    /// The source's offset and the destination's.
    pub fn offsets(self, m0: u32) -> (u32, u32) {
        match self {
            Self::Source => (m0, 0),
            Self::Destination => (0, m0),
            Self::Both => (m0, m0),
            Self::Split => (m0 & 0x3ff, m0 >> 16 & 0x3ff),
        }
    }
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

/// An operation and its effect on SCC. Results are cut to the destination's width.
#[derive(Clone, Copy)]
pub enum Alu {
    /// Leaves SCC alone.
    Plain(fn(&Inputs) -> u64),
    /// Sets SCC if the result is not zero.
    NonZero(fn(&Inputs) -> u64),
    /// Returns SCC beside the result.
    Flagged(fn(&Inputs) -> (u64, bool)),
    /// Returns SCC alone.
    Test(fn(&Inputs) -> bool),
    /// Takes EXEC as `b` and replaces it. The destination gets the old EXEC.
    SaveExec(fn(&Inputs) -> u64),
    /// The same, but the destination gets the new EXEC.
    WriteExec(fn(&Inputs) -> u64),
}

/// The inputs of a scalar operation, zero-extended.
pub struct Inputs {
    pub a: u64,
    pub b: u64,
    /// What the destination holds.
    pub old: u64,
    pub scc: bool,
    /// The width of the widest operand: 32 or 64.
    pub bits: u32,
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

pub fn declare(table: &mut Table<ScalarOpcode>) {
    let mut rows = Rows { table, format: Sop2 };
    rows.two_sources();
    rows.format = Sop1;
    rows.one_source();
    rows.format = Sopc;
    rows.comparisons();
    rows.format = Sopk;
    rows.with_constant();
    rows.format = Sopp;
    rows.program_control();
}

/// Declares the opcodes of one format.
struct Rows<'a> {
    table: &'a mut Table<ScalarOpcode>,
    format: Format,
}

const BITWISE: [(&str, Operation); 6] = [
    ("and", |x| x.a & x.b),
    ("or", |x| x.a | x.b),
    ("xor", |x| x.a ^ x.b),
    ("nand", |x| !(x.a & x.b)),
    ("nor", |x| !(x.a | x.b)),
    ("xnor", |x| !(x.a ^ x.b)),
];
const NOT0: [(&str, Operation); 2] = [("and_not0", |x| !x.a & x.b), ("or_not0", |x| !x.a | x.b)];
const NOT1: [(&str, Operation); 2] = [("and_not1", |x| x.a & !x.b), ("or_not1", |x| x.a | !x.b)];

type Operation = fn(&Inputs) -> u64;

const COMPARISONS: [(&str, Alu); 12] = [
    ("eq_i32", Test(|x| x.signed_a() == x.signed_b())),
    ("lg_i32", Test(|x| x.signed_a() != x.signed_b())),
    ("gt_i32", Test(|x| x.signed_a() > x.signed_b())),
    ("ge_i32", Test(|x| x.signed_a() >= x.signed_b())),
    ("lt_i32", Test(|x| x.signed_a() < x.signed_b())),
    ("le_i32", Test(|x| x.signed_a() <= x.signed_b())),
    ("eq_u32", Test(|x| x.a == x.b)),
    ("lg_u32", Test(|x| x.a != x.b)),
    ("gt_u32", Test(|x| x.a > x.b)),
    ("ge_u32", Test(|x| x.a >= x.b)),
    ("lt_u32", Test(|x| x.a < x.b)),
    ("le_u32", Test(|x| x.a <= x.b)),
];

impl Rows<'_> {
    #[rustfmt::skip]
    fn two_sources(&mut self) {
        self.words(0, "s_add_u32", Flagged(|x| with_carry(x.a + x.b)));
        self.words(1, "s_sub_u32", Flagged(|x| with_carry(x.a.wrapping_sub(x.b))));
        self.words(2, "s_add_i32", Flagged(|x| with_overflow(x.signed_a() + x.signed_b())));
        self.words(3, "s_sub_i32", Flagged(|x| with_overflow(x.signed_a() - x.signed_b())));
        self.words(4, "s_addc_u32", Flagged(|x| with_carry(x.a + x.b + u64::from(x.scc))));
        self.words(5, "s_subb_u32", Flagged(|x| with_carry(x.a.wrapping_sub(x.b + u64::from(x.scc)))));
        self.words(6, "s_absdiff_i32", NonZero(|x| (x.a.wrapping_sub(x.b) as i32).unsigned_abs().into()));
        self.widths(8, "s_lshl_b", U64, &[U64, I32], NonZero(|x| x.a << x.position(x.b)));
        self.widths(10, "s_lshr_b", U64, &[U64, I32], NonZero(|x| x.a >> x.position(x.b)));
        self.widths(12, "s_ashr_i", I64, &[I64, I32], NonZero(|x| (x.signed_a() >> x.position(x.b)) as u64));
        self.words(14, "s_lshl1_add_u32", Flagged(|x| with_carry((x.a << 1) + x.b)));
        self.words(15, "s_lshl2_add_u32", Flagged(|x| with_carry((x.a << 2) + x.b)));
        self.words(16, "s_lshl3_add_u32", Flagged(|x| with_carry((x.a << 3) + x.b)));
        self.words(17, "s_lshl4_add_u32", Flagged(|x| with_carry((x.a << 4) + x.b)));
        self.words(18, "s_min_i32", Flagged(|x| first_if(x, x.signed_a() < x.signed_b())));
        self.words(19, "s_min_u32", Flagged(|x| first_if(x, x.a < x.b)));
        self.words(20, "s_max_i32", Flagged(|x| first_if(x, x.signed_a() > x.signed_b())));
        self.words(21, "s_max_u32", Flagged(|x| first_if(x, x.a > x.b)));
        for (number, (name, operation)) in (22..).step_by(2).zip(BITWISE.into_iter().chain(NOT1)) {
            self.widths(number, &format!("s_{name}_b"), U64, &[U64, U64], NonZero(operation));
        }
        let unsigned_field = NonZero(|x| x.a >> x.position(x.b) & low_bits(x.field_size()));
        let signed_field = NonZero(|x| sign_extend((x.signed_a() >> x.position(x.b)) as u64, x.field_size()) as u64);
        self.words(38, "s_bfe_u32", unsigned_field);
        self.words(39, "s_bfe_i32", signed_field);
        self.alu(40, "s_bfe_u64", U64, &[U64, I32], unsigned_field);
        self.alu(41, "s_bfe_i64", I64, &[I64, I32], signed_field);
        self.widths(42, "s_bfm_b", U64, &[I32, I32], Plain(|x| low_bits(x.position(x.a)) << x.position(x.b)));
        self.words(44, "s_mul_i32", Plain(|x| x.a * x.b));
        self.words(45, "s_mul_hi_u32", Plain(|x| (x.a * x.b) >> 32));
        self.words(46, "s_mul_hi_i32", Plain(|x| ((x.signed_a() * x.signed_b()) >> 32) as u64));
        self.widths(48, "s_cselect_b", U64, &[U64, U64], Plain(|x| if x.scc { x.a } else { x.b }));
        self.words(50, "s_pack_ll_b32_b16", Plain(|x| x.a & 0xffff | x.b << 16));
        self.words(51, "s_pack_lh_b32_b16", Plain(|x| x.a & 0xffff | x.b & !0xffff));
        self.words(52, "s_pack_hh_b32_b16", Plain(|x| x.a >> 16 | x.b & !0xffff));
        self.words(53, "s_pack_hl_b32_b16", Plain(|x| x.a >> 16 | x.b << 16));
    }

    #[rustfmt::skip]
    fn one_source(&mut self) {
        self.widths(0, "s_mov_b", U64, &[U64], MOVE);
        self.widths(2, "s_cmov_b", U64, &[U64], MOVE_IF_SCC);
        self.widths(4, "s_brev_b", U64, &[U64], Plain(|x| x.a.reverse_bits() >> (64 - x.bits)));
        self.widths(8, "s_ctz_i32_b", I32, &[U64], Plain(|x| if x.a == 0 { u64::MAX } else { x.a.trailing_zeros().into() }));
        self.widths(10, "s_clz_i32_u", I32, &[U64], Plain(|x| x.leading_zeros(x.a)));
        let leading_signs = Plain(|x| x.leading_zeros((x.signed_a() ^ x.signed_a() >> 63) as u64));
        self.alu(12, "s_cls_i32", I32, &[I32], leading_signs);
        self.alu(13, "s_cls_i32_i64", I32, &[I64], leading_signs);
        self.alu(14, "s_sext_i32_i8", I32, &[I32], Plain(|x| x.a as i8 as u64));
        self.alu(15, "s_sext_i32_i16", I32, &[I32], Plain(|x| x.a as i16 as u64));
        self.widths(16, "s_bitset0_b", U64, &[I32], Plain(|x| x.old & !(1 << x.position(x.a))));
        self.widths(18, "s_bitset1_b", U64, &[I32], Plain(|x| x.old | 1 << x.position(x.a)));
        self.alu(20, "s_bitreplicate_b64_b32", U64, &[I32], Plain(|x| bits_where(|bit| x.a >> (bit / 2) & 1 != 0)));
        self.alu(21, "s_abs_i32", I32, &[I32], NonZero(|x| x.signed_a().unsigned_abs()));
        self.widths(22, "s_bcnt0_i32_b", I32, &[U64], NonZero(|x| (x.bits - x.a.count_ones()).into()));
        self.widths(24, "s_bcnt1_i32_b", I32, &[U64], NonZero(|x| x.a.count_ones().into()));
        self.widths(26, "s_quadmask_b", U64, &[U64], NonZero(|x| bits_where(|quad| x.a.unbounded_shr(4 * quad) & 15 != 0)));
        self.widths(28, "s_wqm_b", U64, &[U64], NonZero(|x| bits_where(|bit| x.a >> (bit & !3) & 15 != 0)));
        self.widths(30, "s_not_b", U64, &[U64], NonZero(|x| !x.a));
        for (number, (name, operation)) in (32..).step_by(2).zip(BITWISE.into_iter().chain(NOT0).chain(NOT1)) {
            self.widths(number, &format!("s_{name}_saveexec_b"), U64, &[U64], SaveExec(operation));
        }
        for (number, (name, operation)) in [(52, NOT0[0]), (54, NOT1[0])] {
            self.widths(number, &format!("s_{name}_wrexec_b"), U64, &[U64], WriteExec(operation));
        }
        for (number, name, width, relative) in [
            (64, "s_movrels_b32", I32, Relative::Source),
            (65, "s_movrels_b64", U64, Relative::Source),
            (66, "s_movreld_b32", I32, Relative::Destination),
            (67, "s_movreld_b64", U64, Relative::Destination),
            (68, "s_movrelsd_2_b32", I32, Relative::Split),
        ] {
            self.row(number, name, Some(width), &[Value(width)], Behavior::System(System::MoveRelative(relative)));
        }
        self.row(71, "s_getpc_b64", Some(U64), &[], Behavior::Link);
        self.row(72, "s_setpc_b64", None, &[Value(U64)], Behavior::Link);
        self.row(73, "s_swappc_b64", Some(U64), &[Value(U64)], Behavior::Link);
        let (message, reply) = (Immediate(ImmediateKind::Message), Behavior::System(System::MessageWithReply));
        self.row(76, "s_sendmsg_rtn_b32", Some(I32), &[message], reply);
        self.row(77, "s_sendmsg_rtn_b64", Some(U64), &[message], reply);
    }

    fn comparisons(&mut self) {
        let mut test = |number, name: &str, [a, b]: [Type; 2], alu| {
            self.row(number, name, None, &[Value(a), Value(b)], Behavior::Alu(alu));
        };
        for (number, (name, alu)) in (0..).zip(COMPARISONS) {
            test(number, &format!("s_cmp_{name}"), [I32, I32], alu);
        }
        let is_clear = Test(|x| x.a >> x.position(x.b) & 1 == 0);
        let is_set = Test(|x| x.a >> x.position(x.b) & 1 == 1);
        test(12, "s_bitcmp0_b32", [I32, I32], is_clear);
        test(13, "s_bitcmp1_b32", [I32, I32], is_set);
        test(14, "s_bitcmp0_b64", [U64, I32], is_clear);
        test(15, "s_bitcmp1_b64", [U64, I32], is_set);
        test(16, "s_cmp_eq_u64", [U64, U64], Test(|x| x.a == x.b));
        test(17, "s_cmp_lg_u64", [U64, U64], Test(|x| x.a != x.b));
    }

    #[rustfmt::skip]
    fn with_constant(&mut self) {
        use ImmediateKind::{Branch, HardwareRegister, Signed, Unsigned, Version};
        for (number, name, alu) in [
            (0, "s_movk_i32", MOVE),
            (2, "s_cmovk_i32", MOVE_IF_SCC),
            (15, "s_addk_i32", Flagged(|x| with_overflow(sign_extend(x.old, 32) + x.signed_a()))),
            (16, "s_mulk_i32", Plain(|x| x.old * x.a)),
        ] {
            self.row(number, name, Some(I32), &[Immediate(Signed)], Behavior::Alu(alu));
        }
        self.row(1, "s_version", None, &[Immediate(Version)], Behavior::Nothing);
        for (number, (name, alu)) in (3..).zip(COMPARISONS) {
            let kind = if name.ends_with("i32") { Signed } else { Unsigned };
            self.row(number, &format!("s_cmpk_{name}"), None, &[Value(I32), Immediate(kind)], Behavior::Alu(alu));
        }
        let register = Immediate(HardwareRegister);
        self.row(17, "s_getreg_b32", Some(I32), &[register], Behavior::System(System::GetRegister));
        self.row(18, "s_setreg_b32", None, &[register, Value(I32)], Behavior::System(System::SetRegister));
        self.row(19, "s_setreg_imm32_b32", None, &[register, Literal], Behavior::System(System::SetRegister));
        self.row(20, "s_call_b64", Some(U64), &[Immediate(Branch)], Behavior::Link);
        let count = [Value(I32), Immediate(Unsigned)];
        self.row(24, "s_waitcnt_vscnt", None, &count, Behavior::Fence);
        self.row(25, "s_waitcnt_vmcnt", None, &count, Behavior::Nothing);
        self.row(26, "s_waitcnt_expcnt", None, &count, Behavior::Nothing);
        self.row(27, "s_waitcnt_lgkmcnt", None, &count, Behavior::Nothing);
    }

    fn program_control(&mut self) {
        use Behavior::{Barrier, CodeEnd, End, Fence, Nothing, Sleep, Trap};
        use Condition::{Always, Never, NotZero, Zero};
        use ImmediateKind::{Count, Counters, Delay, Dependencies, Message, Optional, Unsigned};
        for (number, name, immediate, behavior) in [
            (0, "s_nop", Some(Count), Nothing),
            (3, "s_sleep", Some(Count), Sleep),
            (4, "s_set_inst_prefetch_distance", Some(Unsigned), Nothing),
            (5, "s_clause", Some(Unsigned), Nothing),
            (7, "s_delay_alu", Some(Delay), Nothing),
            (8, "s_waitcnt_depctr", Some(Dependencies), Nothing),
            (9, "s_waitcnt", Some(Counters), Nothing),
            (10, "s_wait_idle", None, Fence),
            (16, "s_trap", Some(Count), Trap),
            (17, "s_round_mode", Some(Unsigned), Behavior::System(System::SetMode(0))),
            (18, "s_denorm_mode", Some(Count), Behavior::System(System::SetMode(4))),
            (31, "s_code_end", None, CodeEnd),
            (48, "s_endpgm", Some(Optional), End),
            (52, "s_wakeup", None, Nothing),
            (53, "s_setprio", Some(Count), Nothing),
            (54, "s_sendmsg", Some(Message), Behavior::System(System::Message)),
            (56, "s_incperflevel", Some(Count), Nothing),
            (57, "s_decperflevel", Some(Count), Nothing),
            (58, "s_ttracedata", None, Nothing),
            (59, "s_ttracedata_imm", Some(Unsigned), Nothing),
            (60, "s_icache_inv", None, Nothing),
            (61, "s_barrier", None, Barrier),
        ] {
            self.row(number, name, None, immediate.map(Immediate).as_slice(), behavior);
        }
        for (number, name, condition) in [
            (32, "s_branch", Always),
            (33, "s_cbranch_scc0", Zero(Tested::Scc)),
            (34, "s_cbranch_scc1", NotZero(Tested::Scc)),
            (35, "s_cbranch_vccz", Zero(Tested::Vcc)),
            (36, "s_cbranch_vccnz", NotZero(Tested::Vcc)),
            (37, "s_cbranch_execz", Zero(Tested::Exec)),
            (38, "s_cbranch_execnz", NotZero(Tested::Exec)),
            (39, "s_cbranch_cdbgsys", Never),
            (40, "s_cbranch_cdbguser", Never),
            (41, "s_cbranch_cdbgsys_or_user", Never),
            (42, "s_cbranch_cdbgsys_and_user", Never),
        ] {
            let target = Immediate(ImmediateKind::Branch);
            self.row(number, name, None, &[target], Behavior::Branch(condition));
        }
    }

    /// An operation from two words to one.
    fn words(&mut self, number: u32, name: &str, alu: Alu) {
        self.alu(number, name, I32, &[I32, I32], alu);
    }

    /// Two opcodes, `{stem}32` and then `{stem}64`, given the types of the second.
    fn widths(&mut self, number: u32, stem: &str, result: Type, sources: &[Type], alu: Alu) {
        self.alu(number, &format!("{stem}32"), I32, &[I32, I32][..sources.len()], alu);
        self.alu(number + 1, &format!("{stem}64"), result, sources, alu);
    }

    fn alu(&mut self, number: u32, name: &str, result: Type, sources: &[Type], alu: Alu) {
        let sources: Vec<_> = sources.iter().copied().map(Value).collect();
        self.row(number, name, Some(result), &sources, Behavior::Alu(alu));
    }

    #[inline(never)]
    fn row(&mut self, number: u32, name: &str, result: Option<Type>, sources: &[Field], behavior: Behavior) {
        let opcode = ScalarOpcode { name: name.into(), result, sources: sources.into(), behavior };
        insert(self.table, self.format, number, opcode);
    }
}

pub const MOVE: Alu = Plain(|x| x.a);
const MOVE_IF_SCC: Alu = Plain(|x| if x.scc { x.a } else { x.old });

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
