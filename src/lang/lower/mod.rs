//! Lowers device functions to the [typed form](super::typed), with the meaning of release-mode Rust.
//!
//! Types flow forwards from the values, and rustc's facts supply those that no value gives, as for `None`.
//! Each operation gets a temporary, so the order of evaluation is explicit. A closure is expanded where it
//! is called, and so is a function that could hand its caller a reference to one of its own temporaries.
//!
//! A [`Unit`] collects all that one kernel or ufunc uses, and a [`Body`] lowers one function. The other
//! files each add methods to `Body`, for one kind of syntax. `standard` has those of the standard library.

mod body;
mod bools;
mod calls;
mod closures;
mod comparisons;
mod constants;
mod control;
mod expressions;
mod folding;
mod methods;
mod operators;
mod patterns;
mod places;
mod standard;

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::DeviceFunction;
use super::definition::{Definition, Fact, Header};
use super::resolver::Resolver;
use super::syntax::{Options, Syntax};
use super::typed::Program;
use super::types::Type;
use super::{Catalogue, Constant};
use crate::codegen::{MAX_LOCAL_BYTES, MAX_STATIC_SHARED_BYTES};
use crate::dtype::{Description, TypeName};
use crate::error::{Result, bail, error};
use body::Body;

/// Compile-time recursion that passes either of these limits is taken to be endless.
const MAX_CALL_DEPTH: usize = 64;
const MAX_INSTANCES: usize = 4096;
/// The limit on a function's length once its calls are inlined. Recursion that branches doubles the
/// code at each level, and compile times grow faster still.
const MAX_STATEMENTS: usize = 100_000;

/// The function that the host has asked to run.
pub(crate) struct Entry<'a> {
    pub function: TypeName,
    /// The types within its parameters.
    pub described: Vec<Description>,
    /// The values of a kernel's `#[constant]` parameters, by position.
    pub constants: &'a [(usize, Constant)],
}

/// A function with its generic arguments.
#[derive(Clone)]
pub(crate) struct Instance {
    header: &'static Header,
    definition: Arc<Definition>,
    /// The values of its const generics, which a caller may have computed.
    generics: Vec<Constant>,
}

impl PartialEq for Instance {
    fn eq(&self, other: &Self) -> bool {
        self.header.function == other.header.function && self.generics == other.generics
    }
}

/// An instance with the types of its arguments, which tell closures and function pointers apart.
type Key = (TypeId, Vec<Constant>, Vec<Type>);

pub(super) struct Lowered {
    pub program: Program,
    pub syntax: &'static Syntax,
    /// NVRTC's options that any function asks for.
    pub compiler_options: Vec<String>,
}

