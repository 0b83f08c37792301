//! Special registers. Every cluster is one block, so the cluster registers are constants or the block's own.

use super::{Type, Value};

/// An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    Tid(u8),
    Ntid(u8),
    Ctaid(u8),
    Nctaid(u8),
    LaneId,
    /// The lanes below this one, this one, and those above: each is in the mask or not.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
    WarpId,
    /// The number of the multiprocessor, and how many there are.
    SmId,
    SmCount,
    GridId,
    /// Each of these three gives the bits of a 64-bit value from this one up.
    Clock(u8),
    GlobalTimer(u8),
    GridWorkspace(u8),
    DynamicSharedSize,
    TotalSharedSize,
    IsExplicitCluster,
    /// These two are hidden arguments, which only the runtime's units can name.
    Services,
    Family,
}

impl Special {
    /// Whether the register is a vector of four, as `%tid` is.
    pub fn is_vector(name: &str) -> bool {
        Self::parse(name, Some("x")).is_some()
    }

    /// The value of a special register, and its type.
    pub fn parse(name: &str, suffix: Option<&str>) -> Option<(Value, Type)> {
        let word = |special| Some((Value::Special(special), Type::B32));
        let long = |special| Some((Value::Special(special), Type::B64));
        let constant = |value| Some((Value::Immediate(value), Type::B32));
        let mask = |below, own, above| word(Self::LaneMask { below, own, above });
        if let Some(suffix) = suffix {
            let axis = ["x", "y", "z", "w"].iter().position(|axis| *axis == suffix)? as u8;
            let value = match name {
                "%tid" => word(Self::Tid(axis)),
                "%ntid" => word(Self::Ntid(axis)),
                "%ctaid" | "%clusterid" => word(Self::Ctaid(axis)),
                "%nctaid" | "%nclusterid" => word(Self::Nctaid(axis)),
                "%cluster_ctaid" => constant(0),
                "%cluster_nctaid" => constant(1),
                _ => return None,
            };
            return if axis < 3 { value } else { constant(0) };
        }
        let numbered = |prefix, count| {
            name.strip_prefix(prefix).and_then(|n: &str| n.parse::<u8>().ok()).is_some_and(|n| n < count)
        };
        match name {
            "%laneid" => word(Self::LaneId),
            "%lanemask_eq" => mask(false, true, false),
            "%lanemask_lt" => mask(true, false, false),
            "%lanemask_le" => mask(true, true, false),
            "%lanemask_gt" => mask(false, false, true),
            "%lanemask_ge" => mask(false, true, true),
            "%warpid" => word(Self::WarpId),
            "%nwarpid" => constant(64),
            "%smid" => word(Self::SmId),
            "%nsmid" => word(Self::SmCount),
            "%gridid" => long(Self::GridId),
            "%clock" => word(Self::Clock(0)),
            "%clock_hi" => word(Self::Clock(32)),
            "%clock64" => long(Self::Clock(0)),
            "%globaltimer_lo" => word(Self::GlobalTimer(0)),
            "%globaltimer_hi" => word(Self::GlobalTimer(32)),
            "%globaltimer" => long(Self::GlobalTimer(0)),
            // Cooperative groups find the grid's barrier through these two.
            "%envreg1" => word(Self::GridWorkspace(32)),
            "%envreg2" => word(Self::GridWorkspace(0)),
            "%dynamic_smem_size" => word(Self::DynamicSharedSize),
            "%total_smem_size" | "%aggr_smem_size" => word(Self::TotalSharedSize),
            "%cluster_nctarank" => constant(1),
            "%cluster_ctarank" => constant(0),
            "%is_explicit_cluster" => Some((Value::Special(Self::IsExplicitCluster), Type::Pred)),
            "%current_graph_exec" => Some((Value::Immediate(0), Type::B64)),
            _ if numbered("%envreg", 32) || numbered("%pm", 8) => constant(0),
            _ if name.starts_with("%pm") && name.ends_with("_64") => Some((Value::Immediate(0), Type::B64)),
            _ => None,
        }
    }
}
