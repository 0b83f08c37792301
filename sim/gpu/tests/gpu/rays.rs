//! The ray-tracing instructions, in each of their encodings, against values worked out from the manuals and the nodes'
//! layout.

use gpu::{FaultKind, Outcome};
use isa::Family;
use isa::float::{F16, Float};

use crate::buffer::Buffer;
use crate::kernel::Device;

const NONE: u32 = u32::MAX;
const SORTS: u128 = 1 << 63;
const BARYCENTRICS: u128 = 1 << 120;
/// Pointers into [`nodes`].
const BOXES: u32 = 5;
const HALF_BOXES: u32 = 2 << 3 | 4;
const TRIANGLES: u32 = 3 << 3;

/// v8 to v19 hold the operands in the manuals' order. v20 to v22 have the halves in RDNA2's order, and v23 to v25 in RDNA3's.
#[rustfmt::skip]
const FORMS: &[(&str, &str)] = &[
    ("gfx1030", "image_bvh64_intersect_ray v[32:35], v[8:19], s[8:11]"),
    ("gfx1030", "v_mov_b32 v40, v18; v_mov_b32 v18, 0; image_bvh64_intersect_ray v[32:35], [v8, v9, v10, v11, v12, v13, v14, v15, v16, v17, v40, v19], s[8:11]"),
    ("gfx1030", "image_bvh_intersect_ray v[32:35], [v8, v10, v11, v12, v13, v20, v21, v22], s[8:11] a16"),
    ("gfx1100", "image_bvh64_intersect_ray v[8:11], v[8:19], s[8:11]; s_waitcnt 0; v_mov_b32 v32, v8; v_mov_b32 v33, v9; v_mov_b32 v34, v10; v_mov_b32 v35, v11"),
    ("gfx1100", "v_mov_b32 v9, v8; image_bvh_intersect_ray v[32:35], v[9:19], s[8:11]"),
    ("gfx1100", "image_bvh_intersect_ray v[32:35], [v8, v10, v[11:13], v[14:16], v[17:19]], s[8:11]"),
    ("gfx1151", "image_bvh64_intersect_ray v[32:35], [v[8:9], v10, v[11:13], v[23:25]], s[8:11] a16"),
    ("gfx1201", "image_bvh64_intersect_ray v[32:35], [v[8:9], v10, v[11:13], v[14:16], v[17:19]], s[8:11]"),
    ("gfx1201", "image_bvh_intersect_ray v[32:35], [v8, v10, v[11:13], v[14:16], v[17:19]], s[8:11]"),
];

/// The pointer, the extent, the origin and the direction.
type Query = (u32, f32, [f32; 3], [f32; 3]);

fn halves(low: f32, high: f32) -> u32 {
    let half = |value: f32| (0..=0xffff).find(|bits| F16::with_bits(*bits).widen() == value.into()).unwrap_or(0) as u32;
    half(low) | half(high) << 16
}

fn nodes() -> Vec<u32> {
    let along_x = |from: f32, y: f32| [from, y, -4.0, from + 1.0, y + 4.0, 4.0];
    let sides = [along_x(5.0, 0.0), along_x(1.0, 0.0), along_x(2.0, 8.0), along_x(3.0, 0.0)].concat();
    let children = [0x10, 0x20, 0x30, 0x40];
    // A square at z = 4. The first triangle asks for the weights of its second and third vertex, the other for those of
    // its third and first.
    let square = [0.0, 0.0, 4.0, 0.0, 2.0, 4.0, 2.0, 0.0, 4.0, 2.0, 2.0, 4.0].map(f32::to_bits);
    let floats: Vec<_> = sides.iter().map(|side| side.to_bits()).collect();
    let packed: Vec<_> = sides.chunks(2).map(|pair| halves(pair[0], pair[1])).collect();
    [&children[..], &floats, &[0; 4], &children, &packed, &square, &[0, 0, 0, 0x0209]].concat()
}

/// Each query is a lane.
fn run(machine: &str, code: &str, options: u128, queries: &[Query]) -> (Outcome, Vec<[u32; 4]>) {
    let device = Device::strict(machine);
    let memory = Buffer::of_words(&device.space, &[vec![0; 64], nodes(), vec![0; 64]].concat());
    let base = memory.address().next_multiple_of(256);
    memory.write((base - memory.address()) as usize / 4, &nodes());
    let operands = |&(pointer, extent, origin, direction): &Query| {
        let ([x, y, z], [a, b, c]) = (direction, direction.map(f32::recip));
        let floats = [&[extent][..], &origin, &direction, &[a, b, c]].concat().into_iter().map(f32::to_bits);
        let packed = [(x, y), (z, a), (b, c), (x, a), (y, b), (z, c)].map(|(low, high)| halves(low, high));
        [pointer, 0].into_iter().chain(floats).chain(packed).chain([0; 14])
    };
    let lanes = Buffer::of_words(&device.space, &queries.iter().flat_map(operands).collect::<Vec<_>>());

    let descriptor = options ^ (u128::from(base >> 8) | 3 << 64 | 8 << 124);
    let words: String =
        (0..4).map(|it| format!("s_mov_b32 s{}, {};", 8 + it, (descriptor >> (32 * it)) as u32)).collect();
    let family = device.gpu.config().machine.family();
    let wide = if family == Family::Gfx10 { "dwordx4" } else { "b128" };
    let load =
        |it: u32| format!("global_load_{wide} v[{}:{}], v1, s[0:1] offset:{};", 8 + 4 * it, 11 + 4 * it, 16 * it);
    let loads: String = (0..5).map(load).collect();
    let [loaded, tested] =
        if family == Family::Gfx12 { ["s_wait_loadcnt 0", "s_wait_bvhcnt 0"] } else { ["s_waitcnt vmcnt(0)"; 2] };
    let store = format!("global_store_{wide} v1, v[32:35], s[0:1]");
    let kernel =
        device.kernel(&format!("v_lshlrev_b32 v1, 7, v0; {words} {loads} {loaded}; {code}; {tested}; {store}"));
    let outcome = device.gpu.run(&kernel.dispatch(1, queries.len() as u16, lanes.address()));
    (outcome, lanes.words().chunks(32).map(|lane| lane[..4].try_into().unwrap()).collect())
}

