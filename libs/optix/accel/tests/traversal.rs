//! The traversal's text links as its contract says, and compiles for each family of GPUs.

use accel::{DECLARATIONS, Form, Options};
use ptx::Unit;

const CALLER: &str = "
.visible .func (.reg .b32 verdict) __accel_any_hit(.reg .b64 leaf, .reg .b64 instance, .reg .f32 ox, .reg .f32 oy,
    .reg .f32 oz, .reg .f32 dx, .reg .f32 dy, .reg .f32 dz, .reg .f32 t, .reg .b32 kind, .reg .b32 a0, .reg .b32 a1)
{
    mov.b32 verdict, 1;
}
.visible .func (.reg .b32 verdict, .reg .f32 t, .reg .b32 kind, .reg .b32 a0, .reg .b32 a1) __accel_intersect(
    .reg .b64 leaf, .reg .b64 instance, .reg .f32 ox, .reg .f32 oy, .reg .f32 oz, .reg .f32 dx, .reg .f32 dy,
    .reg .f32 dz, .reg .f32 tmax, .reg .b32 wants_any_hit)
{
    mov.b32 verdict, 0;
}
.visible .entry trace(.param .b64 structure)
{
    .reg .b64 address, leaf, instance;
    .reg .b32 r<4>;
    ld.param.b64 address, [structure];
    call (r0, r1, r2, r3, leaf, instance), __accel_trace, (address, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 9.0, 0.0, 1, 0);
    st.global.b32 [address], r0;
}";

#[test]
fn every_variant_compiles() {
    let caller = format!(".version 8.0\n.target sm_50\n.address_size 64\n{DECLARATIONS}{CALLER}");
    for (form, all) in [(Form::Best, true), (Form::Best, false), (Form::Plain, true)] {
        let text = accel::traversal(Options { form, curves: all, moving_triangles: all });
        let units = [Unit { name: "caller", text: &caller }, Unit { name: "traversal", text: &text }];
        assert_eq!(ptx::verify(&units).unwrap_or_else(|error| panic!("{error}")).len(), 0);
        for target in ["gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx942"] {
            let options = ptx::Options::new(target.parse().unwrap());
            ptx::compile(&units, "trace", &options).unwrap_or_else(|error| panic!("{error}"));
        }
    }
}
