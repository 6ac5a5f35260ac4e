use hip_sys::hsa::*;
use soft_image::{IMAGE_EXTENSION, ImageExtension, TILE_BYTES, TileBinding};

use crate::client::*;
use crate::images::table;
use crate::vmem::create;

#[test]
fn a_binding_must_be_whole_tiles_of_one_range_and_of_the_agents_own_memory() {
    const INVALID: hsa_status_t = HSA_STATUS_ERROR_INVALID_ARGUMENT;
    let (tiles, mut address) = (table::<ImageExtension>(IMAGE_EXTENSION), 0);
    assert_eq!(unsafe { (tiles.reserve_tiles)(gpu(), TILE_BYTES + 1, &mut address) }, INVALID);
    assert_eq!(unsafe { (tiles.reserve_tiles)(gpu(), 3 * TILE_BYTES, &mut address) }, 0);

    let _alone = crate::client::SECOND_GPU.lock();
    let [memory, foreign] = [1, 2].map(|node| create(agents()[node], 2 * TILE_BYTES as usize));
    let good = TileBinding { address, size: 2 * TILE_BYTES, memory, offset: 0 };
    let done = get!(hsa_signal_create(1, 0, std::ptr::null()) -> hsa_signal_t);
    let bind = |last| unsafe {
        (tiles.bind_tiles)(gpu(), [good, last].as_ptr(), 2, hsa_signal_t::default(), done)
    };
    for bad in [
        TileBinding { address: address + 4096, ..good },
        TileBinding { address: address + 2 * TILE_BYTES, ..good },
        TileBinding { size: 4096, ..good },
        TileBinding { size: TILE_BYTES, offset: 4096, ..good },
        TileBinding { offset: TILE_BYTES, ..good },
        TileBinding { offset: TILE_BYTES.wrapping_neg(), ..good },
        TileBinding { memory: foreign, ..good },
    ] {
        assert_eq!(bind(bad), INVALID, "{bad:?}");
    }
    assert_eq!(bind(good), 0);
    let (zero, sleeping) = (HSA_SIGNAL_CONDITION_LT, HSA_WAIT_STATE_BLOCKED);
    assert_eq!(call!(hsa_signal_wait_scacquire(done, zero, 1, u64::MAX, sleeping)), 0);
    let freed = [(); 2].map(|()| unsafe { (tiles.free_tiles)(gpu(), address) });
    assert_eq!(freed, [0, HSA_STATUS_ERROR_INVALID_ALLOCATION]);
}
