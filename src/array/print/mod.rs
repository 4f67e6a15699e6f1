//! `Display` as NumPy's `str`, and `Debug` as its `repr`. Only the elements shown are computed and
//! downloaded.

mod digits;
mod plain;
mod words;

use std::fmt;

use super::{Array, Expr};
use crate::dtype::{DType, Element, Scalar, Stored, to_bytes};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::{exec, layout::Tuple};

/// NumPy's default print options.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const PRECISION: usize = 8;

const REPR_PREFIX: &str = "array(";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Str,
    Repr,
}

macro_rules! printing {
    ($($trait:ident $style:ident $doc:literal;)*) => {$(
        #[doc = $doc]
        impl<T: Element> fmt::$trait for Array<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$trait::fmt(&Expr::from(self), f)
            }
        }

        #[doc = $doc]
        impl<T: Element> fmt::$trait for Expr<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let text = self.root().and_then(|node| {
                    Ok(render(node, &shown::<T>(node)?, Style::$style, f.precision()))
                });
                f.write_str(&text.unwrap_or_else(|error| format!("<error: {error}>")))
            }
        }
    )*};
}

printing! {
    Display Str "Prints as NumPy's `str`, with `{:.3}` as its precision. An error prints in its place.";
    Debug Repr "Prints as NumPy's `repr`, with `{:.3?}` as its precision. An error prints in its place.";
}

/// The bytes of each element that is shown.
fn shown<T: Element>(node: &NodeRef) -> Result<Vec<Vec<u8>>> {
    let is_long = node.layout.len() > THRESHOLD;
    let part =
        graph::view(node, |layout| Ok(if is_long { layout.edges(EDGE) } else { layout.clone() }))?;
    Ok(exec::download::<T>(&part)?.iter().map(|x| to_bytes(x).into_vec()).collect())
}

fn render(node: &NodeRef, elements: &[Vec<u8>], style: Style, precision: Option<usize>) -> String {
    let (shape, dtype, len) = (node.shape(), node.dtype, node.layout.len());
    let is_bare = shape.is_empty() && style == Style::Str && precision.is_none();
    let words = if dtype.is_number() && !is_bare {
        let values: Vec<_> =
            elements.iter().map(|x| Scalar::from_bytes(dtype, x).value()).collect();
        words::aligned(&values, dtype, precision.unwrap_or(PRECISION))
    } else {
        elements.iter().map(|bytes| plain::word(Stored::Element(dtype), bytes)).collect()
    };
    let mut words = words.into_iter();
    let (indent, width, comma) = match style {
        Style::Str => (0, LINE_WIDTH, ""),
        Style::Repr => (REPR_PREFIX.len(), LINE_WIDTH - 1, ","),
    };
    let body = match shape {
        _ if len == 0 => "[]".into(),
        [] => words.next().unwrap_or_default().trim_start().into(),
        _ => Brackets { words, comma, summarise: len > THRESHOLD }.axis(shape, indent + 1, width),
    };
    if style == Style::Str {
        return body;
    }

    let mut extras = Vec::new();
    if len > THRESHOLD || len == 0 && shape != [0] {
        extras.push(format!("shape={}", Tuple(shape)));
    }
    if len == 0 || !matches!(dtype, DType::Bool | DType::Int64 | DType::Float64 | DType::Complex128)
    {
        let quote = if matches!(dtype, DType::Str(_) | DType::Bytes(_)) { "'" } else { "" };
        extras.push(format!("dtype={quote}{dtype}{quote}"));
    }
    let (text, extras) = (format!("{REPR_PREFIX}{body}"), extras.join(", "));
    match text.lines().last().unwrap_or_default().len() + ", )".len() + extras.len() {
        _ if extras.is_empty() => text + ")",
        ..=LINE_WIDTH => format!("{text}, {extras})"),
        _ => format!("{text},\n{:indent$}{extras})", ""),
    }
}

/// Lays words out in nested brackets.
struct Brackets {
    words: std::vec::IntoIter<String>,
    comma: &'static str,
    summarise: bool,
}

impl Brackets {
    fn axis(&mut self, shape: &[usize], indent: usize, width: usize) -> String {
        let (len, inner) = (shape[0], &shape[1..]);
        let is_cut = self.summarise && len > 2 * EDGE;
        let mut text = String::from("[");
        let mut column = indent;
        for place in 0..if is_cut { 2 * EDGE + 1 } else { len } {
            let item = match inner {
                _ if is_cut && place == EDGE => "...".into(),
                [] => self.words.next().unwrap_or_default(),
                _ => self.axis(inner, indent + 1, width - 1),
            };
            if place > 0 {
                text += self.comma;
                column += self.comma.len() + 1;
                if inner.is_empty() && column + item.len() < width {
                    text += " ";
                } else {
                    text.truncate(text.trim_end().len());
                    text += &"\n".repeat(inner.len().max(1));
                    text += &" ".repeat(indent);
                    column = indent;
                }
            }
            column += item.len();
            text += &item;
        }
        text + "]"
    }
}
