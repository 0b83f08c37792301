//! The formats of texels that CUDA can share: one, two or four channels of one kind.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub channel: Channel,
    pub channel_size: usize,
    pub channels: usize,
    /// OpenGL's names: of the format itself, and of the layout and the type in which its bits come out unchanged.
    pub(super) internal: u32,
    pub(super) layout: u32,
    pub(super) element: u32,
}

const RGBA: u32 = 0x1908;
const RGBA8: u32 = 0x8058;
const SRGB8_ALPHA8: u32 = 0x8c43;
/// For one, two and four channels.
const LAYOUTS: [u32; 3] = [0x1903, 0x8227, RGBA];
const INTEGER_LAYOUTS: [u32; 3] = [0x8d94, 0x8228, 0x8d99];

/// The formats with one, two and four channels; their kind and size; their type; and whether shaders read them as integers.
const ROWS: [([u32; 3], Channel, usize, u32, bool); 10] = [
    ([0x8229, 0x822b, RGBA8], Channel::Unsigned, 1, 0x1401, false),
    ([0x822a, 0x822c, 0x805b], Channel::Unsigned, 2, 0x1403, false),
    ([0x822d, 0x822f, 0x881a], Channel::Float, 2, 0x140b, false),
    ([0x822e, 0x8230, 0x8814], Channel::Float, 4, 0x1406, false),
    ([0x8231, 0x8237, 0x8d8e], Channel::Signed, 1, 0x1400, true),
    ([0x8232, 0x8238, 0x8d7c], Channel::Unsigned, 1, 0x1401, true),
    ([0x8233, 0x8239, 0x8d88], Channel::Signed, 2, 0x1402, true),
    ([0x8234, 0x823a, 0x8d76], Channel::Unsigned, 2, 0x1403, true),
    ([0x8235, 0x823b, 0x8d82], Channel::Signed, 4, 0x1404, true),
    ([0x8236, 0x823c, 0x8d70], Channel::Unsigned, 4, 0x1405, true),
];

impl Format {
    pub(super) fn of(internal: u32) -> Option<Self> {
        // A format without a size has bytes.
        let internal = LAYOUTS.iter().position(|&it| it == internal).map_or(internal, |column| ROWS[0].0[column]);
        let like = if internal == SRGB8_ALPHA8 { RGBA8 } else { internal };
        ROWS.iter().find_map(|&(names, channel, channel_size, element, is_integer)| {
            let column = names.iter().position(|&name| name == like)?;
            let layout = if is_integer { INTEGER_LAYOUTS } else { LAYOUTS }[column];
            Some(Self { channel, channel_size, channels: 1 << column, internal, layout, element })
        })
    }

    pub fn texel_size(self) -> usize {
        self.channel_size * self.channels
    }
}
