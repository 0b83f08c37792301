//! What stands behind each export, under the export's name.

pub use super::absent::*;
pub use super::capture::*;
pub use super::context::*;
pub use super::core_dump::*;
pub use super::device::*;
pub use super::error_text::*;
pub use super::event::*;
pub use super::execution::*;
pub use super::export_table::cuGetExportTable;
pub use super::function::*;
pub use super::graph::entries::*;
pub use super::green::*;
pub use super::init::*;
pub use super::interop::entries::*;
pub use super::ipc::*;
pub use super::library::*;
pub use super::link::*;
pub use super::logs::*;
pub use super::memory::entries::*;
pub use super::module::*;
pub use super::occupancy::*;
pub use super::old::entries::*;
pub use super::peer::*;
pub use super::pointer::*;
pub use super::pool::*;
pub use super::primary_context::*;
pub use super::stream::*;
pub use super::stream_memory::*;
pub use super::texture::*;
pub use super::virtual_memory::*;
#[cfg(windows)]
pub use super::windows::cuDeviceGetLuid;
