//! The text of a string or a record, after NumPy's.

use super::words;
use crate::dtype::{DType, Scalar, Stored, characters, escaped};

/// For the value at the start of `bytes`.
pub(super) fn word(stored: Stored, bytes: &[u8]) -> String {
    let bytes = &bytes[..stored.size()];
    let list = |words: Vec<String>| words.join(", ");
    match stored {
        Stored::Array(item, len) => {
            format!(
                "[{}]",
                list((0..len).map(|k| word(*item, &bytes[k * item.size()..])).collect())
            )
        }
        Stored::Element(DType::Record(record)) => {
            let fields =
                record.fields.iter().map(|field| word(field.stored, &bytes[field.offset..]));
            format!("({})", list(fields.collect()))
        }
        Stored::Element(DType::Str(_)) => {
            let text = String::from_iter(characters(&bytemuck::pod_collect_to_vec(bytes)));
            format!("'{}'", text.escape_debug())
        }
        Stored::Element(DType::Bytes(_)) => format!("b'{}'", escaped(bytes)),
        Stored::Element(number) => words::alone(Scalar::from_bytes(number, bytes).value(), number),
    }
}
