//! Matrix Market files, through `sprs`.
//!
//! `sprs` reads only clean coordinate files, trusts their headers, and does not say where it failed. So this checks
//! the header against the number of lines, and hands the entries on as such a file, line for line.

use std::io::Write;

use cupric::{self as cp, Complex, FloatOrComplex, Result, ext};
use sprs::TriMat;

use super::check_type;
use crate::scipy_style::fail;
use crate::sparse::host::in_double;
use crate::sparse::matrix::check_shape;
use crate::sparse::triplets::Triplets;
use crate::sparse::{Coo, Csr};

/// How much of a line a message shows.
const SHOWN_CHARACTERS: usize = 80;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Real,
    Complex,
    Pattern,
}

struct Header {
    /// Whether it lists every element of a triangle or of the matrix, column by column, with no indices.
    is_array: bool,
    field: Field,
    symmetry: &'static str,
    shape: [usize; 2],
    /// The number of lines that hold an entry.
    entries: usize,
}

/// The lines that are not blank or comments, each with its number.
fn content(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('%'))
}

fn bad_line((number, line): (usize, &str), cause: &str) -> cp::Error {
    let shown: String = line.chars().take(SHOWN_CHARACTERS).collect();
    ext::error(cp::ErrorKind::Format, format!("line {number}, {shown:?}, {cause}"))
}

impl Header {
    fn parse(text: &str) -> Result<Self> {
        let banner =
            (1..).zip(text.lines()).find(|(_, line)| !line.trim().is_empty()).unwrap_or((1, ""));
        if banner.1.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            fail!(
                Format,
                "it is not text, gzip or .npz; if it is a tar, bzip2 or xz file, unpack it first"
            );
        }
        let lower_case = banner.1.to_lowercase();
        let words = Vec::from_iter(lower_case.split_whitespace());
        let ["%%matrixmarket" | "%matrixmarket", "matrix", layout, field, symmetry] = words[..]
        else {
            return Err(bad_line(
                banner,
                "is not a banner such as `%%MatrixMarket matrix coordinate real general`",
            ));
        };
        let is_array = match layout {
            "coordinate" | "array" => layout == "array",
            _ => return Err(bad_line(banner, "has a layout other than coordinate or array")),
        };
        let field = match field {
            "real" | "double" | "integer" | "unsigned-integer" => Field::Real,
            "complex" => Field::Complex,
            "pattern" if !is_array => Field::Pattern,
            _ => {
                return Err(bad_line(
                    banner,
                    "has a field other than real, integer, complex, or a coordinate pattern",
                ));
            }
        };
        let symmetry = match symmetry {
            "general" => "general",
            "hermitian" if field == Field::Complex => "hermitian",
            "symmetric" | "hermitian" => "symmetric",
            "skew-symmetric" => "skew-symmetric",
            _ => {
                return Err(bad_line(
                    banner,
                    "has a symmetry other than general, symmetric, skew-symmetric or hermitian",
                ));
            }
        };

