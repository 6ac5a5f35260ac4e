//! Which wave has had each word of LDS to itself since the last barrier.
//!
//! The ranges of two accesses may overlap where their words do not, as in a ring or a transposed
//! tile. Telling that costs far less than keeping the history that a report needs.

use rdna::ir::LANES;

const SEVERAL_WAVES: u64 = 0xff;

/// For each word, the time of the barrier before its last use, over a byte that says who used it.
#[derive(Default)]
pub(super) struct Owners(Vec<u64>);

impl Owners {
    pub(super) fn cover(&mut self, lds_bytes: u32) {
        self.0.resize(self.0.len().max(lds_bytes.div_ceil(4) as usize), 0);
    }

    /// Notes that `wave` reaches `len` bytes at each offset, and says whether no other has reached
    /// any of those words since the barrier at the time `barrier`.
    pub(super) fn claim(
        &mut self,
        barrier: u32,
        wave: u32,
        offsets: &[u32; LANES],
        len: u32,
    ) -> bool {
        let since = u64::from(barrier) << 8;
        let (mine, mut is_private) = (since | u64::from(wave), true);
        let mut take = |byte: u32| {
            let owner = &mut self.0[byte as usize / 4];
            if *owner < since || *owner == mine {
                *owner = mine;
            } else {
                (*owner, is_private) = (since | SEVERAL_WAVES, false);
            }
        };
        for start in (0..len).step_by(4) {
            offsets.iter().for_each(|offset| take(offset + start));
        }
        if !offsets.iter().fold(0, |bits, offset| bits | offset).is_multiple_of(4) {
            offsets.iter().for_each(|offset| take(offset + len - 1));
        }
        is_private
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    fn owners() -> Owners {
        let mut owners = Owners::default();
        owners.cover(1024);
        owners
    }

    #[test]
    fn interleaved_words_are_private_until_one_is_shared() {
        let mut owners = owners();
        let [even, odd] = [0, 4].map(|start| from_fn(|lane| start + 8 * lane as u32));
        assert!(owners.claim(1, 0, &even, 4));
        assert!(owners.claim(1, 1, &odd, 4));
        assert!(owners.claim(1, 0, &even, 4));
        assert!(!owners.claim(1, 0, &even, 8));
        assert!(!owners.claim(1, 1, &odd, 4));
        assert!(owners.claim(2, 1, &even, 8));
    }

    #[test]
    fn an_unaligned_access_claims_every_word_that_it_reaches() {
        for (offset, len) in [(3, 2), (2, 4), (1, 16), (4, 1)] {
            for word in 0..8 {
                let mut owners = owners();
                assert!(owners.claim(1, 0, &[offset; LANES], len));
                let is_reached = (offset..offset + len).any(|byte| byte / 4 == word);
                assert_eq!(owners.claim(1, 1, &[4 * word; LANES], 4), !is_reached);
            }
        }
    }
}
