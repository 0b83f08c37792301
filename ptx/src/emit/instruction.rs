//! Hands each operation to the file of its family.

use super::{
    Emitter, address, approximate, atomic, barrier, bits, call, compare, convert, copy, float, fragment, image,
    integer, matrix, memory, opaque, relayout, rows, stack, video, warp,
};
use crate::abi::FaultKind;
use crate::ir::{Instruction, Op};
use crate::llvm::{IntoVal, Ty, Val};

pub fn emit(e: &Emitter, i: &Instruction) {
    e.target.set_members(warp::named_members(e, i));
    match address::pointer_arithmetic(e, i).or_else(|| address::scaled_index(e, i)).or_else(|| scalar_result(e, i)) {
        Some(result) => e.write(&i.outputs[0], result),
        None => other(e, i),
    }
}

/// The operations that give one scalar.
fn scalar_result(e: &Emitter, i: &Instruction) -> Option<Val> {
    Some(match i.form.op {
        Op::Add | Op::Sub => integer::add(e, i),
        Op::Mul | Op::Mad | Op::Mul24 | Op::Mad24 => integer::multiply(e, i),
        Op::Div | Op::Rem => integer::divide(e, i),
        Op::Abs | Op::Neg => integer::change_sign(e, i),
        Op::Min | Op::Max => integer::extreme(e, i),
        Op::Sad => integer::sum_of_difference(e, i),
        Op::Dp4a | Op::Dp2a => integer::dot_product(e, i),
        Op::And | Op::Or | Op::Xor | Op::Not | Op::Cnot => bits::logic(e, i),
        Op::Shl | Op::Shr => bits::shift(e, i),
        Op::Shf => bits::funnel_shift(e, i),
        Op::Popc | Op::Clz | Op::Bfind | Op::Brev => bits::scan(e, i),
        Op::Fns => e.routine("find_nth_set", &e.inputs::<3>(i))[0],
        Op::Bfe | Op::Bfi | Op::Bmsk | Op::Szext => bits::field(e, i),
        Op::Prmt => bits::permute(e, i),
        Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::Fma => float::arithmetic(e, i),
        Op::FloatDiv | Op::Rcp => float::divide(e, i),
        Op::Sqrt => float::square_root(e, i),
        Op::FloatAbs | Op::FloatNeg | Op::Copysign => float::change_sign(e, i),
        Op::FloatMin | Op::FloatMax => float::extreme(e, i),
        Op::DivApprox => approximate::divide(e, i),
        Op::RcpApprox | Op::SqrtApprox | Op::Rsqrt | Op::Sin | Op::Cos | Op::Lg2 | Op::Ex2 | Op::Tanh => {
            approximate::function(e, i)
        }
        Op::Testp => compare::classify(e, i),
        Op::Set => compare::set(e, i),
        Op::Selp | Op::Slct => compare::select(e, i),
        Op::Cvt => convert::convert(e, i),
        Op::CvtPack => convert::pack(e, i),
        Op::Cvta => address::convert(e, i),
        Op::Isspacep => address::is_in_space(e, i),
        Op::Alloca | Op::StackSave => stack::allocate(e, i),
        Op::Vote => warp::vote(e, i),
        Op::Activemask => warp::active(e),
        Op::MatchAny => warp::match_any(e, i),
        Op::Redux => warp::reduce(e, i),
        Op::BarrierReduce => barrier::reduce(e, i),
        Op::CountArrival => barrier::count_arrival(e, i),
        Op::CountedVotes => e.routine("counted_votes", &e.inputs::<2>(i))[0],
        Op::WaveAny => e.target.wave_any(e, e.read(&i.inputs[0])),
        Op::MbarrierArrive => barrier::arrive(e, i),
        Op::MbarrierTest => barrier::test(e, i),
        Op::MbarrierPendingCount => e.routine("mbarrier_pending_count", &e.inputs::<1>(i))[0],
        Op::Movmatrix => rows::transpose(e, i),
        Op::Video(op) => video::scalar(e, i, op),
        Op::PackedVideo(op, lanes) => video::packed(e, i, op, lanes),
        Op::Vmad => video::multiply_add(e, i),
        Op::Txq | Op::Suq => image::query(e, i),
        Op::Watch => e.routine("watch_for_fault", &e.inputs::<1>(i))[0],
        Op::Pin => e.target.pin(e, e.read(&i.inputs[0])),
        _ => return None,
    })
}

/// The operations that write their own outputs, or have none.
fn other(e: &Emitter, i: &Instruction) {
    match i.form.op {
        Op::AddCarry | Op::SubCarry | Op::MadCarry => integer::with_carry(e, i),
        Op::PackedFma => float::packed_fma(e, i),
        Op::Lop3 => bits::lookup(e, i),
        Op::Setp => compare::set_predicates(e, i),
        Op::Mov => bits::copy(e, i),
        Op::Ld => memory::load(e, i),
        Op::St => memory::store(e, i),
        Op::CpAsync => copy::small(e, i),
        Op::CpBulk => copy::bulk(e, i),
        Op::StackRestore => stack::restore(e, i),
        Op::Atom => atomic::update(e, i),
        Op::Fence => atomic::fence(e, i),
        Op::Shfl => warp::shuffle(e, i),
        Op::MatchAll => warp::match_all(e, i),
        Op::Elect => warp::elect(e, i),
        Op::WarpSync | Op::Barrier => barrier::synchronize(e, i),
        Op::MbarrierInit | Op::MbarrierTransaction | Op::CpAsyncArrive => barrier::update(e, i),
        Op::WmmaLoad | Op::WmmaStore | Op::WmmaMma if let Some(unit) = e.opaque_unit => opaque::emit(e, unit, i),
        Op::Mma | Op::WmmaMma => matrix::multiply(e, i),
        Op::UnitMma { holds_c, holds_d } if let Some(unit) = e.target.mma_unit() => {
            relayout::multiply(e, unit, i, holds_c, holds_d)
        }
        Op::ToUnit | Op::FromUnit if let Some(unit) = e.target.mma_unit() => {
            let convert = if i.form.op == Op::ToUnit { relayout::to_unit } else { relayout::from_unit };
            e.write_parts(&i.outputs[0], &convert(e, unit, &e.read_parts(&i.inputs[0])));
        }
        Op::WmmaLoad => fragment::load(e, i),
        Op::WmmaStore => fragment::store(e, i),
        Op::Ldmatrix => rows::load(e, i),
        Op::Stmatrix => rows::store(e, i),
        Op::Tex | Op::Tld4 => image::access_texture(e, i),
        Op::Suld | Op::Sust | Op::Sured => image::access_surface(e, i),
        Op::Call => call::call(e, i),
        Op::Trap => call::trap(e, i),
        Op::BadCall => e.fault(FaultKind::BadCall, i.position),
        Op::Anchor => e.target.anchor(e),
        Op::Nanosleep => barrier::sleep(e, i),
        Op::Hint => i.outputs.iter().for_each(|output| e.write(output, 0.of(Ty::int(output.ty.bits())))),
        op => unreachable!("{op:?} is refused before it reaches the emitter"),
    }
}
