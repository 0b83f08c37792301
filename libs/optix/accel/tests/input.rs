//! Bad input gets an error that names the place, and never a panic. The suites in `tests/rays` trace good input.

use accel::{
    Basis, Boxes, Child, Curves, Error, Geometry, GeometryFlags, Header, Instance, InstanceFlags, Motion, Records,
    Shape, Triangles, build, max_size, refit,
};

const RECORDS: Records = Records {
    flags: &[GeometryFlags { disables_any_hit: false, disables_culling: false }],
    of_primitives: None,
    primitive_offset: 7,
};
const VERTICES: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0]];
const GOOD: Triangles = Triangles { vertices: &VERTICES, indices: Some(&[[0, 1, 2], [1, 2, 3]]), records: RECORDS };

fn bounds(geometry: &Geometry) -> [f32; 6] {
    Header::read(&build(geometry, Motion::NONE).unwrap()).unwrap().bounds()
}

#[test]
fn bad_triangles() {
    let error = |second| build(&Geometry::Triangles(&[GOOD, second]), Motion::NONE).unwrap_err();
    let spoilt = |odd| [VERTICES[0], VERTICES[1], VERTICES[2], [0.0, odd, 0.0]];
    let (nan, infinite) = (spoilt(f32::NAN), spoilt(f32::INFINITY));
    assert_eq!(error(Triangles { vertices: &nan, ..GOOD }), Error::NotFinite { input: 1, primitive: 1 });
    assert_eq!(error(Triangles { vertices: &infinite, ..GOOD }), Error::NotFinite { input: 1, primitive: 1 });
    assert_eq!(
        error(Triangles { indices: Some(&[[0, 4, 2]]), ..GOOD }),
        Error::NoSuchVertex { input: 1, primitive: 0, vertex: 4, vertices: 4 }
    );
    assert_eq!(error(Triangles { indices: None, ..GOOD }), Error::WrongCount { input: 1, what: "vertices", found: 4 });
    let with = |records| Triangles { records: Records { of_primitives: Some(records), ..RECORDS }, ..GOOD };
    assert_eq!(error(with(&[0, 1])), Error::NoSuchRecord { input: 1, primitive: 1, record: 1, records: 1 });
    assert_eq!(error(with(&[0])), Error::WrongCount { input: 1, what: "SBT index offsets", found: 1 });
}

#[test]
fn only_the_vertices_of_triangles_count() {
    let vertices = [VERTICES[0], VERTICES[1], VERTICES[2], [f32::NAN; 3]];
    let indexed = Triangles { vertices: &vertices, indices: Some(&[[0, 1, 2]]), ..GOOD };
    let in_order = Triangles { vertices: &vertices[..3], indices: None, ..GOOD };
    assert_eq!(bounds(&Geometry::Triangles(&[indexed])), [0.0, 0.0, 0.0, 1.0, 2.0, 0.0]);
    let [first, second] = [indexed, in_order].map(|one| build(&Geometry::Triangles(&[one]), Motion::NONE).unwrap());
    assert_eq!(first, second);
}

#[test]
fn boxes_may_be_infinite_or_inside_out() {
    let boxes = [[0.0, 0.0, 0.0, 1.0, 1.0, f32::INFINITY], [-5.0, 9.0, -5.0, 5.0, 8.0, 5.0], [f32::NAN; 6]];
    let first = |count| [Boxes { boxes: &boxes[..count], records: RECORDS }];
    assert_eq!(bounds(&Geometry::Boxes(&first(2))), [0.0, 0.0, 0.0, 1.0, 1.0, f32::MAX]);
    assert_eq!(build(&Geometry::Boxes(&first(3)), Motion::NONE), Err(Error::NotFinite { input: 0, primitive: 2 }));
}

