//! The expected figures are what `llvm-readelf` prints for the fixtures.

use std::cell::Cell;

use code_object::{Arg, ArgKind, CodeObject, Hidden, Target, delimit, select, targets};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const V4: &[u8] = include_bytes!("fixtures/v4.co");
const V5: &[u8] = include_bytes!("fixtures/v5.co");
const V6: &[u8] = include_bytes!("fixtures/v6.co");
const PLAIN: &[u8] = include_bytes!("fixtures/plain.bundle");
const ZSTD3: &[u8] = include_bytes!("fixtures/zstd3.bundle");
const BUNDLES: [&[u8]; 6] = [
    PLAIN,
    include_bytes!("fixtures/zlib1.bundle"),
    include_bytes!("fixtures/zlib2.bundle"),
    include_bytes!("fixtures/zstd1.bundle"),
    include_bytes!("fixtures/zstd2.bundle"),
    ZSTD3,
];
const HELD: &str = "gfx11-generic, gfx1100, gfx90a:xnack+, gfx90a:xnack-";

fn images() -> Vec<&'static [u8]> {
    [&[V4, V5, V6][..], &BUNDLES].concat()
}

fn chosen(image: &[u8], device: &str) -> Result<String, String> {
    let object = select(image, &device.parse().unwrap());
    object.map(|object| object.target().to_string()).map_err(|error| error.to_string())
}

#[test]
fn kernels_have_their_arguments_and_limits() {
    for (bytes, version) in [(V4, 4), (V5, 5), (V6, 6)] {
        let object = CodeObject::parse(bytes).unwrap();
        assert_eq!((object.version(), object.target()), (version, &Target::gfx1100()));
        let [scale, count] = object.kernels() else { panic!("{:?}", object.kernels()) };
        assert_eq!((&*scale.name, &*scale.symbol, &*count.name), ("scale", "scale.kd", "count"));
        let explicit = scale.explicit_args().map(|arg| (arg.offset, arg.size, arg.kind));
        assert!(explicit.eq([
            (0, 8, ArgKind::GlobalBuffer),
            (8, 4, ArgKind::ByValue),
            (12, 1, ArgKind::ByValue)
        ]));
        assert_eq!((scale.group_segment_size, scale.wavefront_size), (256, 32));
        assert_eq!(
            (scale.max_workgroup_size, scale.required_workgroup_size),
            (64, Some([64, 1, 1]))
        );
        assert_eq!((count.max_workgroup_size, count.required_workgroup_size), (256, None));
    }
}

#[test]
fn hidden_arguments_follow_each_versions_layout() {
    let has = |bytes: &[u8], offset, size, hidden| {
        let arg = Arg { offset, size, kind: ArgKind::Hidden(hidden) };
        CodeObject::parse(bytes).unwrap().kernels()[0].args.contains(&arg)
    };
    assert!(has(V4, 24, 8, Hidden::GlobalOffset(1)));
    assert!(has(V5, 64, 8, Hidden::GlobalOffset(1)));
    assert!(has(V5, 24, 4, Hidden::BlockCount(2)));
    assert!(has(V5, 28, 2, Hidden::GroupSize(0)));
    assert!(has(V6, 80, 2, Hidden::GridDims));
}

#[test]
fn symbols_are_offsets_in_the_loaded_image() {
    let object = CodeObject::parse(V5).unwrap();
    assert!(object.kernels().iter().map(|kernel| kernel.descriptor).eq([0xa40, 0xa80]));
    let variables = object.variables().iter().map(|v| (&*v.name, v.offset, v.size));
    assert!(variables.eq([
        ("counter", 0x4030, 4),
        ("zeros", 0x4040, 4096),
        ("pointer", 0x4038, 8)
    ]));
    let functions = object.functions().iter().map(|f| (&*f.name, f.offset));
    assert!(functions.eq([("twice", 0x1b00)]));
    assert_eq!(object.function_offsets(), [0x1b00]);
}