struct Unit {
    /// What a fault's message calls it, such as "kernel `blur`".
    title: String,
    is_kernel: bool,
    options: Options,
    catalogue: &'static Catalogue,
    resolver: Resolver,
    program: Program,
    definitions: HashMap<TypeId, Arc<Definition>>,
    /// The number in the program of each function so far.
    lowered: HashMap<Key, usize>,
    /// The functions that are being lowered now, outermost first.
    callers: Vec<(Key, &'static str)>,
    shared_bytes: usize,
    /// Whether any function asks for this option, or the next. They go to the compiler, so they
    /// apply to the whole unit.
    lineinfo: bool,
    debug: bool,
}

/// Lowers a function and all that it calls, and checks the limits that kernels and ufuncs share.
pub(super) fn lower(entry: &Entry, is_kernel: bool) -> Result<Lowered> {
    let catalogue = Catalogue::current();
    let root = catalogue.function(entry.function).expect("each device function is enrolled");
    let definition = Arc::new((root.define)());
    let syntax = definition.syntax;
    let mut unit = Unit {
        title: format!("{} `{}`", if is_kernel { "kernel" } else { "ufunc" }, syntax.name),
        is_kernel,
        options: syntax.options,
        catalogue,
        resolver: Resolver::new(catalogue, &entry.described),
        program: Program::default(),
        definitions: HashMap::from([(entry.function.id, definition)]),
        lowered: HashMap::new(),
        callers: Vec::new(),
        shared_bytes: 0,
        lineinfo: false,
        debug: false,
    };
    let mut types = Vec::new();
    for (&ty, parameter) in root.header.parameters.iter().zip(syntax.parameters) {
        let resolved = unit.type_from_host(ty);
        types.push(resolved.map_err(|cause| error!(Compile, "`{}`: {cause}", parameter.name))?);
    }
    let instance = unit.instance(root);
    let number = unit.function(&instance, types, entry.constants)?;

    let (local, shared) = (unit.program.functions[number].weight.local_bytes, unit.shared_bytes);
    if local > MAX_LOCAL_BYTES {
        bail!(Compile, "its local arrays take {local} bytes; a thread has {MAX_LOCAL_BYTES}");
    }
    if shared > MAX_STATIC_SHARED_BYTES {
        bail!(
            Compile,
            "its shared arrays take {shared} bytes; past {MAX_STATIC_SHARED_BYTES}, use `dynamic_shared`"
        );
    }
    check_length(unit.program.functions[number].weight.statements)?;
    let compiler_options = match (unit.debug, unit.lineinfo) {
        (true, _) => vec!["--device-debug".into()],
        (_, true) => vec!["--generate-line-info".into()],
        _ => Vec::new(),
    };
    Ok(Lowered { program: unit.program, syntax, compiler_options })
}

fn check_length(statements: usize) -> Result<()> {
    if statements > MAX_STATEMENTS {
        bail!(
            Compile,
            "with its calls inlined it has {statements} statements, and the limit is \
             {MAX_STATEMENTS}; write a loop in place of repeated calls"
        );
    }
    Ok(())
}

impl Unit {
    /// The type of something that the host passes in, which may be a device function.
    fn type_from_host(&mut self, ty: TypeName) -> std::result::Result<Type, String> {
        match self.catalogue.function(ty) {
            Some(_) => Ok(Type::Function(ty)),
            None if ty.name.ends_with("{{closure}}") => {
                Err("a closure of the host cannot run on the device; pass a `#[device]` function"
                    .into())
            }
            None => self.resolver.resolve(ty),
        }
    }

    /// An instance, with the const generics that rustc gave it.
    fn instance(&mut self, function: &'static DeviceFunction) -> Instance {
        let entry = self.definitions.entry(function.header.function.id);
        let definition = entry.or_insert_with(|| Arc::new((function.define)())).clone();
        let values =
            definition.syntax.generics.iter().map(|own| match &definition.facts[own.value] {
                Fact::Constant(_, value) => value.clone().unwrap_or(Constant::Items(Vec::new())),
                _ => unreachable!("the macro made this fact a constant"),
            });
        Instance { header: &function.header, generics: values.collect(), definition }
    }

    /// Lowers an instance, unless that has been done, and gives its number in the program.
    fn function(
        &mut self,
        instance: &Instance,
        types: Vec<Type>,
        constants: &[(usize, Constant)],
    ) -> Result<usize> {
        let key = (instance.header.function.id, instance.generics.clone(), types.clone());
        if let Some(&known) = self.lowered.get(&key) {
            return Ok(known);
        }
        self.enter(instance, types.clone())?;
        let function = Body::lower(self, instance, types, constants)?;
        self.callers.pop();
        self.program.functions.push(function);
        self.lowered.insert(key, self.program.functions.len() - 1);
        Ok(self.program.functions.len() - 1)
    }

    /// Adds an instance to the callers, unless that would be recursion.
    fn enter(&mut self, instance: &Instance, types: Vec<Type>) -> Result<()> {
        let key = (instance.header.function.id, instance.generics.clone(), types);
        let Syntax { name, options, .. } = instance.definition.syntax;
        if let Some(first) = self.callers.iter().position(|(caller, _)| *caller == key) {
            let cycle: Vec<_> = self.callers[first..].iter().map(|(_, name)| *name).collect();
            bail!(
                Compile,
                "a device has no recursion at run time, and this is a cycle: {} -> {name}. Write \
                 a loop, or recurse on a const generic",
                cycle.join(" -> ")
            );
        }
        if self.callers.len() == MAX_CALL_DEPTH
            || self.lowered.len() + self.callers.len() >= MAX_INSTANCES
        {
            bail!(
                Compile,
                "at `{name}`, calls are over {MAX_CALL_DEPTH} deep or need over {MAX_INSTANCES} \
                 functions; recursion on a const generic needs an `if` on constants to end it"
            );
        }
        self.lineinfo |= options.lineinfo;
        self.debug |= options.debug;
        self.callers.push((key, name));
        Ok(())
    }
}
