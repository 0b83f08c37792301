//! Textures and renderbuffers.

use super::{Format, Gl};

const TEXTURE_2D: u32 = 0x0de1;
const TEXTURE_3D: u32 = 0x806f;
const TEXTURE_RECTANGLE: u32 = 0x84f5;
const TEXTURE_CUBE_MAP: u32 = 0x8513;
const TEXTURE_2D_ARRAY: u32 = 0x8c1a;
const RENDERBUFFER: u32 = 0x8d41;
/// The width, the height, the depth and the format of a texture's level.
const OF_A_LEVEL: [u32; 4] = [0x1000, 0x1001, 0x8071, 0x1003];
/// The width, the height, the format and the samples.
const OF_A_RENDERBUFFER: [u32; 4] = [0x8d42, 0x8d43, 0x8d44, 0x8cab];
const MOST_LEVELS: i32 = 15;
const FACES: usize = 6;

/// The state that says how pixels lie in memory on their way out of OpenGL, or into it.
struct Transfer {
    buffer_target: u32,
    buffer_binding: u32,
    alignment: u32,
    /// Swapping bytes, the length of a row, the height of an image, and what is skipped along each axis.
    others: [u32; 6],
}

const PACK: Transfer = Transfer {
    buffer_target: 0x88eb,
    buffer_binding: 0x88ed,
    alignment: 0x0d05,
    others: [0x0d00, 0x0d02, 0x806c, 0x0d04, 0x0d03, 0x806b],
};
const UNPACK: Transfer = Transfer {
    buffer_target: 0x88ec,
    buffer_binding: 0x88ef,
    alignment: 0x0cf5,
    others: [0x0cf0, 0x0cf2, 0x806e, 0x0cf4, 0x0cf3, 0x806d],
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Flat,
    Volume,
    Layers,
    Cube,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    name: u32,
    target: u32,
    pub shape: Shape,
    pub format: Format,
    /// The width, the height and the depth of each level. Faces and layers count as depth.
    pub levels: Vec<[usize; 3]>,
}

impl Image {
    pub fn size_of_level(&self, level: usize) -> usize {
        self.levels[level].iter().product::<usize>() * self.format.texel_size()
    }
}

impl Gl {
    /// `target` says only whether it is a renderbuffer.
    pub fn has_image(&self, name: u32, target: u32) -> bool {
        let is_one = if target == RENDERBUFFER { self.api.glIsRenderbuffer } else { self.api.glIsTexture };
        // SAFETY: the context is current.
        unsafe { is_one(name) != 0 }
    }

    /// Of an object that exists. `None` if CUDA cannot share its kind or its format.
    pub fn image(&self, name: u32, target: u32) -> Option<Image> {
        let shape = match target {
            TEXTURE_2D | TEXTURE_RECTANGLE | RENDERBUFFER => Shape::Flat,
            TEXTURE_3D => Shape::Volume,
            TEXTURE_2D_ARRAY => Shape::Layers,
            TEXTURE_CUBE_MAP => Shape::Cube,
            _ => return None,
        };
        let mut levels = if target == RENDERBUFFER { self.renderbuffer(name) } else { self.levels(name, target) }?;
        let internal = levels.first()?[3];
        levels.truncate(levels.iter().take_while(|level| level[3] == internal).count());
        let depth = |own: usize| match shape {
            Shape::Flat => 1,
            Shape::Cube => FACES,
            Shape::Volume | Shape::Layers => own,
        };
        let levels = levels.iter().map(|it| [it[0], it[1], depth(it[2])]).collect();
        Some(Image { name, target, shape, format: Format::of(internal as u32)?, levels })
    }

    fn renderbuffer(&self, name: u32) -> Option<Vec<[usize; 4]>> {
        // SAFETY: the context is current, and each answer is one number.
        let [width, height, internal, samples] = unsafe {
            OF_A_RENDERBUFFER
                .map(|what| answer(|value| (self.api.glGetNamedRenderbufferParameteriv)(name, what, value)))
        };
        (samples == 0 && width * height > 0).then(|| vec![[width, height, 1, internal]])
    }

