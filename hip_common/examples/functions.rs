//! Prints, as JSON, the names of the functions of HIP that this crate may call.

fn main() {
    println!("{:?}", hip_common::bound_functions().collect::<Vec<_>>());
}
