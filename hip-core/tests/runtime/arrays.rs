//! Arrays of every geometry, and their copies against a model on the host.

use hip_core::sys::{ArrayFlags, HostMallocFlags, MemcpyKind};
use hip_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const GEOMETRIES: [Geometry; 7] = {
    use Geometry::*;
    [D1, D2, D3, Layered1d, Layered2d, Cube, LayeredCube]
};

/// An array of that geometry, with as much of `size` as applies to it.
fn shape(geometry: Geometry, format: Format, [x, y, z]: [usize; 3]) -> ArrayDesc {
    let (plain, layered, cube) = (ArrayFlags::empty(), ArrayFlags::LAYERED, ArrayFlags::CUBEMAP);
    let (height, depth, flags) = match geometry {
        Geometry::D1 => (0, 0, plain),
        Geometry::D2 => (y, 0, plain),
        Geometry::D3 => (y, z, plain),
        Geometry::Layered1d => (0, z, layered),
        Geometry::Layered2d => (y, z, layered),
        Geometry::Cube => (x, 6, cube),
        Geometry::LayeredCube => (x, 6 * z.div_ceil(4), cube | layered),
    };
    ArrayDesc::new(format, x, height).depth(depth).flags(flags)
}

fn float() -> Format {
    Format::new(Channel::F32, 1).unwrap()
}

#[derive(Clone, Copy, Debug)]
enum Home {
    Pageable,
    Pinned,
    Device,
}

/// What a box of bytes should hold.
#[derive(Clone)]
struct Model {
    size: [usize; 3],
    bytes: Vec<u8>,
}

impl Model {
    fn random(size: [usize; 3], rng: &mut impl Rng) -> Self {
        // Repeating is quick, and the period is prime, so no misplaced row lands on equal bytes.
        let count: usize = size.iter().product();
        let mut period = vec![0; count.min(2039)];
        rng.fill_bytes(&mut period);
        let mut bytes = period.repeat(count.div_ceil(period.len()));
        bytes.truncate(count);
        Self { size, bytes }
    }

    /// Where a box could start.
    fn origin(&self, extent: [usize; 3], texel: usize, rng: &mut impl Rng) -> [usize; 3] {
        let [x, y, z] = [0, 1, 2].map(|axis| below(rng, self.size[axis] - extent[axis] + 1));
        [x - x % texel, y, z]
    }

    fn copy(&mut self, to: [usize; 3], source: &Self, from: [usize; 3], extent: [usize; 3]) {
        for (y, z) in (0..extent[2]).flat_map(|z| (0..extent[1]).map(move |y| (y, z))) {
            let row = |size: [usize; 3], at: [usize; 3]| {
                let start = at[0] + size[0] * (at[1] + y + size[1] * (at[2] + z));
                start..start + extent[0]
            };
            self.bytes[row(self.size, to)].copy_from_slice(&source.bytes[row(source.size, from)]);
        }
    }
}

fn below(rng: &mut impl Rng, end: usize) -> usize {
    rng.next_u32() as usize % end
}

enum Store {
    Level(Array),
    Memory(Memory),
    Pageable(Vec<u8>),
}

/// One side of a copy, and what it should hold.
struct Subject(Store, Model);

impl Subject {
    fn level(stream: &Stream, array: Array, rng: &mut impl Rng) -> Self {
        let [width, height, depth] = array.desc().size();
        let model = Model::random([width * array.desc().format.size(), height, depth], rng);
        let rows = Pitched::new(model.bytes.as_ptr().cast(), model.size[0]);
        // SAFETY: the model is as large as the box.
        unsafe { stream.copy(&Copy3d::new(&array, rows, model.size), Completion::Async) }.unwrap();
        Self(Store::Level(array), model)
    }

    fn memory(stream: &Stream, home: Home, model: Model) -> Self {
        let memory = match home {
            Home::Pageable => return Self(Store::Pageable(model.bytes.clone()), model),
            Home::Pinned => Memory::pinned(device(), model.bytes.len(), HostMallocFlags::empty()),
            Home::Device => Memory::device(device(), model.bytes.len()),
        };
        let memory = memory.unwrap();
        write(stream, memory.as_ptr(), &model.bytes);
        Self(Store::Memory(memory), model)
    }

    fn operand(&mut self, origin: [usize; 3]) -> Operand {
        let pointer = match &mut self.0 {
            Store::Level(array) => return Operand::Array(array.clone(), origin),
            Store::Memory(memory) => memory.as_ptr(),
            Store::Pageable(bytes) => bytes.as_mut_ptr().cast(),
        };
        Pitched::new(pointer, self.1.size[0]).rows_per_slice(self.1.size[1]).at(origin).into()
    }

    fn matches_model(&mut self, stream: &Stream) -> bool {
        let (size, mut found) = (self.1.size, vec![0_u8; self.1.bytes.len()]);
        let rows = Pitched::new(found.as_mut_ptr().cast(), size[0]);
        let copy = Copy3d::new(rows, self.operand([0; 3]), size);
        // SAFETY: both sides are as large as the box.
        unsafe { stream.copy(&copy, Completion::Blocking) }.unwrap();
        found == self.1.bytes
    }
}

