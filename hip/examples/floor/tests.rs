//! These tests show as ignored on a device with no mipmaps.

use libtest_mimic::{Arguments, Trial};

use super::*;

fn floors() -> Result<(Vec<RgbaImage>, Camera, [RgbaImage; 2])> {
    let (levels, camera) = (scene::mipmaps(scene::tiles(128)), Camera::new(150, 200));
    let pictures = on_device(Device::open(0)?, &levels, camera)?;
    Ok((levels, camera, pictures))
}

fn each_floor_agrees_with_the_host_and_not_with_the_other() -> Result<()> {
    let (levels, camera, [plain, mipmapped]) = floors()?;
    model::compare(&plain, &levels[..1], camera)?;
    model::compare(&mipmapped, &levels, camera)?;
    assert!(model::compare(&plain, &levels, camera).is_err());
    assert!(model::compare(&mipmapped, &levels[..1], camera).is_err());
    Ok(())
}

fn a_floor_that_is_one_level_too_coarse_is_a_mismatch() -> Result<()> {
    let (levels, camera, _) = floors()?;
    let [_, blurred] = on_device(Device::open(0)?, &levels[1..], camera)?;
    assert!(model::compare(&blurred, &levels, camera).is_err());
    Ok(())
}

fn only_the_mipmapped_floor_is_one_colour_at_the_horizon() -> Result<()> {
    let (levels, camera, pictures) = floors()?;
    let (horizon, mean) = (camera.horizon as u32, levels[levels.len() - 1][(0, 0)]);
    let is_even = |picture: &RgbaImage| (0..camera.width).all(|x| picture[(x, horizon)] == mean);
    assert_eq!(pictures.each_ref().map(is_even), [false, true]);
    assert_eq!(pictures[1][(0, horizon - 1)], camera.sky()[(0, horizon - 1)]);
    Ok(())
}

fn a_name_that_is_not_a_png_is_refused() -> Result<()> {
    assert!(run(&["floor.jpg".into()]).unwrap_err().to_string().contains("floor.jpg"));
    assert!(run(&["a.png".into(), "b.png".into()]).unwrap_err().to_string().starts_with("usage"));
    Ok(())
}

pub(crate) fn main() -> Result<()> {
    macro_rules! trials {
        ($($test:ident,)*) => { [$(Trial::test(stringify!($test), || Ok($test()?))),*] };
    }
    let trials = trials![
        each_floor_agrees_with_the_host_and_not_with_the_other,
        a_floor_that_is_one_level_too_coarse_is_a_mismatch,
        only_the_mipmapped_floor_is_one_colour_at_the_horizon,
        a_name_that_is_not_a_png_is_refused,
    ];
    let has_mipmaps = Device::open(0)?.has_mipmaps();
    let trials = trials.map(|trial| trial.with_ignored_flag(!has_mipmaps));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit()
}
