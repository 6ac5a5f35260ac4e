//! Arrays of every geometry, as copies, textures and surfaces see them.

use hip::Geometry::{self, Cube, D1, D2, D3, Layered1d, Layered2d, LayeredCube};
use hip::{Array, Grid, Result, Stream, Volume};

use crate::{counting, kernel, reds};

tests! {
    basic: [
        slices_and_layers_are_sampled_in_the_order_of_the_upload,
        a_box_moves_between_arrays_and_volumes,
        a_fill_of_many_megabytes_covers_its_box_and_no_more,
        a_texture_sees_what_a_surface_wrote,
    ],
    extended: [
        every_geometry_gives_back_its_shape_and_its_texels,
        each_direction_finds_its_face_of_a_cube,
    ],
}

fn numbered(stream: &Stream, geometry: Geometry) -> Result<Array<f32>> {
    Array::from_texels(stream, &counting(geometry), geometry)
}

fn every_geometry_gives_back_its_shape_and_its_texels(stream: &Stream) -> Result<()> {
    for (geometry, extent) in [
        (D1 { width: 7 }, [7, 1, 1]),
        (D2 { width: 7, height: 1 }, [7, 1, 1]),
        (D3 { width: 7, height: 3, depth: 1 }, [7, 3, 1]),
        (D3 { width: 67, height: 3, depth: 5 }, [67, 3, 5]),
        (Layered1d { width: 7, layers: 3 }, [7, 1, 3]),
        (Layered2d { width: 7, height: 3, layers: 5 }, [7, 3, 5]),
        (Cube { side: 3 }, [3, 3, 6]),
        (LayeredCube { side: 3, layers: 1 }, [3, 3, 6]),
        (LayeredCube { side: 5, layers: 2 }, [5, 5, 12]),
    ] {
        let mut array = Array::<f32>::zeros(stream, geometry)?;
        assert_eq!((array.geometry(), geometry.extent()), (geometry, extent));
        assert_eq!(stream.download(&array)?, vec![0.0; extent.iter().product()], "{geometry}");
        stream.copy(&mut array, &numbered(stream, geometry)?)?;
        assert_eq!(stream.download(&array)?, counting(geometry), "{geometry}");
        assert_eq!(array.surface()?.device(), stream.device());
    }
    Ok(())
}

fn slices_and_layers_are_sampled_in_the_order_of_the_upload(stream: &Stream) -> Result<()> {
    for (geometry, reader, point, want) in [
        (D1 { width: 5 }, "sample_1d", [3.5, 0.0, 0.0], 4.0),
        (D3 { width: 5, height: 3, depth: 4 }, "sample_3d", [3.5, 1.5, 2.5], 39.0),
        (Layered1d { width: 5, layers: 3 }, "sample_layered_1d", [3.5, 2.0, 0.0], 14.0),
        (Layered2d { width: 5, height: 3, layers: 4 }, "sample_layered_2d", [3.5, 1.5, 2.0], 39.0),
    ] {
        let texture = numbered(stream, geometry)?.texture();
        assert_eq!(reds(stream, reader, texture, &[point])?, [want], "{geometry}");
    }
    Ok(())
}

fn each_direction_finds_its_face_of_a_cube(stream: &Stream) -> Result<()> {
    // The last coordinate is the layer.
    let directions = [0, 1, 2, 3, 4, 5].map(|face| {
        let mut direction = [0.0, 0.0, 0.0, 1.0];
        direction[face / 2] = [1.0, -1.0][face % 2];
        direction
    });
    let centres = |first: f32| [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|face| first + 9.0 * face);
    let cube = numbered(stream, Cube { side: 3 })?.texture().normalized_coordinates();
    assert_eq!(reds(stream, "sample_cube", cube, &directions)?, centres(5.0));
    let cubes = numbered(stream, LayeredCube { side: 3, layers: 2 })?.texture();
    let cubes = cubes.normalized_coordinates();
    assert_eq!(reds(stream, "sample_layered_cube", cubes, &directions)?, centres(59.0));
    Ok(())
}

fn a_box_moves_between_arrays_and_volumes(stream: &Stream) -> Result<()> {
    let slices = numbered(stream, [4, 3, 3].into())?;
    let mut layers = Array::zeros(stream, Layered2d { width: 3, height: 2, layers: 3 })?;
    stream.copy_box(&mut layers, [1, 1, 0], &slices, [2, 0, 1], [2, 1, 2])?;
    stream.fill_box(&mut layers, [0, 0, 2], [1, 2, 1], -1.0)?;
    let mut volume = Volume::zeros(stream, [3, 2, 3])?;
    stream.copy(&mut volume, &layers)?;
    let want = [[0i8, 0, 0, 0, 15, 16], [0, 0, 0, 0, 27, 28], [-1, 0, 0, -1, 0, 0]];
    assert_eq!(stream.download(&volume)?, want.map(|layer| layer.map(f32::from)).as_flattened());
    Ok(())
}

fn a_fill_of_many_megabytes_covers_its_box_and_no_more(stream: &Stream) -> Result<()> {
    for [width, height, depth] in [[300, 1000, 1], [100, 100, 30]] {
        let mut array = Array::<[u32; 4]>::zeros(stream, [width, height, depth + 1])?;
        stream.fill_box(&mut array, [0, 1, 1], [width, height - 1, depth], [1, 2, 3, 4])?;
        let mut column = vec![[9; 4]; height * (depth + 1)];
        stream.copy_box(&mut column, [0; 3], &array, [width - 1, 0, 0], [1, height, depth + 1])?;
        for (row, texel) in column.into_iter().enumerate() {
            let is_inside = row >= height && row % height != 0;
            assert_eq!(texel, if is_inside { [1, 2, 3, 4] } else { [0; 4] }, "row {row}");
        }
    }
    Ok(())
}

fn a_texture_sees_what_a_surface_wrote(stream: &Stream) -> Result<()> {
    let array = numbered(stream, [3, 2].into())?;
    let (texture, surface) = (array.texture(), array.surface()?);
    let add = kernel(stream, "add_to_surface")?;
    drop(array);
    // SAFETY: each thread reads and writes one texel of the two leftmost columns.
    unsafe { stream.launch(&add, Grid::new([1, 1], [2, 2]), (&surface, 0.5f32))? };
    drop(surface);
    assert_eq!(reds(stream, "sample_2d", texture, &[[1.5, 1.5], [2.5, 1.5]])?, [5.5, 6.0]);
    Ok(())
}
