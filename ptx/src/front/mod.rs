//! From text to IR. `link` indexes the units and joins their names; `resolve` checks one function and builds its IR.

mod calls;
mod data;
mod layout;
mod link;
mod operands;
mod resolve;
mod scope;
mod source;

pub use link::{Linked, Signature};
pub use resolve::resolve;
pub use source::Report;
