//! All that a launch must know of a kernel. It can be stored, so that a later run translates nothing.

use rdna::WaveSize;

use crate::align::Bases;
use crate::params::Layout;
use crate::{LEAST_STACK, Launch, MAX_STACK, Variant};

/// How to launch the variants of a [`Program`](crate::Program).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub(crate) whole_waves: bool,
    pub(crate) wave: WaveSize,
    pub(crate) has_dynamic_stack: bool,
    pub(crate) samples: bool,
    pub(crate) bases: Bases,
    pub(crate) layout: Layout,
}

impl Interface {
    /// The size of the kernel's parameter.
    #[inline]
    pub fn param_bytes(&self) -> usize {
        self.layout.size()
    }

    /// Completes the parameter, which starts with the kernel's arguments, hidden ones included.
    /// Returns the variant that may run with it.
    #[inline]
    pub fn prepare(&self, launch: &Launch, param: &mut [u8]) -> Variant {
        self.layout.write(launch, param);
        let size = Variant::size_for(launch.threads());
        Variant {
            alignment: self.bases.alignment(param),
            size,
            stack: 0,
            detours: false,
            registers: None,
        }
    }

    /// `variant` with a dynamic stack of at least `bytes`, if the kernel needs one.
    #[inline]
    pub fn with_stack(&self, variant: Variant, bytes: u32) -> Variant {
        let bytes = if self.has_dynamic_stack { bytes.min(MAX_STACK) } else { 0 };
        Variant { stack: bytes.div_ceil(LEAST_STACK).next_power_of_two().ilog2(), ..variant }
    }

    /// `variant` for a kernel that may meet a texture which
    /// [needs detours](crate::texture::Object::needs_detours). The test for one slows every sample.
    #[inline]
    pub fn with_detours(&self, variant: Variant, needed: bool) -> Variant {
        Variant { detours: needed && self.samples, ..variant }
    }

    /// The size of the CUDA block that runs a launch's workgroup.
    #[inline]
    pub fn block(&self, launch: &Launch) -> [u32; 3] {
        if self.whole_waves {
            self.wave.lanes(launch.block)
        } else {
            // AMD's code keeps values in lanes that hold no work-item, so those must exist.
            [launch.threads().next_multiple_of(rdna::ir::LANES as u32), 1, 1]
        }
    }

    /// Its stored form, which only a build with the same [`SOURCES`](crate::SOURCES) can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { whole_waves, wave, has_dynamic_stack, samples, bases, layout } = self;
        let is_wide = *wave == WaveSize::Of64;
        let flags = [*whole_waves, is_wide, *has_dynamic_stack, *samples, layout.escapes];
        let sizes = [layout.arguments as u32, bases.useful];
        let words = flags.map(u32::from).into_iter().chain(sizes).chain(bases.offsets.clone());
        words.flat_map(u32::to_le_bytes).collect()
    }

    /// Reads what [`Interface::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
        let (flags, rest) = words.split_first_chunk()?;
        let (&[arguments, useful], offsets) = rest.split_first_chunk()?;
        let [whole_waves, is_wide, has_dynamic_stack, samples, escapes] = flags.map(|it| it != 0);
        Some(Self {
            whole_waves,
            wave: if is_wide { WaveSize::Of64 } else { WaveSize::Of32 },
            has_dynamic_stack,
            samples,
            bases: Bases { offsets: offsets.into(), useful },
            layout: Layout { arguments: arguments as usize, escapes },
        })
    }
}

#[test]
fn an_interface_is_read_as_it_was_stored() {
    for bit in 0..5 {
        let interface = Interface {
            whole_waves: bit == 0,
            wave: if bit == 1 { WaveSize::Of64 } else { WaveSize::Of32 },
            has_dynamic_stack: bit == 2,
            samples: bit == 3,
            bases: Bases { offsets: (0..bit).map(|n| 8 * n).collect(), useful: 4 },
            layout: Layout { arguments: 48, escapes: bit == 4 },
        };
        assert_eq!(Interface::from_bytes(&interface.to_bytes()), Some(interface));
    }
    assert_eq!(Interface::from_bytes(&[0; 27]), None);
}
