//! CuPy's parameter lists, such as `"raw T table, int32 index"`.

use crate::codegen::is_identifier;
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::kernel::tuples::MAX_TUPLE_LEN;

/// The names that the body uses for its index and its size, which no parameter may have.
const INDEX_NAMES: [&str; 2] = ["i", "_ind"];

/// One parameter of a list, as the user declared it.
#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub name: String,
    pub type_name: TypeName,
    pub raw: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TypeName {
    Fixed(DType),
    /// A single letter, which stands for one type throughout a call.
    Placeholder(char),
}

pub(super) fn parse(list: &str) -> Result<Vec<Declared>> {
    let list = list.trim();
    let list = list.strip_suffix(',').unwrap_or(list);
    let count = list.split(',').count();
    if count > MAX_TUPLE_LEN {
        bail!(Value, "a list has {count} parameters, and the limit is {MAX_TUPLE_LEN}");
    }
    if list.is_empty() { Ok(Vec::new()) } else { list.split(',').map(parse_one).collect() }
}

fn parse_one(text: &str) -> Result<Declared> {
    let (raw, type_name, name) = match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["raw", type_name, name] => (true, type_name, name),
        [type_name, name] => (false, type_name, name),
        _ => bail!(Value, "{:?} is not a parameter, such as `float32 x` or `raw T y`", text.trim()),
    };
    if !is_identifier(name) {
        bail!(Value, "the parameter name {name:?} is not a C identifier");
    }
    if INDEX_NAMES.contains(&name) {
        bail!(Value, "a parameter cannot be named `{name}`, which the body uses for its index");
    }
    Ok(Declared { name: name.into(), type_name: parse_type(type_name, name)?, raw })
}

/// Parses a type name or a placeholder. `name` is the variable's, for error messages.
pub(super) fn parse_type(type_name: &str, name: &str) -> Result<TypeName> {
    Ok(match *type_name.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => TypeName::Placeholder(letter.into()),
        // These are 64 bits to NumPy and 32 to C, so either reading would surprise someone.
        _ if matches!(type_name, "float" | "int" | "uint") => {
            bail!(Type, "`{type_name} {name}` is unclear: write `{type_name}32` or `{type_name}64`")
        }
        _ => match type_name.parse::<DType>()? {
            dtype if dtype.is_number() => TypeName::Fixed(dtype),
            _ => bail!(Type, "`{type_name} {name}` is not a number; use a `#[vectorize]` function"),
        },
    })
}
