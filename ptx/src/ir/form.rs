//! An opcode with its modifiers, once the instruction table has accepted them.

use smallvec::SmallVec;

use super::types::{Space, Type, spelled};

/// What an instruction does. Integer and floating-point uses of one opcode are different operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Op {
    Add, Sub, Mul, Mad, Mul24, Mad24, Sad, Div, Rem, Abs, Neg, Min, Max, Dp4a, Dp2a,
    /// `add.cc`, `addc` and their kin. The carry flag is the last input, and with `.cc` the last output.
    AddCarry, SubCarry, MadCarry,
    And, Or, Xor, Not, Cnot, Lop3, Shl, Shr, Shf, Popc, Clz, Bfind, Fns, Brev, Bfe, Bfi, Bmsk, Szext, Prmt,
    FloatAdd, FloatSub, FloatMul, Fma, FloatDiv, Rcp, Sqrt, FloatAbs, FloatNeg, FloatMin, FloatMax, Copysign, Testp,
    DivApprox, RcpApprox, SqrtApprox, Rsqrt, Sin, Cos, Lg2, Ex2, Tanh,
    Set, Setp, Selp, Slct,
    Mov, Cvt, CvtPack,
    Ld, St, Cvta, Isspacep, Atom, Fence, CpAsync, CpBulk, Alloca, StackSave, StackRestore,
    Shfl, Vote, MatchAny, MatchAll, Redux, Activemask, Elect, WarpSync,
    Barrier, BarrierArrive, BarrierReduce,
    MbarrierInit, MbarrierArrive, MbarrierTransaction, MbarrierTest, MbarrierPendingCount, CpAsyncArrive,
    Mma, WmmaLoad, WmmaStore, WmmaMma, Ldmatrix, Stmatrix, Movmatrix,
    Video(VideoOp), PackedVideo(VideoOp, u32), Vmad,
    Tex, Tld4, Txq, Suld, Sust, Sured, Suq,
    /// These four become terminators and never stand in a block.
    Bra, Brx, Ret, Exit,
    /// The first input is the function, or a pointer to it.
    Call,
    Trap, Nanosleep,
    /// Cannot change a result here, as a prefetch cannot. Any output is zero.
    Hint,
    /// Valid PTX that this compiler does not translate. Its operands are not read.
    Refused,
    /// Made by passes: a copy that LLVM can neither see through nor move.
    Pin,
    /// Made by passes: nothing, but LLVM must keep it in its place.
    Anchor,
    /// Made by passes: whether a predicate holds in any active lane of the wave, which may have two warps.
    WaveAny,
    /// Made by passes: the warp arrives at a barrier that counts threads. From the barrier's number, that count and each
    /// lane's vote, it gives the barrier's round.
    CountArrival,
    /// Made by passes: from a barrier's number and round, the votes of that round, or -1 if it is not over.
    CountedVotes,
    /// Made by passes: stops the kernel, which has called through a pointer to no function that fits.
    BadCall,
    /// Made by passes: counts the rounds of a wait, and stops the thread once another has faulted.
    Watch,
    /// Made by passes: an `mma` for the target's matrix unit, with whether C and D are held in that unit's layout.
    UnitMma { holds_c: bool, holds_d: bool },
    /// Made by passes: eight columns of sums, from NVIDIA's layout to the unit's and back.
    ToUnit, FromUnit,
    /// Made by passes: several `fma.f32`, with a part of each operand for each.
    PackedFma,
}

