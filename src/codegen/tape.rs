//! A tape as C statements, and the small functions that those statements call.

use super::elements::Elements;
use super::rows::{Form, accumulator};
use super::{Source, emit, function, join};
use crate::dtype::DType;
use crate::ir::{Function, FusedKernel, Instruction, Op, Opcode, Reducer, Register, Tape};

/// A tape, with the functions that it calls in order of first use.
pub(super) struct Callees<'a> {
    tape: &'a Tape,
    /// Each op, with the types of its operands and of its result.
    ops: Vec<(Op, Vec<DType>, DType)>,
    /// Users' functions. A function's place in this list is the number of its namespace.
    functions: Vec<&'a Function>,
    kernel: &'a FusedKernel,
}

impl<'a> Callees<'a> {
    pub fn of(kernel: &'a FusedKernel) -> Self {
        let tape = &kernel.tape;
        let mut callees = Self { tape, ops: Vec::new(), functions: Vec::new(), kernel };
        for instruction in &tape.instructions {
            if let Opcode::Op(op) = &instruction.opcode {
                let operands = instruction.arguments.iter().map(|&argument| tape.dtype(argument));
                push_new(&mut callees.ops, (*op, operands.collect(), instruction.dtype));
            }
        }
        tape.functions().for_each(|function| push_new(&mut callees.functions, function));
        callees
    }

    /// Includes the headers that the ops need, and defines each user's function in its own namespace.
    pub fn define_functions(&self, source: &mut Source) {
        for header in self.ops.iter().filter_map(|(op, operands, _)| op.header(operands[0].kind()))
        {
            emit!(source, "#include <{header}>");
        }
        for (number, function) in self.functions.iter().enumerate() {
            function::define(source, function, number);
        }
    }