fn check(options: u128, cases: &[(Query, [u32; 4])]) {
    let (queries, wanted): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    for (machine, code) in FORMS {
        let (outcome, got) = run(machine, code, options, &queries);
        assert_eq!((outcome.fault, outcome.findings), (None, Vec::new()), "{machine}: {code}");
        assert_eq!(got, wanted, "{machine}: {code}");
    }
}

const FORWARD: [f32; 3] = [1.0, 0.25, -0.125];
const JUST_SHORT_OF_3: f32 = 3.0f32.next_down().next_down();

#[test]
fn lanes_test_nodes_of_every_type_at_once() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    check(
        SORTS | BARYCENTRICS,
        &[
            ((BOXES, 9.0, [0.0; 3], FORWARD), [0x20, 0x40, 0x10, NONE]),
            ((HALF_BOXES, 9.0, [0.0; 3], FORWARD), [0x20, 0x40, 0x10, NONE]),
            ((BOXES, 3.0, [0.0; 3], FORWARD), [0x20, 0x40, NONE, NONE]),
            ((BOXES, JUST_SHORT_OF_3, [0.0; 3], FORWARD), [0x20, NONE, NONE, NONE]),
            ((BOXES, 9.0, [3.5, 1.0, 0.0], [-2.0, 0.5, 0.25]), [0x40, 0x20, NONE, NONE]),
            // Within the plane of the boxes' lower sides.
            ((BOXES, 9.0, [0.0; 3], [1.0, 0.0, 0.0]), [0x20, 0x40, 0x10, NONE]),
            // At t = 2, these come to (0.5, 1, 4) and (1.5, 1, 4). The divisor is twice the area times the speed along z.
            ((TRIANGLES, 9.0, [0.0; 3], [0.25, 0.5, 2.0]), floats([16.0, 8.0, 4.0, 2.0])),
            ((TRIANGLES, 9.0, [0.0, 0.0, 8.0], [0.25, 0.5, -2.0]), floats([-16.0, -8.0, -4.0, -2.0])),
            ((TRIANGLES | 1, 9.0, [1.0, 0.0, 0.0], [0.25, 0.5, 2.0]), floats([16.0, 8.0, 4.0, 2.0])),
            ((6, 9.0, [0.0; 3], FORWARD), [NONE; 4]),
            ((NONE, 9.0, [0.0; 3], FORWARD), [NONE; 4]),
        ],
    );
}

#[test]
fn the_descriptor_chooses_order_growth_and_results() {
    let (infinite, one) = (f32::INFINITY.to_bits(), 1f32.to_bits());
    check(
        6 << 55,
        &[
            ((BOXES, 9.0, [0.0; 3], FORWARD), [0x10, 0x20, NONE, 0x40]),
            ((BOXES, JUST_SHORT_OF_3, [0.0; 3], FORWARD), [NONE, 0x20, NONE, 0x40]),
            ((TRIANGLES, 9.0, [0.0; 3], [0.25, 0.5, 2.0]), [16f32.to_bits(), 8f32.to_bits(), 0x0209, 1]),
            ((TRIANGLES | 1, 9.0, [0.0; 3], [0.25, 0.5, 2.0]), [infinite, one, 0x0209, 0]),
            ((TRIANGLES, 9.0, [1.0, 2.0, 8.0], [0.25, 0.5, 2.0]), [infinite, one, 0x0209, 0]),
        ],
    );
}

#[test]
fn what_no_source_defines_is_refused() {
    let halves = "image_bvh_intersect_ray v[32:35], [v8, v10, v[11:13], v[23:25]], s[8:11] a16";
    let (machine, code) = FORMS[7];
    let cases = [(code, 1 << 124, BOXES), (code, 1 << 119, BOXES), (code, 0, 4 << 3), (code, 0, 2), (halves, 0, BOXES)];
    for (code, options, pointer) in cases {
        let fault = run(machine, code, options, &[(pointer, 9.0, [0.0; 3], FORWARD)]).0.fault;
        assert!(matches!(fault.map(|it| it.kind), Some(FaultKind::Unsupported { .. })), "{options:#x} {pointer}");
    }
}

#[test]
fn a_node_outside_all_memory_is_a_fault() {
    let (machine, code) = FORMS[0];
    let fault = run(machine, code, 1 << 100, &[(0xffff_0005, 9.0, [0.0; 3], FORWARD)]).0.fault;
    assert!(matches!(fault.map(|it| it.kind), Some(FaultKind::OutOfBounds { .. })));
}

#[test]
fn rdna4_counts_them_apart_from_loads() {
    let (machine, code) = FORMS[7];
    let code = format!("{code}; s_wait_loadcnt 0; v_mov_b32 v40, v32");
    assert_eq!(run(machine, &code, 0, &[(BOXES, 9.0, [0.0; 3], FORWARD)]).0.findings.len(), 1);
}
