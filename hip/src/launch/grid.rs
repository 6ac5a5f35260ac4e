//! The shape of a launch.

use crate::Result;
use crate::raw::{LaunchConfig, LaunchMode};

/// A size in one, two or three dimensions: `n`, `[x, y]` or `[x, y, z]`.
pub trait Extent {
    /// The size along each axis, with 1 for those that it lacks.
    fn axes(self) -> [usize; 3];
}

impl Extent for usize {
    fn axes(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl Extent for [usize; 2] {
    fn axes(self) -> [usize; 3] {
        [self[0], self[1], 1]
    }
}

impl Extent for [usize; 3] {
    fn axes(self) -> [usize; 3] {
        self
    }
}

/// How many threads a launch has, and how they form blocks.
///
/// ```
/// use hip::Grid;
///
/// let one_for_each_pixel = Grid::covering([1920, 1080]);
/// let in_square_tiles = Grid::covering([1920, 1080]).block([16, 16]);
/// let as_in_cpp = Grid::new(64, 256).shared_memory(1024); // <<<64, 256, 1024>>>
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    size: Size,
    /// `None` leaves the choice to the launch.
    block: Option<[usize; 3]>,
    shared_memory: usize,
    mode: LaunchMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Blocks([usize; 3]),
    Threads([usize; 3]),
}

impl Grid {
    /// Exactly `blocks` blocks of `threads` threads.
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        Self { size: Size::Blocks(blocks.axes()), ..Self::covering(0).block(threads) }
    }

    /// At least one thread for each element of `extent`. If there are none, nothing is launched.
    ///
    /// Blocks are whole, so the kernel must ignore the threads beyond `extent`. They have 256
    /// threads, or fewer if the kernel's launch bounds ask for that.
    pub fn covering(extent: impl Extent) -> Self {
        Self {
            size: Size::Threads(extent.axes()),
            block: None,
            shared_memory: 0,
            mode: LaunchMode::InOrder,
        }
    }

    /// Sets the threads in a block.
    #[must_use]
    pub fn block(self, threads: impl Extent) -> Self {
        Self { block: Some(threads.axes()), ..self }
    }

    /// Sets the bytes of `extern __shared__` memory for each block.
    #[must_use]
    pub fn shared_memory(self, bytes: usize) -> Self {
        Self { shared_memory: bytes, ..self }
    }

    /// Keeps all the blocks resident at once, so that the kernel can call `this_grid().sync()`.
    ///
    /// The launch fails with [`CooperativeLaunchTooLarge`](crate::ErrorCode) if there are more than
    /// [`Kernel::resident_grid`](crate::Kernel::resident_grid).
    ///
    /// ```
    /// # let stream = hip::Device::open(0)?.stream()?;
    /// # let module = stream.device().load(include_bytes!("../../kernels/cooperative.hipfb"))?;
    /// // Each thread reads its element, waits for the whole grid, and writes the opposite one.
    /// let mirror = module.kernel("mirror")?;
    /// let mut data = stream.upload(&[1, 2, 3, 4])?;
    /// // SAFETY: the grid has one thread for each element.
    /// unsafe { stream.launch(&mirror, hip::Grid::new(2, 2).cooperative(), (&mut data,))? };
    /// assert_eq!(stream.download(&data)?, [4, 3, 2, 1]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    #[must_use]
    pub fn cooperative(self) -> Self {
        Self { mode: LaunchMode::Cooperative, ..self }
    }

    /// The launch for a kernel that allows `most` threads in a block, unless there is no work.
    pub(super) fn config(self, most: u32) -> Result<Option<LaunchConfig>> {
        let (Size::Blocks(size) | Size::Threads(size)) = self.size;
        let block = self.block.unwrap_or_else(|| default_block(size, most as usize));
        let blocks = match self.size {
            Size::Blocks(_) => size,
            Size::Threads(_) if size.contains(&0) => return Ok(None),
            // The runtime refuses an empty block.
            Size::Threads(_) => [0, 1, 2].map(|axis| size[axis].div_ceil(block[axis].max(1))),
        };
        if blocks.iter().chain(&block).any(|&count| u32::try_from(count).is_err()) {
            fail!(InvalidConfiguration, "a grid of {blocks:?} blocks of {block:?} is too large");
        }
        let [blocks, block] = [blocks, block].map(|counts| counts.map(|count| count as u32));
        Ok(Some(LaunchConfig::new(blocks, block, self.shared_memory).with_mode(self.mode)))
    }
}

/// As wide as a wave or more, so that neighbouring threads touch neighbouring memory.
fn default_block(extent: [usize; 3], most: usize) -> [usize; 3] {
    let mut block = match extent {
        [_, 1, 1] => [256, 1, 1],
        [_, _, 1] => [32, 8, 1],
        _ => [32, 4, 2],
    };
    for axis in [2, 1, 0] {
        while block[axis] > 1 && block.iter().product::<usize>() > most {
            block[axis] /= 2;
        }
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covering_grid_rounds_up_and_keeps_within_the_launch_bounds() {
        for (extent, most, blocks, block) in [
            ([257, 1, 1], 1024, [2, 1, 1], [256, 1, 1]),
            ([257, 1, 1], 100, [5, 1, 1], [64, 1, 1]),
            ([33, 9, 1], 64, [2, 5, 1], [32, 2, 1]),
            ([5, 5, 5], 256, [1, 2, 3], [32, 4, 2]),
            ([5, 5, 5], 1, [5, 5, 5], [1, 1, 1]),
        ] {
            let config = Grid::covering(extent).config(most);
            assert_eq!(config, Ok(Some(LaunchConfig::new(blocks, block, 0))));
        }
    }
}