    /// Wraps each op's C expression from the op table in a function, such as `add_f32(a, b)`.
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
                op.c_expression(operands[0].kind())
            );
        }
    }

    /// The C expression that calls a user's function.
    pub fn call(&self, function: &Function, arguments: &str) -> String {
        let number = self.functions.iter().position(|known| *known == function);
        let report = if function.reports() { "report, " } else { "" };
        format!("{}::cupric_call({report}{arguments})", function::namespace(number.unwrap_or(0)))
    }

    /// For a reduction by a user's function, a comma and a lambda that calls the function, to end the
    /// arguments of the accumulator's `add` or `merge`. For any other reduction it is empty.
    pub fn combiner(&self, register: Register) -> String {
        let reducer = self.tape.instructions[usize::from(register)].opcode.reducer();
        reducer.and_then(Reducer::function).map_or(String::new(), |function| {
            format!(", [&](auto a, auto b) {{ return {}.out0; }}", self.call(function, "a, b"))
        })
    }

    /// Writes the statements for each `needed` instruction. They read the inputs from the C variable
    /// `v`. An instruction is computed for all the elements before the next one starts, which lets
    /// the compiler share its constants and overlap its latency.
    pub fn compute(&self, source: &mut Source, needed: &[bool], elements: &Elements) {
        for (register, instruction) in (0..).zip(&self.tape.instructions) {
            if !needed[usize::from(register)] {
                continue;
            }
            if elements.shares_divisor(instruction) {
                self.divide_vector(source, register, elements);
                continue;
            }
            for element in 0..elements.count_for(register) {
                self.compute_element(source, needed, register, elements, element);
            }
        }
    }

    /// Writes a division of every element by one divisor.
    fn divide_vector(&self, source: &mut Source, register: Register, elements: &Elements) {
        let instruction = &self.tape.instructions[usize::from(register)];
        let c_type = instruction.dtype.c_name();
        let width = elements.count();
        let dividend = instruction.arguments[0];
        let dividends = join((0..width).map(|element| elements.variable(dividend, element)), ", ");
        let divisor = elements.variable(instruction.arguments[1], 0);
        let are_whole = self.tape.was_integer(dividend);
        emit!(source, "    {c_type} q{register}[{width}];");
        emit!(source, "    divide_vector<{are_whole}>(q{register}, {{{dividends}}}, {divisor});");
        for element in 0..width {
            let variable = elements.variable(register, element);
            emit!(source, "    const {c_type} {variable} = q{register}[{element}];");
        }
    }

    /// Writes the statements that compute one instruction for one element.
    pub fn compute_element(
        &self,
        source: &mut Source,
        needed: &[bool],
        register: Register,
        elements: &Elements,
        element: usize,
    ) {
        let tape = self.tape;
        let instruction = &tape.instructions[usize::from(register)];
        let variable = elements.variable(register, element);
        let c_type = instruction.dtype.c_name();
        let arguments = instruction.arguments.iter();
        let arguments: Vec<_> = arguments.map(|&each| elements.variable(each, element)).collect();
        let list = arguments.join(", ");

        // Inputs and scalars are each numbered in the order of the instructions that read them.
        let earlier = &tape.instructions[..usize::from(register)];
        let input = || tape.input_number(register);
        let scalar = || earlier.iter().filter(|step| step.opcode == Opcode::Scalar).count();
        let state = || {
            let pass = tape.passes().iter().position(|pass| pass.contains(&register));
            format!("{}.pass{}.a{register}", elements.state(element), pass.unwrap_or(0))
        };

        let value = match &instruction.opcode {
            Opcode::Iota if self.kernel.has_aligned_vectors(input()) => {
                format!("aligned_position(v.in{}, {})", input(), elements.index(element))
            }
            Opcode::Load | Opcode::Iota => {
                format!("v.in{}.element[{}]", input(), elements.index(element))
            }
            Opcode::Address => {
                return emit!(source, "    const {c_type}* {variable} = in{}.data;", input());
            }
            Opcode::Halo => unreachable!("only a window function reads a halo"),
            Opcode::Window(_) => format!("v.window{register}.element[0]"),
            Opcode::Scalar => format!("scalar{}", scalar()),
            Opcode::Cast if tape.dtype(instruction.arguments[0]) == instruction.dtype => list,
            Opcode::Cast if !instruction.dtype.is_number() => "{}".into(),
            Opcode::Cast => format!("convert<{c_type}>({list})"),
            Opcode::Field(offset) => format!("{list}.template field<{c_type}>({offset})"),
            Opcode::Select => format!("{} ? {} : {}", arguments[0], arguments[1], arguments[2]),
            Opcode::Op(op) => {
                format!("{}_{}({list})", op.name(), tape.dtype(instruction.arguments[0]))
            }
            Opcode::Helper(helper) => {
                let report = if helper.reports { "report, " } else { "" };
                format!("{}<{c_type}>({report}{list})", helper.name)
            }
            Opcode::Call(function, output) => {
                // The first instruction that needs one of a call's outputs makes the call.
                let makes_same_call = |&other: &Register| {
                    needed[usize::from(other)]
                        && is_same_call(&earlier[usize::from(other)], instruction)
                };
                let first = (0..register).find(makes_same_call).unwrap_or(register);
                if first == register {
                    let call = self.call(function, &list);
                    emit!(source, "    const auto call_{variable} = {call};");
                }
                format!("call_{}.out{output}", elements.variable(first, element))
            }
            Opcode::Reduce(_) => format!("result({})", state()),
            Opcode::Scan(_) => {
                emit!(source, "    {}.add({list}{});", state(), self.combiner(register));
                format!("{}.value()", state())
            }
            Opcode::Fold(reducer) => {
                let form =
                    Form { is_wide: false, is_ascending: true, avoids_f64: self.kernel.avoids_f64 };
                emit!(source, "    {} fold_{variable};", accumulator(tape, register, form));
                for (index, term) in arguments.iter().enumerate() {
                    let last = match reducer.takes_index() {
                        true => format!(", {index}"),
                        false => self.combiner(register),
                    };
                    emit!(source, "    fold_{variable}.add({term}{last});");
                }
                format!("result(fold_{variable})")
            }
        };
        let reference = if instruction.dtype.is_bulky() { "&" } else { "" };
        emit!(source, "    const {c_type}{reference} {variable} = {value};");
    }
}

/// Whether two instructions call one function with the same arguments, for any of its outputs.
fn is_same_call(a: &Instruction, b: &Instruction) -> bool {
    a.arguments == b.arguments
        && matches!((&a.opcode, &b.opcode), (Opcode::Call(a, _), Opcode::Call(b, _)) if a == b)
}

/// Adds an item to a list, unless it is there already.
fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
