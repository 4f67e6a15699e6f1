//! Calls of the functions that rustc has named: device functions, constructors and standard ones.

use super::body::{Body, Flow, Frame, Stop, Storage, Value};
use super::{Instance, folding};
use crate::codegen::join;
use crate::dtype::TypeName;
use crate::lang::Constant;
use crate::lang::catalogue::DeviceFunction;
use crate::lang::definition::{Fact, Function};
use crate::lang::names::{FunctionPath, Outer, behind_references};
use crate::lang::syntax::{FactId, Node, Parameter};
use crate::lang::typed::{Function as Lowered, Statement};
use crate::lang::types::{Origin, Type};

/// In a longer function, one test of its result is lost among the rest.
const MAX_EXPANDED_STATEMENTS: usize = 512;

/// A type's functions that always give the same value, so the host can call them.
const CONSTANT_FUNCTIONS: &str = "default zero one i epsilon infinity neg_infinity neg_zero nan \
    max_value min_value min_positive_value size_of align_of";

impl Body<'_> {
    pub fn call(
        &mut self,
        callee: FactId,
        result: FactId,
        computed: &[(usize, Node)],
        arguments: &[Node],
    ) -> Flow<Value> {
        let Fact::Function(Function { item, evaluate }) = &self.definition().facts[callee] else {
            unreachable!("the macro made this fact a function")
        };
        let (arguments, result) = (self.values(arguments)?, self.name_of(result));
        if let Some(function) = self.unit.catalogue.function(*item) {
            let mut instance = self.unit.instance(function);
            self.compute_generics(&mut instance, computed)?;
            return self.invoke_instance(&instance, arguments);
        }
        let path = FunctionPath::parse(item.name);
        // The traits of the num crates name their constants in capitals, as in `T::PI()`.
        let is_constant = CONSTANT_FUNCTIONS.split_whitespace().any(|name| name == path.name)
            || path.name.starts_with(char::is_uppercase);
        match evaluate.as_ref().filter(|_| is_constant).map(|evaluate| evaluate()) {
            Some(Ok(constant)) => {
                self.type_named(result).and_then(|ty| self.constant(&ty, &constant))
            }
            Some(Err(_)) if path.name == "default" => {
                self.type_named(result).and_then(|ty| self.default_of(&ty))
            }
            Some(Err(cause)) => self.refuse(cause),
            None => self.call_item(*item, arguments, Some(result)),
        }
    }

    /// Calls a function item. Its result's type is not given if a standard method calls it.
    pub fn call_item(
        &mut self,
        item: TypeName,
        arguments: Vec<Value>,
        result: Option<TypeName>,
    ) -> Flow<Value> {
        if let Some(function) = self.unit.catalogue.function(item) {
            return self.invoke(function, arguments);
        }
        let path = FunctionPath::parse(item.name);
        let given =
            Vec::from_iter((0..).map(|k: usize| k.to_string()).zip(arguments.iter().cloned()));
        if let Some(ty) = self.constructed_by(item, &path, result, &given) {
            return self.construct(&ty, path.name, given, None);
        }
        if let Some(Err(cause)) = result
            .filter(|_| item.name.ends_with("{{constructor}}"))
            .map(|ty| self.unit.resolver.resolve(ty))
        {
            return self.refuse(cause);
        }
        if !path.is_standard() {
            return self.refuse(format!(
                "this calls `{}`, which is not a device function; put `#[device]` on it or on its impl",
                item.name
            ));
        }
        let result = match result {
            Some(result) => self.unit.resolver.resolve(result),
            None => self.evident_result(&path, &arguments),
        };
        self.standard_function(&path, arguments, result)
    }

    /// The type that a function builds, if it is the constructor of a tuple struct or of such a variant.
    fn constructed_by(
        &mut self,
        item: TypeName,
        path: &FunctionPath,
        result: Option<TypeName>,
        given: &[(String, Value)],
    ) -> Option<Type> {
        for (own_name, is_enum) in
            [(path.owner, true), (item.name.trim_end_matches("::{{constructor}}"), false)]
        {
            let name = result.map_or(own_name, |result| result.name);
            let ty = match result {
                _ if !path.constructs(name, is_enum) => continue,
                Some(result) => self.type_built_from(result, path.name, given),
                None => self.unit.resolver.by_name(name),
            };
            let is_built =
                |ty: &Type| match ty.variant_names().iter().position(|&own| own == path.name) {
                    Some(variant) => is_enum && ty.field_number(variant, "0").is_some(),
                    None => !is_enum && !ty.is_enum() && ty.field_number(0, "0").is_some(),
                };
            if let Some(ty) = ty.ok().filter(is_built) {
                return Some(ty);
            }
        }
        None
    }

    /// Sets the const generics that the caller computes. Stable Rust cannot instantiate `f::<{ N / 2 }>`,
    /// so the macro gave rustc a stand-in.
    fn compute_generics(&mut self, callee: &mut Instance, computed: &[(usize, Node)]) -> Flow<()> {
        let syntax = callee.definition.syntax;
        for (generic, slot) in syntax.generics.iter().zip(&mut callee.generics) {
            let Some((_, node)) = computed.iter().find(|(at, _)| *at == generic.position) else {
                continue;
            };
            let (name, function, value) = (generic.name, syntax.name, self.value(node)?);
            let Some((known, dtype)) = value.known.zip(value.ty().number()) else {
                return self.refuse(format!(
                    "the value for `{name}` overflows, or needs more than operators on constants"
                ));
            };
            let wanted = Constant::Element(folding::scalar(known, dtype).bytes().into());
            let is_same_type = matches!(
                &callee.definition.facts[generic.value],
                Fact::Constant(ty, _) if Outer::of(ty.name) == Outer::Element(dtype)
            );
            if !is_same_type || wanted != *slot && generic.shapes_types {
                return self.refuse(format!(
                    "`{name}` of `{function}` cannot be computed here: that needs a value of its \
                     type, and `{function}` must not use it in a type or an array's length"
                ));
            }
            *slot = wanted;
        }
        Ok(())
    }

    pub fn invoke(
        &mut self,
        function: &'static DeviceFunction,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let instance = self.unit.instance(function);
        self.invoke_instance(&instance, arguments)
    }

    fn invoke_instance(&mut self, instance: &Instance, given: Vec<Value>) -> Flow<Value> {
        let (header, syntax) = (instance.header, instance.definition.syntax);
        let mut arguments = Vec::new();
        for (argument, &ty) in given.into_iter().zip(&header.parameters) {
            let ty = self.unit.resolver.resolve(ty).ok();
            arguments.push(self.coerce_if_known(argument, ty.as_ref())?);
        }
        let result = self.unit.resolver.resolve(header.result);
        if syntax.body.is_none() {
            return self.intrinsic(syntax.name, arguments, self.required(result)?);
        }
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.ty().clone()));
        // Rust lets a reference to a constant outlive its function, which has the constant in a variable.
        let may_keep_reference =
            |(ty, own): (&Type, &Parameter)| ty.indirections() > 1 && !own.is_read_only;
        let must_expand = types.iter().zip(syntax.parameters).any(may_keep_reference);
        let Some(result) = result.ok().filter(|ty| ty.indirections() == 0 && !must_expand) else {
            return self.expand_call(instance, arguments, types);
        };
        let function = self.unit.function(instance, types.clone(), &[]).map_err(Stop::Failed)?;
        // The caller will test the variant, which jump threading saves only within one function. A copy
        // would have shared memory of its own.
        let Lowered { weight, variables, .. } = &self.unit.program.functions[function];
        if result.is_enum()
            && weight.statements <= MAX_EXPANDED_STATEMENTS
            && !variables.iter().any(|own| own.is_shared)
        {
            return self.expand_call(instance, arguments, types);
        }
        let (own, callee) = (&mut self.weight, self.unit.program.functions[function].weight);
        own.cost = own.cost.saturating_add(callee.cost).saturating_add(1);
        own.local_bytes = own.local_bytes.saturating_add(callee.local_bytes);
        own.statements = own.statements.saturating_add(callee.statements);
        own.can_fault |= callee.can_fault;
        let kept = (result != Type::UNIT).then(|| self.variable("", result));
        let result = kept.as_ref().map(|_| self.variables.len() - 1);
        let arguments = arguments.into_iter().map(|argument| argument.term).collect();
        self.emit(Statement::Call { function, arguments, result });
        Ok(kept.map_or(Value::unit(), |term| Value { storage: Storage::Own, ..term.into() }))
    }

    fn expand_call(
        &mut self,
        instance: &Instance,
        arguments: Vec<Value>,
        types: Vec<Type>,
    ) -> Flow<Value> {
        self.unit.enter(instance, types).map_err(Stop::Failed)?;
        let outcome = self.expand_function(instance, arguments);
        self.unit.callers.pop();
        outcome
    }

    /// Lowers a function's body here.
    pub fn expand_function(&mut self, instance: &Instance, arguments: Vec<Value>) -> Flow<Value> {
        let syntax = instance.definition.syntax;
        self.in_frame(Frame::new(instance, instance.header.result, syntax.line), |this| {
            if let Some(mismatch) = instance.definition.mismatches.first() {
                this.frame.line = mismatch.line;
                return this.refuse(&mismatch.reason);
            }
            for (parameter, argument) in syntax.parameters.iter().zip(arguments) {
                this.bind_value(&parameter.pattern, argument)?;
            }
            this.value(syntax.body.as_ref().expect("an intrinsic is a row of the table"))
        })
    }

    /// The device's implementations of a standard trait's method that take these arguments.
    pub fn implementations(
        &mut self,
        name: &str,
        arguments: &[Type],
        result: Option<&Type>,
    ) -> Vec<&'static DeviceFunction> {
        let (catalogue, resolver) = (self.unit.catalogue, &mut self.unit.resolver);
        let mut fits = |declared: TypeName, given: &Type| match resolver.resolve(declared) {
            Ok(ty) => ty == *given,
            Err(_) => match given.target().origin() {
                Some(Origin::Declared { ty, .. }) => behind_references(declared.name).1 == ty.name,
                // Instances differ in nothing that matters if only a standard iterator tells them apart.
                origin => origin.is_some(),
            },
        };
        let takes = |function: &&DeviceFunction| {
            let header = &function.header;
            header.parameters.len() == arguments.len()
                && header.parameters.iter().zip(arguments).all(|(&own, given)| fits(own, given))
                && result.is_none_or(|result| fits(header.result, result))
        };
        let mut found = Vec::from_iter(catalogue.standard_methods(name).filter(takes));
        // Instances that differ only in which closure they hold do the same here, where the value tells.
        found.dedup_by_key(|own| (own.header.function.name, own.header.result.name));
        found
    }

    /// Calls the user's implementation of a standard trait's method, as the standard library would.
    pub fn call_implementation(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        result: Option<&Type>,
    ) -> Flow<Value> {
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.ty().clone()));
        let what = format!("`{name}({})`", join(&types, ", "));
        match self.implementations(name, &types, result)[..] {
            [only] => self.invoke(only, arguments),
            [] => self.refuse(format!(
                "the device has no {what}; put `#[device]` on the impl, or above the `derive`"
            )),
            _ => self.refuse(format!(
                "several impls have {what}; call the one that is meant by its path"
            )),
        }
    }
}
