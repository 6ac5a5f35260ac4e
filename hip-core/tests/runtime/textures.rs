//! Arrays and textures.

use hip_core::*;

use crate::support::*;

const WIDTH: usize = 5;
const HEIGHT: usize = 3;
const ROW: usize = WIDTH * 4;

fn float() -> Format {
    Format::new(Channel::F32, 1).unwrap()
}

/// Puts `10 * y + x` in each texel.
fn paint(stream: &Stream, to: Operand) {
    let texels: Vec<_> = (0..WIDTH * HEIGHT).map(|i| (i / WIDTH * 10 + i % WIDTH) as f32).collect();
    let copy = Copy3d::rows(to, Pitched::new(texels.as_ptr().cast(), ROW), ROW, HEIGHT);
    // SAFETY: the source holds the rows.
    unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
}

fn painted_array(stream: &Stream) -> Array {
    let array = Array::new(device(), ArrayDesc::new(float(), WIDTH, HEIGHT)).unwrap();
    paint(stream, (&array).into());
    array
}

fn fetch(stream: &Stream, texture: &Texture, x: f32, y: f32) -> f32 {
    let out = upload(stream, &[-1.0_f32]);
    run(stream, &kernel("fetch"), &[arg(&texture.as_ptr()), arg(&x), arg(&y), arg(&out.as_ptr())]);
    read(stream, out.as_ptr(), 1)[0]
}

#[test]
fn part_of_an_array_is_copied_from_its_origin() {
    let stream = stream();
    let (source, target) = (painted_array(&stream), painted_array(&stream));
    let mut texels = [0.0_f32; 6];
    let host = Pitched::new(texels.as_mut_ptr().cast(), 12);
    // SAFETY: the host's rows hold any box that fits the arrays here.
    let copy = |copy: Copy3d| unsafe { stream.copy(&copy, Completion::Blocking) };
    copy(Copy3d::rows(Operand::Array(target.clone(), [12, 2, 0]), &source, 8, 1)).unwrap();
    copy(Copy3d::rows(host, Operand::Array(target.clone(), [8, 1, 0]), 12, 2)).unwrap();
    assert_eq!(texels, [12.0, 13.0, 14.0, 22.0, 0.0, 1.0]);

    let from = |origin| copy(Copy3d::rows(host, Operand::Array(source.clone(), origin), 12, 2));
    assert_fails(from([12, 0, 0]), Code::InvalidValue, "overruns");
    assert_fails(from([0, usize::MAX, 0]), Code::InvalidValue, "overruns");
    assert_fails(from([2, 0, 0]), Code::InvalidValue, "split");
}

#[test]
fn a_texture_filters_and_addresses_each_axis_over_an_array_or_pitched_memory() {
    let stream = stream();
    let (memory, pitch) = Memory::pitched(device(), ROW, HEIGHT).unwrap();
    let pointer = memory.as_ptr();
    paint(&stream, Pitched::new(pointer, pitch).into());
    let pitched =
        Resource::Pitched { pointer, pitch, format: float(), width: WIDTH, height: HEIGHT };
    let mut sampler = Sampler::default();
    sampler.filter = Filter::Linear;
    sampler.address[1] = AddressMode::Border;
    for resource in [Resource::Array(painted_array(&stream)), pitched] {
        let texture = Texture::new(device(), &resource, &sampler).unwrap();
        drop(resource);
        let at = |x, y| fetch(&stream, &texture, x, y);
        assert_eq!(
            [at(2.5, 1.5), at(2.0, 2.0), at(9.0, 2.5), at(2.5, 9.0)],
            [12.0, 16.5, 24.0, 0.0]
        );
    }
}

#[test]
fn a_texture_must_lie_aligned_inside_its_allocation() {
    let (memory, format) = (Memory::device(device(), 1024).unwrap(), float());
    let texture = |offset, pitch, width, height| {
        let pointer = memory.as_ptr().wrapping_byte_add(offset);
        let resource = Resource::Pitched { pointer, pitch, format, width, height };
        Texture::new(device(), &resource, &Sampler::default())
    };
    texture(0, 256, 64, 4).unwrap();
    assert_fails(texture(4, 256, 8, 1), Code::InvalidValue, "multiple of 256");
    assert_fails(texture(0, 256, 65, 1), Code::InvalidValue, "260 bytes");
    assert_fails(texture(0, 256, 64, 5), Code::InvalidValue, "allocation of 1024");
    assert_fails(Array::new(device(), ArrayDesc::new(format, 0, 8)), Code::InvalidValue, "empty");
}
