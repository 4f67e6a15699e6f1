//! A tape as C statements, and the small functions that they call.

use super::rows::accumulator;
use super::{Source, emit, function, join};
use crate::dtype::DType;
use crate::ir::{Function, Instruction, Op, Reducer, Register, Step, Tape};

/// The functions that a tape calls, in order of first use.
pub(super) struct Callees<'a> {
    ops: Vec<(Op, Vec<DType>, DType)>,
    functions: Vec<&'a Function>,
}

impl<'a> Callees<'a> {
    pub fn of(tape: &'a Tape) -> Self {
        let mut callees = Self { ops: Vec::new(), functions: Vec::new() };
        for instruction in &tape.instructions {
            if let Step::Op(op) = &instruction.step {
                let operands = instruction.arguments.iter().map(|&r| tape.dtype(r)).collect();
                push_new(&mut callees.ops, (*op, operands, instruction.dtype));
            }
        }
        tape.functions().for_each(|function| push_new(&mut callees.functions, function));
        callees
    }

    /// Includes what the ops need, and defines users' functions, each in its own namespace.
    pub fn define_functions(&self, source: &mut Source) {
        for header in self.ops.iter().filter_map(|(op, operands, _)| op.header(operands[0].kind()))
        {
            emit!(source, "#include <{header}>");
        }
        for (number, function) in self.functions.iter().enumerate() {
            function::define(source, function, number);
        }
    }

    pub fn define_ops(&self, source: &mut Source) {
        for (op, operands, result) in &self.ops {
            let parameters = operands.iter().zip(["a", "b"]).map(|(dtype, name)| {
                let is_widened = dtype.is_half() && op.widens_halves();
                format!("{} {name}", if is_widened { "float".into() } else { dtype.c_name() })
            });
            emit!(
                source,
                "CUPRIC_INLINE {} {}_{}({}) {{ return {}; }}",
                result.c_name(),
                op.name(),
                operands[0],
                join(parameters, ", "),
                op.spelling(operands[0].kind())
            );
        }
    }

    fn call(&self, function: &Function, arguments: &str) -> String {
        let number = self.functions.iter().position(|f| *f == function);
        let report = if function.reports() { "report, " } else { "" };
        format!("{}::cupric_call({report}{arguments})", function::namespace(number.unwrap_or(0)))
    }

    /// The last argument of an accumulator that combines with a user's function, or nothing.
    pub fn combiner(&self, tape: &Tape, register: Register) -> String {
        let reducer = tape.instructions[usize::from(register)].step.reducer();
        reducer.and_then(Reducer::function).map_or(String::new(), |function| {
            format!(", [&](auto a, auto b) {{ return {}.out0; }}", self.call(function, "a, b"))
        })
    }

    /// Writes a statement for each needed instruction, which reads `lane` of the inputs in `v` and
    /// the accumulators in `s`.
    pub fn compute(&self, source: &mut Source, tape: &Tape, needed: &[bool]) {
        let passes = tape.passes();
        let (mut inputs, mut scalars) = (0, 0);
        for (register, instruction) in tape.instructions.iter().enumerate() {
            let (input, scalar) = (inputs, scalars);
            inputs += usize::from(instruction.step.takes_input());
            scalars += usize::from(instruction.step == Step::Scalar);
            if !needed[register] {
                continue;
            }
            let own = register as Register;
            let state = || {
                let pass = passes.iter().position(|pass| pass.contains(&own));
                format!("s.pass{}.a{own}", pass.unwrap_or(0))
            };
            let name = instruction.dtype.c_name();
            let arguments: Vec<_> = instruction.arguments.iter().map(|r| format!("r{r}")).collect();
            let list = arguments.join(", ");
            let value = match &instruction.step {
                Step::Load | Step::Count => format!("v.in{input}.lane[lane]"),
                Step::Address => {
                    emit!(source, "    const {name}* r{register} = in{input}.data;");
                    continue;
                }
                Step::Scalar => format!("scalar{scalar}"),
                Step::Cast if tape.dtype(instruction.arguments[0]) == instruction.dtype => list,
                Step::Cast if !instruction.dtype.is_number() => "{}".into(),
                Step::Cast => format!("convert<{name}>({list})"),
                Step::Field(offset) => format!("{list}.template field<{name}>({offset})"),
                Step::Select => format!("{} ? {} : {}", arguments[0], arguments[1], arguments[2]),
                Step::Op(op) => {
                    format!("{}_{}({list})", op.name(), tape.dtype(instruction.arguments[0]))
                }
                Step::Helper(helper) => {
                    let report = if helper.reports { "report, " } else { "" };
                    format!("{}<{name}>({report}{list})", helper.name)
                }
                Step::Call(function, output) => {
                    let is_first =
                        |&k: &usize| needed[k] && same_call(&tape.instructions[k], instruction);
                    let first = (0..register).find(is_first).unwrap_or(register);
                    if first == register {
                        emit!(
                            source,
                            "    const auto call{register} = {};",
                            self.call(function, &list)
                        );
                    }
                    format!("call{first}.out{output}")
                }
                Step::Reduce(_) => format!("result({})", state()),
                Step::Scan(_) => {
                    emit!(source, "    {}.add({list}{});", state(), self.combiner(tape, own));
                    format!("{}.value()", state())
                }
                Step::Fold(reducer) => {
                    emit!(source, "    {} a{own};", accumulator(tape, own, false));
                    for (index, term) in arguments.iter().enumerate() {
                        let last = if reducer.takes_index() {
                            format!(", {index}")
                        } else {
                            self.combiner(tape, own)
                        };
                        emit!(source, "    a{own}.add({term}{last});");
                    }
                    format!("result(a{own})")
                }
            };
            emit!(source, "    const {name} r{register} = {value};");
        }
    }
}

fn same_call(a: &Instruction, b: &Instruction) -> bool {
    a.arguments == b.arguments
        && matches!((&a.step, &b.step), (Step::Call(a, _), Step::Call(b, _)) if a == b)
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
