//! Writes an array as a PNG.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;

use cupric::{self as cp, prelude::*};

/// Writes a matrix of values from 0 to 1, as black through red and yellow to white.
#[allow(dead_code, reason = "each example uses a part")]
pub fn save(values: Expr<f32>, default_path: &str) -> Result<(), Box<dyn Error>> {
    // Each channel rises over its own third of the range.
    let channels = values.slice(s![.., .., NewAxis]) * 3.0 - cp::arange(0.0f32, 3.0, 1.0);
    save_colours(channels, default_path)
}

/// Writes each pixel's red, green and blue, which are clipped to 0 and 1, to the path that the first
/// command-line argument gives, or else to `default_path`.
pub fn save_colours(channels: Expr<f32>, default_path: &str) -> Result<(), Box<dyn Error>> {
    let &[height, width, 3] = channels.shape()? else {
        return Err("a picture has rows, columns and three channels".into());
    };
    // The cast saturates.
    let pixels = (channels * 255.0).cast::<u8>().to_vec()?;

    let path = std::env::args_os().nth(1).unwrap_or_else(|| default_path.into());
    let file =
        File::create(&path).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    let mut encoder =
        png::Encoder::new(BufWriter::new(file), width.try_into()?, height.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}
