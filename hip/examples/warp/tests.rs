use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, ImageEncoder, Rgba};
use tempfile::tempdir;

use super::*;

/// Neighbours differ as much as they can, so a sample that is slightly off shows.
fn noise(width: u32, height: u32) -> RgbaImage {
    RgbaImage::from_fn(width, height, |x, y| {
        let seed = (y * width + x + 1).wrapping_mul(0x9e37_79b9);
        Rgba((seed ^ (seed >> 15)).wrapping_mul(0x85eb_ca6b).to_le_bytes())
    })
}

fn failure(arguments: &[PathBuf]) -> String {
    format!("{:#}", run(arguments).unwrap_err())
}

#[test]
fn the_device_agrees_with_the_host_at_any_size() -> Result<()> {
    let device = Device::open(0)?;
    let too_wide = device.max_texture_size().map_or(100, |[width, _]| width as u32 + 1);
    for (width, height) in [(1, 1), (1, 40), (3, 2), (257, 131), (too_wide, 9)] {
        let picture = noise(width, height);
        let (result, _) = on_device(&device, &picture)?;
        compare(&result, &Swirl::over(&picture).on_host(&picture))?;
    }
    Ok(())
}

#[test]
fn the_swirl_moves_the_middle_and_leaves_the_corners() {
    let picture = noise(64, 48);
    let swirled = Swirl::over(&picture).on_host(&picture);
    assert_eq!(swirled[(0, 0)], picture[(0, 0)]);
    assert_ne!(swirled[(40, 24)], picture[(40, 24)]);
}

#[test]
fn one_wrong_pixel_is_a_mismatch() {
    let mut wrong = noise(8, 8);
    wrong[(5, 6)][3] ^= 8;
    assert!(compare(&wrong, &noise(8, 8)).unwrap_err().to_string().contains("(5, 6)"));
}

#[test]
fn grey_alpha_and_16_bit_files_keep_their_colours() -> Result<()> {
    let folder = tempdir()?;
    let paths = ["in.png", "out.png"].map(|name| folder.path().join(name));
    let flat = DynamicImage::from(RgbaImage::from_pixel(9, 7, Rgba([90, 90, 90, 40])));
    for picture in [
        DynamicImage::from(flat.to_luma8()),
        flat.to_luma_alpha16().into(),
        flat.to_rgb16().into(),
        flat.to_rgba8().into(),
    ] {
        picture.save(&paths[0])?;
        run(&paths)?;
        let alpha = if picture.color().has_alpha() { 40 } else { 255 };
        let want = RgbaImage::from_pixel(9, 7, Rgba([90, 90, 90, alpha]));
        assert_eq!(image::open(&paths[1])?.into_rgba8(), want, "{:?}", picture.color());
    }
    Ok(())
}

fn jpeg(picture: RgbaImage, exif: &[u8]) -> Result<Vec<u8>> {
    let (mut bytes, rgb) = (Vec::new(), DynamicImage::from(picture).into_rgb8());
    let mut encoder = JpegEncoder::new(&mut bytes);
    encoder.set_exif_metadata(exif.to_vec())?;
    encoder.write_image(&rgb, rgb.width(), rgb.height(), ColorType::Rgb8.into())?;
    Ok(bytes)
}

#[test]
fn a_photograph_taken_sideways_is_turned_upright() -> Result<()> {
    // A TIFF header and one tag: orientation (0x112) is 6, a quarter turn.
    let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let folder = tempdir()?;
    let path = folder.path().join("photo");
    std::fs::write(&path, jpeg(noise(32, 16), exif)?)?;
    assert_eq!(picture::read(&path)?.dimensions(), (16, 32));
    Ok(())
}

#[test]
fn a_missing_or_broken_file_is_named_and_nothing_is_written() -> Result<()> {
    let folder = tempdir()?;
    let at = |name: &str| folder.path().join(name);
    noise(64, 64).save(at("whole.png"))?;
    let (png, jpeg) = (std::fs::read(at("whole.png"))?, jpeg(noise(64, 64), b"\xff\xd9")?);
    std::fs::write(at("half.png"), &png[..png.len() / 2])?;
    std::fs::write(at("half.jpg"), &jpeg[..jpeg.len() / 2])?;
    std::fs::write(at("text.jpg"), "no picture")?;
    std::fs::write(at("empty.png"), "")?;
    for name in ["missing.png", "half.png", "half.jpg", "text.jpg", "empty.png"] {
        assert!(failure(&[at(name), at("out.png")]).contains(name));
    }
    assert!(!at("out.png").exists());
    assert!(failure(&[at("whole.png")]).starts_with("usage"));
    assert!(failure(&[at("whole.png"), at("out.jpg")]).contains(".png"));
    assert!(failure(&[at("whole.png"), at("no/out.png")]).starts_with("cannot write"));
    Ok(())
}
