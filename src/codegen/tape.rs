//! A tape as C statements, and the small functions that they call.

use super::{Source, emit, function, join};
use crate::dtype::DType;
use crate::ir::{Function, Instruction, Op, Step, Tape};

/// The functions that a tape calls, in order of first use.
pub(super) struct Callees<'a> {
    ops: Vec<(Op, Vec<DType>, DType)>,
    functions: Vec<&'a Function>,
}

impl<'a> Callees<'a> {
    pub fn of(tape: &'a Tape) -> Self {
        let mut callees = Self { ops: Vec::new(), functions: Vec::new() };
        for instruction in &tape.instructions {
            match &instruction.step {
                Step::Op(op) => {
                    let operands = instruction.arguments.iter().map(|&r| tape.dtype(r)).collect();
                    push_new(&mut callees.ops, (*op, operands, instruction.dtype));
                }
                Step::Call(function, _) => push_new(&mut callees.functions, function),
                _ => {}
            }
        }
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

    /// Writes statements that fill `lane` of each output in `v` from the inputs.
    pub fn compute(&self, source: &mut Source, tape: &Tape) {
        let (mut inputs, mut scalars) = (0.., 0..);
        for (register, instruction) in tape.instructions.iter().enumerate() {
            let name = instruction.dtype.c_name();
            let arguments: Vec<_> = instruction.arguments.iter().map(|r| format!("r{r}")).collect();
            let list = arguments.join(", ");
            let next = |numbers: &mut std::ops::RangeFrom<usize>| numbers.next().unwrap_or(0);
            let value = match &instruction.step {
                Step::Load | Step::Count => format!("v.in{}.lane[lane]", next(&mut inputs)),
                Step::Address => {
                    emit!(source, "    const {name}* r{register} = in{}.data;", next(&mut inputs));
                    continue;
                }
                Step::Scalar => format!("scalar{}", next(&mut scalars)),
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
                    let first = tape.instructions.iter().position(|i| same_call(i, instruction));
                    let first = first.unwrap_or(register);
                    if first == register {
                        let number = self.functions.iter().position(|f| *f == &**function);
                        let report = if function.reports() { "report, " } else { "" };
                        let space = function::namespace(number.unwrap_or(0));
                        emit!(
                            source,
                            "    const auto call{register} = {space}::cupric_call({report}{list});"
                        );
                    }
                    format!("call{first}.out{output}")
                }
            };
            emit!(source, "    const {name} r{register} = {value};");
        }
        for (output, register) in tape.results.iter().enumerate() {
            emit!(source, "    v.out{output}.lane[lane] = r{register};");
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
