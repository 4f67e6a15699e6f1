//! Counts and measures the bright cells in a picture:
//! `cargo run --release --features ndimage --example cells [out.png] [picture]`.
//!
//! The picture may be a PNG, a JPEG or a TIFF, and without one it is made up. The PNG that is written shows
//! each cell in a colour of its own.

mod picture;

use cupric::ndimage::{self, Options};
use cupric::{self as cp, prelude::*, random::Generator};

/// Cells are narrower than this many pixels, so whatever is wider is background.
const WIDEST_CELL: usize = 51;
const MADE_UP_CELLS: usize = 36;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let path = std::env::args().nth(2);
    let image = path.as_deref().map_or_else(made_up, read)?;

    let flat = ndimage::white_tophat(ndimage::gaussian_filter(&image, 1.5), WIDEST_CELL).eval()?;
    let mask = ndimage::binary_fill_holes(ndimage::binary_opening(flat.gt(threshold(&flat)?)));
    let (labels, count) = ndimage::label(mask)?;
    assert!(path.is_some() || count == MADE_UP_CELLS, "{count} cells were found");

    let each = || Options::new().labels(&labels).index(1..=count);
    let areas = ndimage::sum_labels_with(1, each())?.to_vec()?;
    let brightness = ndimage::mean_with(&image, each())?.to_vec()?;
    let centres = ndimage::center_of_mass_with(1, each())?.to_vec()?;
    println!("{count} cells\n cell     row  column    area  brightness");
    for (k, centre) in centres.chunks(2).enumerate() {
        println!(
            "{:5} {:7.1} {:7.1} {:7} {:11.3}",
            k + 1,
            centre[0],
            centre[1],
            areas[k],
            brightness[k]
        );
    }

    let palette = Generator::new(1).uniform(0.3f32, 1.0, [count + 1, 3]);
    let (is_cell, grey) = (labels.gt(0).expand_dims(2), image.expand_dims(2));
    picture::save_colours(cp::where_(is_cell, palette.at(&labels), grey), "cells.png")
}

/// The level that lies halfway between the means of the pixels above it and below it.
fn threshold(image: &Array<f32>) -> Result<f32> {
    let mut level = image.mean(..).item()?;
    for _ in 0..20 {
        let sides = Options::new().labels(image.gt(level)).index(0..=1);
        level = ndimage::mean_with(image, sides)?.mean(..).item()? as f32;
    }
    Ok(level)
}

/// A picture's brightness, from 0 to 1.
fn read(path: &str) -> Result<Array<f32>> {
    let decode = || image::ImageReader::open(path)?.with_guessed_format()?.decode();
    let grey = decode().map_err(|error| format!("{path}: {error}"))?.to_luma32f();
    Ok(Array::from_slice(&grey, [grey.height() as usize, grey.width() as usize])?)
}

/// Noisy discs near the points of a grid, under uneven light.
fn made_up() -> Result<Array<f32>> {
    let (mut rng, per_side, spacing) = (Generator::new(2), MADE_UP_CELLS.isqrt(), 64);
    let pixel = cp::iota(per_side * spacing);
    let (y, x) = (pixel.clone().expand_dims(1), pixel);
    let cell = y.clone().floor_divide(spacing as i64) * per_side as i64
        + x.clone().floor_divide(spacing as i64);
    let mut draw = |low: f64, high| rng.uniform(low, high, [MADE_UP_CELLS]).at(&cell);
    let distance =
        cp::hypot(&y % spacing as i64 - draw(22.0, 42.0), &x % spacing as i64 - draw(22.0, 42.0));
    let cells = distance.lt(draw(7.0, 17.0)) * draw(0.4, 0.6);
    let noise = rng.normal(0.0, 0.06, cells.shape()?);
    Ok((cells + x * 0.0008 + 0.05 + noise).cast().eval()?)
}