    fn levels(&self, name: u32, target: u32) -> Option<Vec<[usize; 4]>> {
        // SAFETY: the context is current, and each answer is one number.
        unsafe {
            let of_level = |level| {
                OF_A_LEVEL.map(|what| answer(|value| (self.api.glGetTextureLevelParameteriv)(name, level, what, value)))
            };
            let base = Some(of_level(0)).filter(|base| base[0] > 0)?;
            // Asking for a level past the smallest possible is an error, which the program would see.
            let longest = base[0].max(base[1]).max(if target == TEXTURE_3D { base[2] } else { 0 });
            let count = if target == TEXTURE_RECTANGLE { 1 } else { MOST_LEVELS.min(longest.ilog2() as i32 + 1) };
            Some((0..count).map(of_level).take_while(|level| level[0] > 0).collect())
        }
    }

    /// The texels of a level, with no gaps. `image` is as the object is now.
    pub fn read_level(&self, image: &Image, level: usize) -> Vec<u8> {
        let (mut bytes, Format { layout, element, .. }) = (vec![0u8; image.size_of_level(level)], image.format);
        let size = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
        self.as_texture(image, Direction::Out, |texture| {
            // SAFETY: the context is current, and it writes at most that many bytes.
            self.plainly(&PACK, || unsafe {
                (self.api.glGetTextureImage)(texture, level as i32, layout, element, size, bytes.as_mut_ptr().cast());
            });
        });
        bytes
    }

    /// # Panics
    /// If the bytes are not those of that level.
    pub fn write_level(&self, image: &Image, level: usize, bytes: &[u8]) {
        assert_eq!(bytes.len(), image.size_of_level(level));
        let (Format { layout, element, .. }, [width, height, depth]) =
            (image.format, image.levels[level].map(|it| it as i32));
        let (api, level, data) = (&self.api, level as i32, bytes.as_ptr().cast());
        self.as_texture(image, Direction::In, |texture| {
            // SAFETY: the context is current, and with no gaps it reads that many bytes.
            self.plainly(&UNPACK, || unsafe {
                match image.shape {
                    Shape::Flat => {
                        (api.glTextureSubImage2D)(texture, level, 0, 0, width, height, layout, element, data)
                    }
                    _ => {
                        (api.glTextureSubImage3D)(texture, level, 0, 0, 0, width, height, depth, layout, element, data)
                    }
                }
            });
        });
    }

    /// A renderbuffer is reached through a texture of ours.
    fn as_texture(&self, image: &Image, direction: Direction, work: impl FnOnce(u32)) {
        if image.target != RENDERBUFFER {
            return work(image.name);
        }
        let (api, [width, height, _], mut texture) = (&self.api, image.levels[0].map(|it| it as i32), 0);
        // SAFETY: the context is current, and no memory of the host's is involved.
        unsafe {
            (api.glCreateTextures)(TEXTURE_2D, 1, &mut texture);
            (api.glTextureStorage2D)(texture, 1, image.format.internal, width, height);
            let (own, ours) = ((image.name, RENDERBUFFER), (texture, TEXTURE_2D));
            let copy = |from: (u32, u32), to: (u32, u32)| {
                (api.glCopyImageSubData)(from.0, from.1, 0, 0, 0, 0, to.0, to.1, 0, 0, 0, 0, width, height, 1);
            };
            match direction {
                Direction::Out => (copy(own, ours), work(texture)),
                Direction::In => (work(texture), copy(ours, own)),
            };
            (api.glDeleteTextures)(1, &texture);
        }
    }

    /// Does `work` while pixels lie in the host's memory with no gaps.
    fn plainly(&self, transfer: &Transfer, work: impl FnOnce()) {
        let plain: Vec<_> = transfer.others.iter().map(|&name| (name, 0)).chain([(transfer.alignment, 1)]).collect();
        let saved: Vec<_> = plain.iter().map(|&(name, _)| (name, self.integer(name))).collect();
        // SAFETY: the context is current.
        let set = |buffer, settings: &[(u32, i32)]| unsafe {
            (self.api.glBindBuffer)(transfer.buffer_target, buffer);
            settings.iter().for_each(|&(name, value)| (self.api.glPixelStorei)(name, value));
        };
        let buffer = self.integer(transfer.buffer_binding) as u32;
        set(0, &plain);
        work();
        set(buffer, &saved);
    }
}

enum Direction {
    Out,
    In,
}

fn answer(ask: impl FnOnce(&mut i32)) -> usize {
    let mut value = 0;
    ask(&mut value);
    value as usize
}
