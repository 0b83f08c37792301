//! From text to IR. `link` indexes the units and joins their names; `resolve` checks one function and builds its IR.

mod calls;
mod declarations;
mod flaw;
mod layout;
mod link;
mod names;
mod operands;
mod report;
mod resolve;
mod scope;
mod signature;
mod source;

pub use link::Linked;
pub use report::Report;
pub use resolve::resolve;
pub use signature::Signature;