impl Op {
    /// Whether it is one of the common operations that only compute, each lane for itself.
    #[rustfmt::skip]
    pub fn is_arithmetic(self) -> bool {
        use Op::*;
        matches!(
            self,
            Mov | Cvt | Cvta | Set | Setp | Selp | Slct | Testp | Copysign
            | Add | Sub | Mul | Mad | Abs | Neg | Min | Max | And | Or | Xor | Not | Lop3 | Shl | Shr | Shf | Bfe | Bfi | Prmt
            | FloatAdd | FloatSub | FloatMul | Fma | PackedFma | FloatDiv | Rcp | Sqrt | FloatAbs | FloatNeg | FloatMin | FloatMax
            | DivApprox | RcpApprox | SqrtApprox | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum VideoOp { Add, Sub, Average, AbsDiff, Min, Max, Shl, Shr, Set }

spelled! {
    /// The modifiers that change what is emitted. The table accepts others, such as cache hints, and drops them.
    Mod {
        Rn = "rn" | "rni", Rz = "rz" | "rzi", Rm = "rm" | "rmi", Rp = "rp" | "rpi", Rna = "rna",
        Ftz = "ftz", Sat = "sat", Relu = "relu", Satfinite = "satfinite", NaN = "NaN", Xorsign = "xorsign", Abs = "abs",
        Approx = "approx", Full = "full", Lo = "lo", Hi = "hi", Wide = "wide", Cc = "cc", Shiftamt = "shiftamt", Left = "l", Clamp = "clamp",
        F4e = "f4e", B4e = "b4e", Rc8 = "rc8", Ecl = "ecl", Ecr = "ecr", Rc16 = "rc16",
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", Ls = "ls", Hs = "hs",
        Equ = "equ", Neu = "neu", Ltu = "ltu", Leu = "leu", Gtu = "gtu", Geu = "geu", Num = "num", Nan = "nan",
        Finite = "finite", Infinite = "infinite", Number = "number", NotANumber = "notanumber",
        Normal = "normal", Subnormal = "subnormal",
        And = "and", Or = "or", Xor = "xor", Add = "add", Min = "min", Max = "max", Inc = "inc", Dec = "dec",
        Exch = "exch", Cas = "cas", Popc = "popc",
        V2 = "v2" | "x2", V4 = "v4" | "x4", V8 = "v8", To = "to",
        Volatile = "volatile" | "mmio" | "cv", Relaxed = "relaxed", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", Cta = "cta" | "cluster", Sys = "sys", Nc = "nc", Cg = "cg", CacheHint = "L2::cache_hint",
        Sync = "sync", Aligned = "aligned", Up = "up", Down = "down", Bfly = "bfly",
        All = "all", Any = "any", Uni = "uni", Ballot = "ballot",
        ArriveDrop = "arrive_drop", ExpectTx = "expect_tx", Parity = "parity", Noinc = "noinc",
        Row = "row", Col = "col", Trans = "trans", Sparse = "sp" | "sp::ordered_metadata", A = "a", B = "b",
        D1 = "1d", D3 = "3d", LayeredD1 = "a1d", LayeredD2 = "a2d", Cube = "cube", LayeredCube = "acube",
        Multisample = "2dms" | "a2dms", Level = "level", Grad = "grad", G = "g", Formatted = "p", Zero = "zero",
        Width = "width", Height = "height", Depth = "depth",
        Po = "po", Shr7 = "shr7", Shr15 = "shr15",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

/// `m16n8k8`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub op: Op,
    /// As written, for messages.
    pub mnemonic: String,
    /// In the order written.
    pub types: SmallVec<[Type; 4]>,
    pub modifiers: SmallVec<[Mod; 8]>,
    /// The first state space named, or generic.
    pub space: Space,
    /// The second, which a copy reads from.
    pub source_space: Space,
    pub shape: Shape,
}

impl Form {
    pub fn has(&self, modifier: Mod) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The first modifier that is one of these.
    pub fn which(&self, choices: &[Mod]) -> Option<Mod> {
        self.modifiers.iter().copied().find(|modifier| choices.contains(modifier))
    }

    /// Whether it leaves memory as it is, and orders no access.
    pub fn only_reads(&self) -> bool {
        self.op.is_arithmetic() || self.is_plain_load() || matches!(self.op, Op::UnitMma { .. })
    }

    pub fn is_plain_load(&self) -> bool {
        matches!(self.op, Op::Ld | Op::Ldmatrix) && self.which(&[Mod::Volatile, Mod::Acquire, Mod::Relaxed]).is_none()
    }

    /// The first type.
    pub fn ty(&self) -> Type {
        self.types[0]
    }

    pub fn rounding(&self) -> Option<Rounding> {
        self.modifiers.iter().find_map(|modifier| match modifier {
            Mod::Rn => Some(Rounding::Nearest),
            Mod::Rz => Some(Rounding::Zero),
            Mod::Rm => Some(Rounding::Down),
            Mod::Rp => Some(Rounding::Up),
            _ => None,
        })
    }

    /// What `.v4` or `.x4` says.
    pub fn vector_length(&self) -> u32 {
        match self.which(&[Mod::V2, Mod::V4, Mod::V8]) {
            Some(Mod::V2) => 2,
            Some(Mod::V4) => 4,
            Some(_) => 8,
            None => 1,
        }
    }
}