#[test]
fn a_kernel_that_is_not_exported_is_left_out() {
    // The name occurs first in the metadata, and then among the dynamic symbols' names.
    let mut places = V5.windows(8).enumerate().filter(|(_, name)| name == b"scale.kd");
    let mut bytes = V5.to_vec();
    bytes[places.nth(1).unwrap().0] = b'x';
    let object = CodeObject::parse(bytes).unwrap();
    assert!(object.kernels().iter().map(|kernel| &kernel.name).eq(["count"]));
}

#[test]
fn loading_places_segments_and_relocates_pointers() {
    let object = CodeObject::parse(V5).unwrap();
    let image = object.load(0x7f00_0000_0000).unwrap();
    assert_eq!((image.len(), object.image_size()), (0x4040, 0x5040));
    assert_eq!(image[0x1b00..0x1f80], V5[0xb00..0xf80]);
    assert_eq!(image[0x4030..0x4034], 7u32.to_le_bytes());
    assert_eq!(image[0x4038..], 0x7f00_0000_4030u64.to_le_bytes());
}

#[test]
fn every_kind_of_bundle_gives_the_same_code() {
    for bundle in BUNDLES {
        assert_eq!(targets(bundle).unwrap().join(", "), HELD);
        assert_eq!(select(bundle, &Target::gfx1100()).unwrap().bytes(), V6);
    }
}

#[test]
fn the_most_specific_entry_wins() {
    for (device, code) in [
        ("amdgcn-amd-amdhsa--gfx1100", "gfx1100"),
        ("gfx1151", "gfx11-generic"),
        ("gfx90a:sramecc+:xnack-", "gfx90a:xnack-"),
        ("gfx90a:sramecc-:xnack+", "gfx90a:xnack+"),
    ] {
        assert_eq!(chosen(PLAIN, device).as_deref(), Ok(code));
    }
    let fit = |code: &str| code.parse::<Target>().unwrap().fit(&"gfx90a:xnack-".parse().unwrap());
    assert!(fit("gfx90a:xnack-") > fit("gfx90a") && fit("gfx90a").is_some());
    assert_eq!((fit("gfx90a:sramecc+"), fit("gfx9-generic")), (None, None));
}

#[test]
fn errors_name_the_targets_that_are_held() {
    let error = |image, device| chosen(image, device).unwrap_err();
    assert_eq!(error(ZSTD3, "gfx1200"), format!("no code for gfx1200: the image holds {HELD}"));
    assert_eq!(error(V5, "gfx1101"), "no code for gfx1101: the image holds gfx1100");
    assert!(error(&PLAIN[..1000], "gfx1100").ends_with(HELD));
}

#[test]
fn foreign_files_are_told_apart() {
    let mut host = V5.to_vec();
    host[18..20].copy_from_slice(&62u16.to_le_bytes());
    assert!(chosen(&host, "gfx1100").unwrap_err().ends_with("an ELF file for x86-64"));
    assert!(chosen(b"#include", "gfx1100").unwrap_err().ends_with("starts with \"#inc\""));
}