/// Copies random boxes between every level of both arrays and memory of every kind.
fn copies_match_model(
    arrays: [(Device, ArrayDesc); 2],
    rng: &mut impl Rng,
) -> Result<(), TestCaseError> {
    let (stream, texel) = (stream(), arrays[0].1.format.size());
    let mut subjects = Vec::new();
    for (device, desc) in arrays {
        let array = MipmappedArray::new(device, desc).unwrap();
        let levels = (0..desc.levels).map(|level| array.level(level).unwrap());
        subjects.extend(levels.map(|level| Subject::level(&stream, level, rng)));
    }
    let (levels, largest) = (subjects.len(), subjects[0].1.size);
    for home in [Home::Pageable, Home::Pinned, Home::Device] {
        let size = largest.map(|count| count + below(rng, 3));
        subjects.push(Subject::memory(&stream, home, Model::random(size, rng)));
    }
    for _ in 0..16 {
        let mut pair = [below(rng, levels), below(rng, subjects.len())];
        pair.rotate_left(below(rng, 2));
        let Ok([to, from]) = subjects.get_disjoint_mut(pair) else { continue };
        let extent = [(0, texel), (1, 1), (2, 1)].map(|(axis, unit)| {
            let most = to.1.size[axis].min(from.1.size[axis]) / unit;
            unit * most.min(1 + below(rng, 2 * most))
        });
        let [to_at, from_at] = [&to, &from].map(|side| {
            side.1.origin(extent, if matches!(side.0, Store::Level(_)) { texel } else { 1 }, rng)
        });
        let mut copy = Copy3d::new(to.operand(to_at), from.operand(from_at), extent);
        if pair.iter().all(|&index| index < levels) && below(rng, 4) == 0 {
            copy = copy.direction(MemcpyKind::DeviceToDeviceNoCU);
        }
        // SAFETY: the box fits both sides, which are used only through the stream.
        unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
        to.1.copy(to_at, &from.1, from_at, extent);
    }
    for (index, subject) in subjects.iter_mut().enumerate() {
        prop_assert!(subject.matches_model(&stream), "subject {index}, after {levels} levels");
    }
    Ok(())
}

/// Two arrays of one format.
fn pair() -> impl Strategy<Value = [ArrayDesc; 2]> {
    use Channel::*;
    let channels = (select(&[U8, U16, U32, I8, I16, I32, F16, F32]), select(&[1, 2, 4]));
    let one = || (select(&GEOMETRIES), (1..75_usize, 1..40_usize, 1..8_usize), 1..9_u32);
    (channels, [one(), one()]).prop_map(|((channel, count), shapes)| {
        shapes.map(|(geometry, size, levels)| {
            let desc = shape(geometry, Format::new(channel, count).unwrap(), size.into());
            desc.levels(levels.min(desc.max_levels()))
        })
    })
}

fn check_copies(cases: u32, devices: [Device; 2]) {
    let rng = Just(()).prop_perturb(|(), rng| rng);
    proptest!(seeded(cases), |([first, second] in pair(), mut rng in rng)| {
        copies_match_model([(devices[0], first), (devices[1], second)], &mut rng)?;
    });
}

#[test]
fn a_copy_changes_exactly_its_box_in_any_geometry_and_level() {
    check_copies(120, [device(); 2]);
}

#[test]
fn array_copies_may_be_cut_into_small_pieces() {
    alone(&[("HIP_STAGING_SIZE", "1")], || check_copies(10, [device(); 2]));
}

#[test]
fn arrays_of_another_device_can_be_copied() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || {
        check_copies(20, [0, 1].map(|ordinal| Device::get(ordinal).unwrap()));
    });
}

#[test]
fn levels_halve_every_axis_but_the_layers() {
    let expected = [
        (4, [3, 0, 0]),
        (4, [3, 1, 0]),
        (6, [3, 1, 10]),
        (4, [3, 0, 40]),
        (4, [3, 1, 40]),
        (4, [3, 3, 6]),
        (4, [3, 3, 60]),
    ];
    for (geometry, expected) in GEOMETRIES.into_iter().zip(expected) {
        let desc = shape(geometry, float(), [13, 3, 40]);
        let level = desc.level(2);
        assert_eq!((desc.max_levels(), [level.width, level.height, level.depth]), expected);
        assert_eq!([desc.geometry(), level.geometry()], [geometry; 2]);
    }
}

#[test]
fn a_level_keeps_its_mipmapped_array_alive() {
    let (stream, desc) = (stream(), ArrayDesc::new(float(), 64, 64).levels(3));
    let level = MipmappedArray::new(device(), desc).unwrap().level(2).unwrap();
    let mut rng = prop::test_runner::TestRunner::deterministic().new_rng();
    let mut subject = Subject::level(&stream, level, &mut rng);
    // It would take the first array's memory, if that were free.
    let other = MipmappedArray::new(device(), desc).unwrap();
    Subject::level(&stream, other.level(2).unwrap(), &mut rng);
    assert!(subject.matches_model(&stream));
}

#[test]
fn a_copy_of_the_public_struct_names_the_array_until_it_is_freed() {
    let desc = ArrayDesc::new(float(), 20, 9).levels(4);
    let handle = MipmappedArray::new(device(), desc).unwrap().into_handle();
    // SAFETY: the handle is the address of a live struct.
    let copy = unsafe { *handle };
    assert_eq!(MipmappedArray::from_struct(&copy).unwrap().desc(), &desc);
    MipmappedArray::destroy(handle).unwrap();
    let next = MipmappedArray::new(device(), desc).unwrap().into_handle();
    for stale in [copy, Default::default()] {
        assert_fails(MipmappedArray::from_struct(&stale), Code::InvalidHandle, "no live mipmapped");
    }
    MipmappedArray::destroy(next).unwrap();
}

#[test]
fn only_a_mipmapped_array_has_levels() {
    let desc = ArrayDesc::new(float(), 8, 8).levels(2);
    assert_fails(Array::new(device(), desc), Code::InvalidValue, "2 levels");
}
