//! Samples and gathers.

use rdna::ir::image::{Action, Dimension, Level};

use super::{Printer, Real, Reg, Work, vector};
use crate::texture;

/// A geometry's name in PTX, the address in it, and the gradients if there are any.
struct Place {
    geometry: &'static str,
    address: Vec<Reg>,
    gradients: Vec<Vec<Reg>>,
}

/// The face of a cube.
struct Face {
    /// 1 or -1, as an `f32`.
    sign: Reg,
    is_x: Reg,
    is_y: Reg,
}

impl Printer<'_> {
    pub(super) fn sample(&mut self, work: &Work<'_>) {
        let done = self.label();
        let place = match work.image.dimension {
            Dimension::Cube => self.on_cube(work),
            Dimension::D3 => {
                let is_volume = self.flag(work, texture::IS_VOLUME);
                let is_flat = compute!(self, Bool, "not.pred", "{is_volume}");
                self.detour(is_flat, &done, |this| this.sample_flat(work, &done));
                self.along_axes(work, 3)
            }
            _ => {
                if self.detours && matches!(work.image.action, Action::Sample(_)) {
                    let is_slice = self.flag(work, texture::IS_SLICE);
                    self.detour(is_slice, &done, |this| {
                        let place = this.along_axes(work, 3);
                        this.tex(work, &place);
                    });
                }
                self.sample_flat(work, &done);
                return self.place(done);
            }
        };
        self.tex(work, &place);
        self.place(done);
    }

    fn sample_flat(&mut self, work: &Work<'_>, done: &str) {
        if self.detours {
            let is_rows = self.flag(work, texture::IS_ROWS);
            self.detour(is_rows, done, |this| this.sample_rows(work));
        }
        let mut place = self.along_axes(work, 2);
        if matches!(work.image.dimension, Dimension::D1Layered | Dimension::D2Layered) {
            let layer = work.operands.coordinates[work.image.dimension.axes()];
            let layer = compute!(self, B32, "cvt.rni.u32.f32", "{layer}");
            place.address.insert(0, self.layer(layer));
            place.geometry = "a2d";
        }
        self.tex(work, &place);
    }

    /// Prints cold code that runs if `condition` holds, and then goes to `done`.
    fn detour(&mut self, condition: Reg, done: &str, code: impl FnOnce(&mut Self)) {
        let label = self.label();
        emit!(self, "@{condition} bra {label}");
        let hot = std::mem::take(&mut self.text);
        self.place(label);
        code(self);
        emit!(self, "bra {done}");
        self.cold += &std::mem::replace(&mut self.text, hot);
    }

    /// The place in a texture with 2 or 3 axes. Along one that the instruction lacks, it is the
    /// middle of the first texel.
    fn along_axes(&mut self, work: &Work<'_>, count: usize) -> Place {
        let axes = work.image.dimension.axes();
        let mut convert = |given: &[Reg], missing: f32| -> Vec<Reg> {
            let coordinate = |axis| match given.get(axis) {
                Some(&coordinate) if !work.image.unnormalized => coordinate,
                texels => {
                    let texels = texels.map_or(Real(missing).to_string(), Reg::to_string);
                    let unit = self.unit(work, axis);
                    if axis < axes {
                        compute!(self, B32, "div.rn.f32", "{texels}, {unit}")
                    } else {
                        compute!(self, B32, "div.approx.ftz.f32", "{texels}, {unit}")
                    }
                }
            };
            (0..count).map(coordinate).collect()
        };
        Place {
            geometry: if count == 3 { "3d" } else { "2d" },
            address: convert(&work.operands.coordinates[..axes], 0.5),
            gradients: gradients(work).map(|gradient| convert(gradient, 0.0)).collect(),
        }
    }

    /// Turns a place on a face back into the direction that the device library made it from.
    fn on_cube(&mut self, work: &Work<'_>) -> Place {
        let [s, t, face] = [0, 1, 2].map(|index| work.operands.coordinates[index]);
        let number = compute!(self, B32, "cvt.rni.s32.f32", "{face}");
        let layer = compute!(self, B32, "shr.s32", "{number}, 3");
        let layer = compute!(self, B32, "max.s32", "{layer}, 0");
        let axis = compute!(self, B32, "and.b32", "{number}, 6");
        let sign = compute!(self, B32, "shl.b32", "{number}, 31");
        let face = Face {
            sign: compute!(self, B32, "or.b32", "{sign}, {:#x}", 1f32.to_bits()),
            is_x: compute!(self, Bool, "setp.eq.b32", "{axis}, 0"),
            is_y: compute!(self, Bool, "setp.eq.b32", "{axis}, 2"),
        };
        // On the very edge, the hardware might choose the next face.
        let edge = 1f32.next_down();
        let centred = [s, t].map(|along| {
            let along = compute!(self, B32, "fma.rn.f32", "{along}, {}, {}", Real(2.0), Real(-1.0));
            let along = compute!(self, B32, "min.f32", "{along}, {}", Real(edge));
            compute!(self, B32, "max.f32", "{along}, {}", Real(-edge))
        });
        let mut address = vec![self.layer(layer)];
        address.extend(self.direction(&face, centred, face.sign));
        let gradients = gradients(work).map(|gradient| {
            let along =
                [0, 1].map(|axis| compute!(self, B32, "add.f32", "{0}, {0}", gradient[axis]));
            let zero = compute!(self, B32, "mov.b32", "0");
            self.direction(&face, along, zero).to_vec()
        });
        Place { geometry: "acube", address, gradients: gradients.collect() }
    }

    /// The library divides a face's coordinates by the major axis, sign and all, to get `[s, t]`.
    fn direction(&mut self, face: &Face, [s, t]: [Reg; 2], major: Reg) -> [Reg; 3] {
        let Face { sign, is_x, is_y } = face;
        let signed_s = compute!(self, B32, "mul.f32", "{s}, {sign}");
        let signed_t = compute!(self, B32, "mul.f32", "{t}, {sign}");
        let minus_s = compute!(self, B32, "neg.f32", "{s}");
        let up = compute!(self, B32, "neg.f32", "{signed_t}");
        [[major, signed_s, s], [up, major, up], [minus_s, t, major]].map(|[on_x, on_y, on_z]| {
            let otherwise = compute!(self, B32, "selp.b32", "{on_y}, {on_z}, {is_y}");
            compute!(self, B32, "selp.b32", "{on_x}, {otherwise}, {is_x}")
        })
    }

    /// The logarithm of the longer gradient, in texels.
    fn level_of_detail(&mut self, work: &Work<'_>) -> Reg {
        let longest = compute!(self, B32, "mov.b32", "0");
        for gradient in work.operands.level.chunks(work.image.dimension.axes()) {
            let square = compute!(self, B32, "mov.b32", "0");
            for (axis, &change) in gradient.iter().enumerate() {
                let texels = self.in_texels(work, axis, change);
                emit!(self, "fma.rn.f32 {square}, {texels}, {texels}, {square}");
            }
            emit!(self, "max.f32 {longest}, {longest}, {square}");
        }
        let twice = compute!(self, B32, "lg2.approx.ftz.f32", "{longest}");
        compute!(self, B32, "mul.f32", "{twice}, {}", Real(0.5))
    }

    fn tex(&mut self, work: &Work<'_>, place: &Place) {
        let (opcode, level) = match (work.image.action, work.image.level()) {
            (Action::Gather(channel), _) => {
                (["tld4.r", "tld4.g", "tld4.b", "tld4.a"][usize::from(channel)], String::new())
            }
            (_, Level::First) => ("tex", String::new()),
            (_, Level::Given) => ("tex.level", format!(", {}", work.operands.level[0])),
            (_, Level::Gradients) if place.gradients.is_empty() => {
                ("tex.level", format!(", {}", self.level_of_detail(work)))
            }
            (_, Level::Gradients) => {
                let [x, y] = [0, 1].map(|index| vector(&place.gradients[index]));
                ("tex.grad", format!(", {x}, {y}"))
            }
        };
        let (Work { guard, handle, .. }, geometry) = (work, place.geometry);
        let (texel, address) = (vector(&work.result), vector(&place.address));
        // The texture's format, and not the result's type, decides what the bits are.
        emit!(self, "{guard}{opcode}.{geometry}.v4.u32.f32 {texel}, [{handle}, {address}]{level}");
    }
}

/// The change of the coordinates along the screen's x and along its y, if the hardware is to choose
/// the level. It takes two parallel gradients for a longer one. In 1D all are parallel, and in 3D
/// HIP's headers pass the same one twice.
fn gradients<'a>(work: &Work<'a>) -> impl Iterator<Item = &'a [Reg]> {
    let wanted = work.image.level() == Level::Gradients && work.image.dimension.axes() == 2;
    if wanted { work.operands.level } else { &[] }.chunks(2)
}