#[test]
fn of_bundles_in_a_row_the_first_with_code_for_the_device_is_taken() {
    let mut other = PLAIN.to_vec();
    for (old, new) in [(&b"gfx1100"[..], &b"gfx1030"[..]), (b"gfx11-generic", b"gfx12-generic")] {
        let at = find(&other, old);
        other[at..][..old.len()].copy_from_slice(new);
    }
    for bundle in BUNDLES {
        let row = [&other, &[0; 100][..], bundle, &other].concat();
        assert_eq!(select(&row, &Target::gfx1100()).unwrap().bytes(), V6);
        let all = format!("{HELD}, gfx12-generic, gfx1030");
        assert!(chosen(&[bundle, &other].concat(), "gfx908").unwrap_err().ends_with(&all));
        assert_eq!(targets(&[bundle, &other].concat()).unwrap().join(", "), all);
    }
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

#[track_caller]
fn assert_refused(image: &[u8], changes: &[(usize, &[u8])], reason: &str) {
    let mut image = image.to_vec();
    changes.iter().for_each(|(at, new)| image[*at..][..new.len()].copy_from_slice(new));
    let error = chosen(&image, "gfx1100").unwrap_err();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn a_bundle_may_not_expand_past_the_limit_or_its_own_claim() {
    let limit = "takes 2147483649 bytes, more than the limit of 2147483648";
    assert_refused(ZSTD3, &[(16, &0x8000_0001_u64.to_le_bytes())], limit);
    for size in [PLAIN.len() - 1, PLAIN.len() + 1] {
        assert_refused(ZSTD3, &[(16, &size.to_le_bytes())], "does not expand to its");
    }
    // A frame with no stated size, and a window of 1 TiB.
    assert_refused(ZSTD3, &[(36, &[0, 30 << 3])], "1099511627776");
    assert_refused(ZSTD3, &[(8, &[0; 8])], "ends at byte 0, in its header");
}

#[test]
fn metadata_may_nest_only_so_deep() {
    let first_kernel = find(V5, b"amdhsa.kernels") + 15;
    let lists = |depth| [vec![0x91; depth], vec![0]].concat();
    assert_refused(V5, &[(first_kernel, &lists(16))], "has no valid `.symbol`");
    assert_refused(V5, &[(first_kernel, &lists(17))], "deeper than the limit of 16 levels");
}

#[test]
fn a_small_file_may_not_ask_for_much_memory() {
    let second_load = 64 + 2 * 56;
    assert_refused(V5, &[(second_load + 16, &(1_u64 << 30).to_le_bytes())], "loaded code and data");
    let whole = [(second_load + 8, &[0; 8][..]), (second_load + 32, &V5.len().to_le_bytes())];
    assert_refused(V5, &whole, "its segments claim");
    assert_refused(V5, &[(0xa40 + 8, &[0xff; 4])], "the argument block of `scale.kd` takes");
}

#[test]
fn a_damaged_kernel_is_named_with_its_offset() {
    assert_refused(V5, &[(0xa80 + 19, &[1])], "`count` at offset 0xa80: its entry 0x1001d00 is");
    let reason = "`scale` at offset 0xa40: the metadata has no valid `.vgpr_count`";
    assert_refused(V5, &[(find(V5, b".vgpr_count"), b"?")], reason);
}

#[test]
fn delimiting_never_asks_for_a_byte_past_the_end() {
    for image in images() {
        let most = Cell::new(0);
        let padded = [image, &[0xaa; 64]].concat();
        let found = delimit(|n| {
            most.set(most.get().max(n));
            &padded[..n]
        });
        assert_eq!((found.unwrap().len(), most.get()), (image.len(), image.len()));
    }
}

#[test]
fn every_truncation_is_an_error() {
    for image in images() {
        // The last entry of the plain bundle is the one that any cut damages.
        let device = if image == PLAIN { "gfx90a:xnack-" } else { "gfx1100" };
        for length in (0..image.len()).rev().step_by(61) {
            assert!(chosen(&image[..length], device).is_err(), "{length} of {}", image.len());
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn damaged_images_fail_or_stay_in_bounds(
        image in prop::sample::select(images()),
        changes in prop::collection::vec((prop_oneof![0..512usize, any::<usize>()], any::<u8>()), 1..6),
    ) {
        let mut image = image.to_vec();
        let length = image.len();
        changes.into_iter().for_each(|(at, byte)| image[at % length] = byte);
        if let Ok(whole) = delimit(|n| &image[..n.min(length)]) {
            prop_assert!(image.starts_with(whole));
        }
        if let Ok(object) = select(&image, &Target::gfx1100())
            && let Ok(loaded) = object.load(1 << 32)
        {
            prop_assert!(object.kernels().iter().all(|k| k.descriptor + 64 <= loaded.len() as u64));
            prop_assert!(object.variables().iter().all(|v| v.offset + v.size <= object.image_size()));
        }
    }
}
