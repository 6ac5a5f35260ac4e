use std::collections::HashSet;

use super::*;

#[test]
fn two_groups_of_pixels_end_at_their_means_and_keep_their_alpha() -> Result<()> {
    let pixels = [[0, 10, 0, 1], [200, 0, 90, 2], [4, 21, 0, 3], [210, 0, 100, 4]];
    let result = on_device(Device::open(0)?, &pixels, &host::seeds(&pixels, 2))?;
    assert_eq!(result.palette, [[2, 16, 0, 255], [205, 0, 95, 255]]);
    assert_eq!(result.pixels, [[2, 16, 0, 1], [205, 0, 95, 2], [2, 16, 0, 3], [205, 0, 95, 4]]);
    assert_eq!(result.rounds, 2);
    Ok(())
}

#[test]
fn the_device_agrees_with_the_host_at_any_size() -> Result<()> {
    for (width, height, colours) in [(1, 1, 3), (7, 5, 1), (131, 67, 6), (24, 16, MOST_COLOURS)] {
        let picture = picture::sunset(width, height);
        let pixels = bytemuck::cast_slice(&picture);
        let seeds = host::seeds(pixels, colours);
        assert_eq!(on_device(Device::open(0)?, pixels, &seeds)?, host::cluster(pixels, &seeds));
    }
    Ok(())
}

#[test]
fn a_file_is_reduced_unless_an_argument_is_wrong() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let at = |name: &str| folder.path().join(name).into_os_string();
    picture::sunset(48, 32).save(at("in.png"))?;
    for (arguments, mention) in [
        (vec![at("in.png")], "usage"),
        (vec![at("in.png"), at("out.jpg")], "usage"),
        (vec![at("absent.png"), at("out.png")], "absent.png"),
        (vec![at("in.png"), at("out.png"), "0".into()], "not 0"),
        (vec![at("in.png"), at("out.png"), "257".into()], "not 257"),
    ] {
        assert!(run(&arguments).unwrap_err().to_string().contains(mention), "{arguments:?}");
    }
    run(&[at("in.png"), at("out.png"), "5".into()])?;
    let written = image::open(at("out.png"))?.into_rgba8();
    assert_eq!(written.pixels().collect::<HashSet<_>>().len(), 5);
    Ok(())
}
