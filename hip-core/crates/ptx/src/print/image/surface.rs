//! Loads and stores of texels. As on AMD's hardware, they move channels, whatever the type that the
//! source code names.

use rdna::ir::Type;
use rdna::ir::image::Dimension;

use super::{Guard, Printer, Reg, Work, four, vector};
use crate::texture;

impl Printer<'_> {
    pub(super) fn store_texel(&mut self, work: &Work<'_>) {
        let data = vector(work.operands.data);
        for (guard, geometry, address) in self.forms(work, work.operands.coordinates[0]) {
            emit!(self, "{guard}sust.p.{geometry}.v4.b32.zero {address}, {data}");
        }
    }

    /// PTX has no load that converts, so this takes a texel's bytes apart.
    pub(super) fn load_texel(&mut self, work: &Work<'_>) {
        let size = self.field(work, texture::LOG2_TEXEL_BYTES);
        let offset = compute!(self, B32, "shl.b32", "{}, {size}", work.operands.coordinates[0]);
        let words = four(self.temps(Type::B32, 4));
        words.into_iter().for_each(|word| self.copy(word, 0));
        for (guard, geometry, address) in self.forms(work, offset) {
            for (log2, ty) in ["b8", "b16", "b32", "v2.b32", "v4.b32"].into_iter().enumerate() {
                let fits = compute!(self, Bool, "setp.eq.b32", "{size}, {log2}");
                let guard = self.narrow(guard, fits);
                let to = vector(&words[..(1usize << log2).div_ceil(4)]);
                emit!(self, "{guard}suld.b.{geometry}.{ty}.zero {to}, {address}");
            }
        }

        let bits = self.field(work, texture::CHANNEL_BITS);
        let [is_signed, is_half] =
            [texture::IS_SIGNED, texture::IS_HALF].map(|f| self.flag(work, f));
        let [of_16, of_32] = [16, 32].map(|n| compute!(self, Bool, "setp.eq.b32", "{bits}, {n}"));
        for (channel, to) in work.result.into_iter().enumerate() {
            let word =
                compute!(self, B32, "selp.b32", "{}, {}, {of_16}", words[channel / 2], words[0]);
            let start = compute!(self, B32, "mul.lo.s32", "{bits}, {channel}");
            emit!(self, "and.b32 {start}, {start}, 31");
            emit!(self, "bfe.u32 {to}, {word}, {start}, {bits}");
            emit!(self, "@{is_signed} bfe.s32 {to}, {word}, {start}, {bits}");
            emit!(self, "cvt.u16.u32 %h0, {to}");
            emit!(self, "@{is_half} cvt.f32.f16 {to}, %h0");
            emit!(self, "selp.b32 {to}, {}, {to}, {of_32}", words[channel]);
        }
    }

    /// The guard, geometry and address of each instruction that may be the right one for the
    /// surface. The layered 2D form serves all but the further slices of a volume.
    fn forms(&mut self, work: &Work<'_>, x: Reg) -> Vec<(Guard, &'static str, String)> {
        let (dimension, given) = (work.image.dimension, work.operands.coordinates);
        let zero = compute!(self, B32, "mov.b32", "0");
        let y = if dimension.axes() > 1 { given[1] } else { zero };
        let has_z = dimension.coordinates() > dimension.axes().min(2);
        let z = if has_z { given[given.len() - 1] } else { zero };
        let mut layer = self.layer(z);
        // A surface has one level, and HIP's headers pass the layer in the place of the level.
        if let [level] = *work.operands.level {
            let (level, faces) =
                (self.layer(level), if dimension == Dimension::Cube { 6 } else { 1 });
            let sum = compute!(self, B32, "mad.lo.s32", "{level}, {faces}, {layer}");
            layer = self.layer(sum);
        }
        let address = |place: [Reg; 3]| format!("[{}, {}]", work.handle, vector(&place));
        if dimension != Dimension::D3 {
            return vec![(work.guard, "a2d", address([layer, x, y]))];
        }
        let is_volume = self.flag(work, texture::IS_VOLUME);
        let is_flat = compute!(self, Bool, "not.pred", "{is_volume}");
        vec![
            (self.narrow(work.guard, is_flat), "a2d", address([layer, x, y])),
            (self.narrow(work.guard, is_volume), "3d", address([x, y, z])),
        ]
    }
}
