//! From text to IR. `link` indexes the units and joins their names; `resolve` checks one function and builds its IR.

mod calls;
mod data;
mod declarations;
mod layout;
mod link;
mod linker;
mod names;
mod operands;
mod resolve;
mod scope;
mod signature;
mod source;

pub use link::Linked;
pub use resolve::resolve;
pub use signature::Signature;
pub use source::Report;