        let Some(size_line) = content(text).next() else {
            fail!(Format, "it ends before the line with its size")
        };
        let sizes: Option<Vec<usize>> =
            size_line.1.split_whitespace().map(|word| word.parse().ok()).collect();
        let (shape, entries) = match (is_array, symmetry, sizes.as_deref()) {
            (_, "symmetric" | "skew-symmetric" | "hermitian", Some([height, width, ..]))
                if height != width =>
            {
                return Err(bad_line(
                    size_line,
                    &format!("is not square, as a {symmetry} matrix is"),
                ));
            }
            (false, _, Some(&[height, width, entries])) => ([height, width], entries),
            (true, "general", Some(&[height, width])) => {
                ([height, width], height.saturating_mul(width))
            }
            (true, _, Some(&[side, _])) => {
                let below = side.saturating_mul(side.saturating_sub(1)) / 2;
                (
                    [side; 2],
                    below.saturating_add(if symmetry == "skew-symmetric" { 0 } else { side }),
                )
            }
            (true, ..) => {
                return Err(bad_line(size_line, "should give the numbers of rows and columns"));
            }
            (false, ..) => {
                return Err(bad_line(
                    size_line,
                    "should give the numbers of rows, columns and entries",
                ));
            }
        };
        let held = content(text).count() - 1;
        if held != entries {
            return Err(bad_line(
                size_line,
                &format!("claims {entries} entries, and the file has {held}"),
            ));
        }
        Ok(Self { is_array, field, symmetry, shape: check_shape(shape)?, entries })
    }

    /// A coordinate file with no comments, whose line `k + 3` is entry `k`.
    fn clean(&self, text: &str) -> Result<Vec<u8>> {
        let [height, width] = self.shape;
        let field = if self.field == Field::Complex { "complex" } else { "real" };
        let banner = format!("%%MatrixMarket matrix coordinate {field} {}", self.symmetry);
        let mut clean = format!("{banner}\n{height} {width} {}\n", self.entries).into_bytes();
        let first_row = |column: usize| match self.symmetry {
            "general" => 1,
            "skew-symmetric" => column + 1,
            _ => column,
        };
        let mut places = (1..=width)
            .flat_map(|column| (first_row(column)..=height).map(move |row| (row, column)));
        for line in content(text).skip(1) {
            if self.is_array {
                let (row, column) = places.next().expect("the lines have been counted");
                write!(clean, "{row} {column} ").map_err(ext::io_error)?;
            } else {
                self.check_indices(line)?;
            }
            // Fortran writes an exponent with a D, or one of three digits with no letter.
            let mut previous = b' ';
            for byte in line.1.bytes() {
                clean.extend(
                    (matches!(byte, b'+' | b'-') && previous.is_ascii_digit()).then_some(b'e'),
                );
                clean.push(if matches!(byte, b'd' | b'D') { b'e' } else { byte });
                previous = byte;
            }
            clean.extend_from_slice(if self.field == Field::Pattern { b" 1\n" } else { b"\n" });
        }
        Ok(clean)
    }

    /// `sprs` panics at an index that is out of range.
    fn check_indices(&self, line: (usize, &str)) -> Result<()> {
        let mut indices = line.1.split_whitespace().map(|word| word.parse::<i128>().ok());
        let [Some(row), Some(column)] = [(); 2].map(|()| indices.next().flatten()) else {
            return Err(bad_line(line, "does not start with a row and a column"));
        };
        for (name, index, side) in [("row", row, self.shape[0]), ("column", column, self.shape[1])]
        {
            if !(1..=side as i128).contains(&index) {
                return Err(bad_line(
                    line,
                    &format!("has {name} {index}, and {name}s count from 1 to {side}"),
                ));
            }
        }
        if row == column && self.symmetry == "skew-symmetric" {
            return Err(bad_line(
                line,
                "is on the diagonal, which a skew-symmetric file leaves out",
            ));
        }
        Ok(())
    }
}

pub(super) fn read<T: FloatOrComplex>(bytes: Vec<u8>) -> Result<Csr<T>> {
    // Only comments have any reason to hold other than ASCII.
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let header = Header::parse(text)?;
    check_type(header.field == Field::Complex, T::DTYPE)?;
    let clean = header.clean(text)?;
    let mut unread = &clean[..];
    let entries = match header.field {
        Field::Complex => {
            sprs::io::read_matrix_market_from_bufread(&mut unread).map(upload::<T, Complex<f64>>)
        }
        _ => sprs::io::read_matrix_market_from_bufread(&mut unread).map(upload::<T, f64>),
    };
    let Ok(entries) = entries else {
        let lines_read =
            clean[..clean.len() - unread.len()].split(|&byte| byte == b'\n').count() - 1;
        let line = content(text).nth(lines_read - 2).expect("the header was sound");
        let cause = match header.field {
            Field::Real => "should have one number as its value",
            Field::Complex => "should have two numbers as its value",
            Field::Pattern => "should have no value, since the file is a pattern",
        };
        return Err(bad_line(line, cause));
    };
    let matrix = entries?.to_csr()?;
    if header.is_array { matrix.eliminate_zeros() } else { Ok(matrix) }
}

fn upload<T: FloatOrComplex, D: FloatOrComplex>(entries: TriMat<D>) -> Result<Coo<T>> {
    let [rows, columns] = [entries.row_inds(), entries.col_inds()]
        .map(|indices| cp::asarray(&Vec::from_iter(indices.iter().map(|&index| index as i64))));
    Coo::new(rows?, columns?, cp::asarray(entries.data())?.cast::<T>(), entries.shape().into())
}

pub(super) fn write<T: FloatOrComplex>(sink: &mut dyn Write, entries: &Triplets<T>) -> Result<()> {
    let [rows, columns] = [0, 1].map(|axis| entries.arrays.download(axis));
    in_double!(T, D => {
        let all = TriMat::from_triplets(entries.shape.into(), rows?, columns?, entries.values.cast::<D>().to_vec()?);
        sprs::io::write_matrix_market_to_bufwrite(sink, &all).map_err(ext::io_error)
    })
}