#[test]
fn bad_curves() {
    let error = |basis, radii, segments| {
        let input = Curves { basis, vertices: &VERTICES, radii, segments, records: RECORDS };
        build(&Geometry::Curves(&[input]), Motion::NONE).unwrap_err()
    };
    let beyond = |vertex| Error::NoSuchVertex { input: 0, primitive: 1, vertex, vertices: 4 };
    assert_eq!(error(Basis::CatmullRom, &[1.0; 4], &[0, 1]), beyond(4));
    assert_eq!(error(Basis::Linear, &[1.0; 4], &[2, u32::MAX]), beyond(1 << 32));
    assert_eq!(error(Basis::Linear, &[1.0; 3], &[0]), Error::WrongCount { input: 0, what: "radii", found: 3 });
    assert_eq!(error(Basis::Linear, &[1.0, 1.0, -1.0, 1.0], &[0, 1]), Error::NegativeRadius { input: 0, primitive: 1 });
    assert_eq!(
        error(Basis::CubicBSpline, &[1.0, 1.0, 1.0, f32::NAN], &[0]),
        Error::NotFinite { input: 0, primitive: 0 }
    );
}

#[test]
fn bad_motion() {
    let moving = Motion { keys: 2, begin: 0.0, end: 1.0, vanishes: false };
    for motion in [Motion { keys: 0, ..moving }, Motion { end: 0.0, ..moving }, Motion { begin: f32::NAN, ..moving }] {
        assert_eq!(build(&Geometry::Triangles(&[GOOD]), motion), Err(Error::BadMotion));
    }
    assert_eq!(build(&Geometry::Instances(&[]), moving), Err(Error::BadMotion));
    let beyond_its_key = Error::NoSuchVertex { input: 0, primitive: 0, vertex: 2, vertices: 2 };
    assert_eq!(build(&Geometry::Triangles(&[GOOD]), moving), Err(beyond_its_key));
}

#[test]
fn bad_instances() {
    let error = |transform, address, child: &Geometry| {
        let child = Some(Child { address, header: Header::read(&build(child, Motion::NONE).unwrap()).unwrap() });
        let instance = Instance { transform, id: 0, mask: 1, record_offset: 0, flags: InstanceFlags::default(), child };
        build(&Geometry::Instances(&[instance]), Motion::NONE).unwrap_err()
    };
    let mesh = Geometry::Triangles(&[GOOD]);
    assert_eq!(error([f32::NAN; 12], 64, &mesh), Error::BadTransform { instance: 0 });
    assert_eq!(error([1.0; 12], 32, &mesh), Error::Misaligned { instance: 0, address: 32 });
    assert_eq!(error([1.0; 12], 64, &Geometry::Instances(&[])), Error::NestedInstances { instance: 0 });
}

#[test]
fn sizes_beyond_a_pointer_are_refused() {
    assert!(max_size(Shape::Instances, accel::MAX_PRIMITIVES, 1).is_ok());
    assert_eq!(max_size(Shape::Triangles, u64::MAX, 1), Err(Error::TooLarge { primitives: u64::MAX }));
    assert_eq!(max_size(Shape::Curves, 1 << 20, 1000), Err(Error::TooLarge { primitives: 1 << 20 }));
}

#[test]
fn a_refit_that_fails_changes_nothing() {
    let built = build(&Geometry::Triangles(&[GOOD; 5]), Motion::NONE).unwrap();
    let mut bytes = built.clone();
    let mut inputs = [Triangles { vertices: &[[1.0; 3]; 4], ..GOOD }; 5];
    inputs[4].vertices = &[[f32::NAN; 3]; 4];
    let mut attempt = |inputs| refit(&mut bytes, &Geometry::Triangles(inputs), Motion::NONE);
    assert_eq!(attempt(&[GOOD; 5]), Ok(()));
    assert_eq!(attempt(&inputs[..4]), Err(Error::Changed));
    assert_eq!(attempt(&inputs), Err(Error::NotFinite { input: 4, primitive: 0 }));
    assert_eq!(bytes, built);
}

#[test]
fn a_refit_survives_any_damage() {
    let geometry = Geometry::Triangles(&[GOOD; 5]);
    let built = build(&geometry, Motion::NONE).unwrap();
    assert_eq!(refit(&mut built.clone()[..built.len() - 1], &geometry, Motion::NONE), Err(Error::NotAStructure));
    let refused = (0..8 * built.len()).filter(|bit| {
        let mut bytes = built.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        refit(&mut bytes, &geometry, Motion::NONE).is_err()
    });
    assert!(refused.count() > 300);
}
