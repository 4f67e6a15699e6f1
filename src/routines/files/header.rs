//! Reading a .npy header. ndarray-npy parses it, once it is known to be safe to parse.

use std::io::Read;

use ndarray_npy::npy::header::Header;

use super::{io_error, look_alikes, screening};
use crate::error::{Result, bail, error};

const MAGIC: &[u8] = b"\x93NUMPY";

/// The longest header. By default NumPy stops at 10,000 bytes.
const MAX_BYTES: usize = 1 << 18;

/// Whether a file starts as a .npy does.
pub(super) fn is_npy(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// Gives the header, and the number of bytes that it took.
pub(super) fn read(reader: &mut dyn Read) -> Result<(Header, u64)> {
    let start = read_up_to(reader, MAGIC.len())?;
    match &start[..] {
        MAGIC => {}
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            bail!(Format, "it is a zip archive, not a .npy file: read a .npz with `Npz::open`")
        }
        other => {
            let start =
                [other, &read_up_to(reader, look_alikes::START_BYTES - MAGIC.len())?].concat();
            let shown = start.escape_ascii();
            let unknown = || error!(Format, "it is not a .npy file: it starts with \"{shown}\"");
            return Err(look_alikes::refusal(&start).unwrap_or_else(unknown));
        }
    }
    let mut next = |count| match read_up_to(reader, count)? {
        bytes if bytes.len() == count => Ok(bytes),
        _ => bail!(Format, "it is truncated: it ends inside its header"),
    };
    let (length_bytes, is_latin1) = match next(2)?[..] {
        [1, 0] => (2, true),
        [2, 0] => (4, true),
        [3, 0] => (4, false),
        ref other => bail!(Format, "its format is {}.{}, not 1.0, 2.0 or 3.0", other[0], other[1]),
    };
    let length = next(length_bytes)?.iter().rfold(0, |high, &low| high << 8 | usize::from(low));
    if length > MAX_BYTES {
        bail!(Format, "its header claims {length} bytes, and the limit is {MAX_BYTES}");
    }
    let text = match next(length)? {
        // The header's own newline would be taken for data, and shift every value.
        bytes if bytes.ends_with(b"\r") => bail!(
            Format,
            "it is damaged: its line ends were changed to CRLF, as by a transfer in text mode"
        ),
        bytes if is_latin1 => bytes.into_iter().map(char::from).collect(),
        bytes => String::from_utf8(bytes).map_err(|_| error!(Format, "its header is not UTF-8"))?,
    };
    Ok((parse(&screening::screened(&text)?)?, (MAGIC.len() + 2 + length_bytes + length) as u64))
}

pub(super) fn read_up_to(reader: &mut dyn Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(count as u64).read_to_end(&mut bytes).map_err(io_error)?;
    Ok(bytes)
}

/// The text goes in as format 3.0, the only one in which the parser takes more than ASCII.
fn parse(text: &str) -> Result<Header> {
    let length = (text.len() as u32 + 1).to_le_bytes();
    let whole = [MAGIC, &[3, 0], &length, text.as_bytes(), b"\n"].concat();
    Header::from_reader(&mut &whole[..]).map_err(|cause| {
        // A syntax error quotes the whole header.
        let cause: String = cause.to_string().chars().take(400).collect();
        error!(Format, "its header is damaged: {cause}")
    })
}
