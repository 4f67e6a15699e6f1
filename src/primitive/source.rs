//! Writes the translation unit for a primitive's launches: the kernels' code, and a `static_assert`
//! for each argument, by which the compiler checks it against the kernel's parameter.

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Launch;
use crate::codegen::{Source, raw_source};
use crate::dtype::{DType, Kind};

/// A primitive is planned again for each new shape, but nearly always with the same kernels, so
/// each thread keeps this many sources.
const SOURCES_KEPT: NonZero<usize> = NonZero::new(64).unwrap();

/// Where a kernel is defined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Code {
    /// One of the headers in `kernels/`, whose names are looked up in `namespace cupric`.
    Header(&'static str),
    /// A source that another crate wrote.
    Text(String),
    /// A whole unit with one kernel, which was written for the launch's arguments.
    Generated(Source),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Number,
    Pointer,
    Strided { rank: usize },
    Table { len: usize },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ArgumentType {
    pub form: Form,
    pub dtype: DType,
    pub is_writable: bool,
}

/// All that decides a source.
#[derive(PartialEq, Eq, Hash)]
struct Unit {
    code: Code,
    /// Each kernel, once for each list of types that it is launched with.
    calls: Vec<(String, SmallVec<[ArgumentType; 10]>)>,
}

/// One translation unit for the launches, which have the same code.
pub(super) fn source_for(launches: &[&mut Launch]) -> Arc<Source> {
    thread_local! {
        static RECENT: RefCell<LruCache<Unit, Arc<Source>, FxBuildHasher>> =
            RefCell::new(LruCache::with_hasher(SOURCES_KEPT, FxBuildHasher));
    }
    let mut unit = Unit { code: launches[0].code.clone(), calls: Vec::new() };
    for launch in launches {
        let types = launch.arguments.iter().map(|argument| argument.argument_type()).collect();
        if !unit.calls.iter().any(|call| call.0 == launch.kernel && call.1 == types) {
            unit.calls.push((launch.kernel.clone(), types));
        }
    }
    // A thread-local's destructor may plan after the cache is gone.
    if let Ok(Some(source)) = RECENT.try_with(|recent| recent.borrow_mut().get(&unit).cloned()) {
        return source;
    }
    let source = Arc::new(unit.write());
    RECENT.try_with(|recent| recent.borrow_mut().put(unit, source.clone())).ok();
    source
}

impl Unit {
    fn write(&self) -> Source {
        let mut source = match &self.code {
            Code::Header(header) => {
                let text = format!(
                    "#include <cupric/primitive.cuh>\n#include <{header}>\nusing namespace cupric;\n"
                );
                Source { text, ..Source::default() }
            }
            Code::Generated(source) => return source.clone(),
            Code::Text(text) => raw_source(text, &[], &self.preincludes()),
        };
        for (number, (kernel, types)) in self.calls.iter().enumerate() {
            if !source.kernels.contains(kernel) {
                source.kernels.push(kernel.clone());
            }
            source.text += &checks(&format!("cupric_call{number}"), kernel, types);
        }
        source
    }

    /// The options that include the headers which the arguments' types need.
    fn preincludes(&self) -> Vec<String> {
        let uses = |test: fn(DType) -> bool| {
            self.calls.iter().flat_map(|(_, types)| types).any(|argument| test(argument.dtype))
        };
        let headers = [
            Some("primitive"),
            uses(DType::is_half).then_some("half"),
            uses(|dtype| dtype.kind() == Kind::Complex).then_some("complex"),
        ];
        headers
            .into_iter()
            .flatten()
            .map(|name| format!("--pre-include=cupric/{name}.cuh"))
            .collect()
    }
}

/// The `static_assert`s that a kernel takes arguments of these types. They declare the name
/// `parameters`.
fn checks(parameters: &str, kernel: &str, types: &[ArgumentType]) -> String {
    let count = types.len();
    let mut text = format!(
        "typedef cupric::checks::Parameters<decltype(&{kernel})> {parameters}; \
         // fails unless that names one kernel, with all its template arguments\n\
         static_assert({parameters}::count == {count}, \"{kernel} is given {count} argument(s), but takes another number\");\n"
    );
    for (number, argument) in types.iter().enumerate() {
        let is_input = argument.form != Form::Number && !argument.is_writable;
        let hint = if is_input { "; an input needs const elements" } else { "" };
        text += &format!(
            "static_assert({parameters}::Take<{number}, {}>::value, \
             \"parameter {} of {kernel} does not take {}{hint}\");\n",
            argument.template_arguments(),
            number + 1,
            argument.in_words()
        );
    }
    text
}

impl ArgumentType {
    /// The arguments of `Take` in `kernels/cupric/primitive.cuh`, after the parameter's number.
    fn template_arguments(&self) -> String {
        let rank = match self.form {
            Form::Number => "cupric::checks::number".into(),
            Form::Pointer => "cupric::checks::pointer".into(),
            Form::Strided { rank } => rank.to_string(),
            Form::Table { len } => format!("cupric::checks::number - {len}"),
        };
        let letter = match self.dtype.kind() {
            _ if self.dtype == DType::BFloat16 => "'E'",
            Kind::Bool => "'b'",
            Kind::Signed => "'i'",
            Kind::Unsigned => "'u'",
            Kind::Floating => "'f'",
            Kind::Complex => "'c'",
            Kind::Opaque => "0",
        };
        format!("{rank}, {letter}, {}, {}", self.dtype.size(), self.is_writable)
    }

    /// The argument in words, for the message of a failed check.
    fn in_words(&self) -> String {
        let element = match self.dtype.is_number() {
            true => self.dtype.rust_name().to_string(),
            false => format!("elements of {} bytes", self.dtype.size()),
        };
        let access = if self.is_writable { "" } else { "const " };
        match self.form {
            Form::Number => format!("a scalar {element}"),
            Form::Pointer => format!("a pointer to {access}{element}"),
            Form::Strided { rank } => format!("a Strided<{access}{element}, {rank}>"),
            Form::Table { len } => format!("an ArrayTable<{len}>"),
        }
    }
}
