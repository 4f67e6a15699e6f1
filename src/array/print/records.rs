//! The unpadded text of a string, of a record, or of a number on its own, in NumPy's style.

use super::numbers;
use crate::dtype::{DType, Scalar, Stored, characters, escaped};

/// The text of the value of type `stored` that is at the start of `bytes`.
pub(super) fn text(stored: Stored, bytes: &[u8]) -> String {
    let bytes = &bytes[..stored.size()];
    let list = |items: Vec<String>| items.join(", ");
    match stored {
        Stored::Array(item, len) => {
            format!(
                "[{}]",
                list((0..len).map(|k| text(*item, &bytes[k * item.size()..])).collect())
            )
        }
        Stored::Element(DType::Record(record)) => {
            let variant =
                (!record.variants.is_empty()).then(|| record.variant(&bytes[..record.tag_size()]));
            let (name, fields) = variant.map_or(("", record.fields), |own| (own.name, own.fields));
            let fields = fields.iter().map(|field| text(field.stored, &bytes[field.offset..]));
            match fields.len() {
                0 => name.into(),
                _ => format!("{name}({})", list(fields.collect())),
            }
        }
        Stored::Element(DType::Str(_)) => {
            let string = String::from_iter(characters(&bytemuck::pod_collect_to_vec(bytes)));
            format!("'{}'", string.escape_debug())
        }
        Stored::Element(DType::Bytes(_)) => format!("b'{}'", escaped(bytes)),
        Stored::Element(number) => {
            numbers::scalar_text(Scalar::from_bytes(number, bytes).value(), number)
        }
    }
}
