//! The strings of a kernel, and which names they use. A call passes only what they use.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::codegen::{changes_machine_code, check_source, is_identifier_char, split_identifier};
use crate::error::Result;
use crate::ir::{FunctionText, Hashed};

const WHOLE_ARRAY: &str = "_raw_";

#[derive(Clone, Debug)]
pub(super) struct Strings {
    pub text: Arc<Hashed<FunctionText>>,
    uses: Arc<FxHashMap<String, Use>>,
    /// Those of the names that start with `_raw_`.
    whole_array_names: Arc<[String]>,
    /// An error if a string is past the limits on source. The methods that set one cannot fail, so
    /// a call reports it.
    pub check: Result<()>,
}

/// What the code does with a name, anywhere.
#[derive(Clone, Copy, Debug, Default)]
struct Use {
    /// It is followed by `[`, or by a method of arrays.
    as_array: bool,
    /// It is followed by anything but `.size`.
    beyond_size: bool,
}

impl Strings {
    pub fn new(text: FunctionText) -> Self {
        let FunctionText { preamble, loop_prep, body, after_loop, options, .. } = &text;
        let parts = [
            ("the preamble", preamble),
            ("`loop_prep`", loop_prep),
            ("the body", body),
            ("`after_loop`", after_loop),
        ];
        let check = parts.into_iter().try_for_each(|(part, code)| check_source(part, code));
        // Only a macro of the preamble can reach the body's names.
        let macros = preamble.contains("define").then_some(preamble);
        let mut uses = FxHashMap::default();
        for code in [loop_prep, body, after_loop].into_iter().chain(macros).chain(options) {
            note_uses(code, &mut uses);
        }
        let whole_array_names =
            uses.keys().filter(|name| name.starts_with(WHOLE_ARRAY)).cloned().collect();
        Self { text: Arc::new(Hashed::new(text)), uses: Arc::new(uses), whole_array_names, check }
    }

    pub fn edited(&self, edit: impl FnOnce(&mut FunctionText)) -> Self {
        let mut text = FunctionText::clone(&self.text);
        edit(&mut text);
        Self::new(text)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.uses.contains_key(name)
    }

    /// CuPy's name for the whole array behind a parameter, if the strings use it.
    pub fn whole_array_name(&self, parameter: &str) -> Option<&str> {
        self.whole_array_names
            .iter()
            .map(String::as_str)
            .find(|name| &name[WHOLE_ARRAY.len()..] == parameter)
    }

    pub fn uses_as_array(&self, name: &str) -> bool {
        self.uses.get(name).is_some_and(|found| found.as_array)
    }

    /// Whether the code may ask an indexer for more than its size.
    pub fn uses_shape_of(&self, name: &str) -> bool {
        self.uses.get(name).is_some_and(|found| found.beyond_size)
    }

    /// Whether an option would change the results of other operations in the same kernel.
    pub fn must_not_fuse(&self) -> bool {
        self.text.options.iter().any(|option| changes_machine_code(option))
    }
}

fn note_uses(mut code: &str, uses: &mut FxHashMap<String, Use>) {
    while let Some(start) = code.find(is_identifier_char) {
        let (name, rest) = split_identifier(&code[start..]);
        code = rest;
        // A macro's argument, or a name in brackets, is followed by its use after the bracket.
        let next = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ')');
        let method = next.strip_prefix('.').map(|after| split_identifier(after.trim_start()).0);
        let found = uses.entry(name.into()).or_default();
        found.as_array |= next.starts_with('[')
            || matches!(method, Some("size" | "shape" | "strides" | "ndim" | "begin" | "end"));
        found.beyond_size |= method != Some("size");
    }
}
