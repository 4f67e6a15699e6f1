//! The `compute` that `kernels/cpu/ramps.h` needs: index arithmetic for a whole piece of a row, and
//! then a loop over the piece. For `x.roll(5, 0) * 2.0` it is, in short:
//!
//! ```text
//! const auto ramp1 = run.counter(in1);
//! const auto ramp4 = run.wrap_index(ramp1, r2, r3);
//! const auto spaced5 = run.gather(r0, ramp4);
//! const auto* const dense5 = run.side_by_side(spaced5, spare5);
//! run.each([&](Values<1>& v, long long n) { v.out0.element[0] = read(dense5 + n) * scalar2; });
//! ```

use super::elements::Elements;
use super::tape::Callees;
use super::{Source, emit, join};
use crate::ir::{Course, FusedKernel, Instruction, Opcode, Register, Tape};

/// The most elements of a gather that are copied side by side at a time.
const SPARE_LEN: usize = 256;

pub(super) fn define_compute(source: &mut Source, callees: &Callees, kernel: &FusedKernel) {
    let tape = &kernel.tape;
    let courses = Course::of_each(tape, &kernel.access);
    let course = |register: Register| courses[usize::from(register)];
    let elements = Elements::first(1, kernel);
    let registers = || 0..tape.instructions.len() as Register;
    let instruction = |register: Register| &tape.instructions[usize::from(register)];

    // The loop computes what the results need, down to the values that the piece provides.
    let position = Course::scattered_ramp(tape, &courses);
    let is_provided = |register| {
        course(register).is_fixed()
            || course(register) == Course::Gathered
            || position == Some(register)
    };
    let mut in_loop = vec![false; tape.instructions.len()];
    tape.results.iter().chain(&tape.effect).for_each(|&result| in_loop[usize::from(result)] = true);
    for register in registers().rev().filter(|&register| !is_provided(register)) {
        if in_loop[usize::from(register)] {
            instruction(register).arguments.iter().for_each(|&r| in_loop[usize::from(r)] = true);
        }
    }
    let is_read = |register: &Register| in_loop[usize::from(*register)];
    let for_piece = tape.needed_for(registers().filter(is_read).filter(|&r| is_provided(r)));
    let name = |&register: &Register| match course(register) {
        Course::Ramp => format!("ramp{register}"),
        Course::Gathered => format!("spaced{register}"),
        _ => elements.variable(register, 0),
    };

    emit!(source, "  CUPRIC_INLINE void compute(Run<Kernel>& run) const {{");
    emit!(source, "    const Values<1> v = run.first_values();");
    for register in registers().filter(|&register| for_piece[usize::from(register)]) {
        if course(register) == Course::Fixed {
            callees.compute_element(source, &for_piece, register, &elements, 0);
        } else {
            let arguments: Vec<_> = instruction(register).arguments.iter().map(name).collect();
            let value = for_a_piece(source, tape, register, course(register), &arguments);
            emit!(source, "    const auto {} = {value};", name(&register));
        }
    }
    // These come last, so that they copy no more than the piece's length.
    for register in registers().filter(is_read).filter(|&r| course(r) == Course::Gathered) {
        emit!(source, "    {} spare{register}[{SPARE_LEN}];", tape.dtype(register).c_name());
        let dense = format!("run.side_by_side({}, spare{register})", name(&register));
        emit!(source, "    const auto* const dense{register} = {dense};");
    }

    let is_impure = |register: Register| {
        let Instruction { opcode, arguments, .. } = instruction(register);
        let reports = match opcode {
            Opcode::Helper(helper) => helper.reports,
            // A call or a fold may be the one that reports.
            Opcode::Call(..) | Opcode::Fold(_) => tape.reports(),
            _ => false,
        };
        reports || arguments.iter().any(|&each| instruction(each).opcode == Opcode::Address)
    };
    let impure: Vec<_> =
        registers().filter(is_read).filter(|&r| !is_provided(r) && is_impure(r)).collect();
    if let Some((position, effect)) = position.zip(tape.effect) {
        emit!(source, "    if (ramp{position}.step != 1) return run.one_by_one();");
        // A condition that is left in the loop would keep it from vectorising.
        let wanted = instruction(effect).arguments.get(3).filter(|&&r| course(r).is_fixed());
        if let Some(wanted) = wanted.filter(|_| impure == [effect]) {
            emit!(source, "    if (!{}) return;", name(wanted));
        }
    }
    let is_pure = impure.is_empty();
    emit!(source, "    run.each<{is_pure}>([&](Values<1>& v, long long n) CUPRIC_INLINED {{");
    for register in registers().filter(is_read).filter(|&register| !course(register).is_fixed()) {
        let Instruction { opcode, dtype, arguments } = instruction(register);
        let variable = |&register: &Register| elements.variable(register, 0);
        let value = match opcode {
            _ if course(register) == Course::Gathered => format!("read(dense{register} + n)"),
            _ if position == Some(register) => format!("ramp{register}.first + n"),
            Opcode::Select if course(arguments[0]).is_fixed() && dtype.is_number() => {
                format!("blend({})", join(arguments.iter().map(variable), ", "))
            }
            _ => {
                callees.compute_element(source, &in_loop, register, &elements, 0);
                continue;
            }
        };
        emit!(source, "    const auto {} = {value};", variable(&register));
    }
    for (output, &register) in tape.results.iter().enumerate() {
        emit!(source, "    v.out{output}.element[0] = {};", elements.variable(register, 0));
    }
    emit!(source, "    }});\n  }}");
}

/// The C expression for what an instruction gives along a whole piece.
fn for_a_piece(
    source: &mut Source,
    tape: &Tape,
    register: Register,
    course: Course,
    arguments: &[String],
) -> String {
    let (c_type, list) = (tape.dtype(register).c_name(), arguments.join(", "));
    match &tape.instructions[usize::from(register)].opcode {
        Opcode::Iota => {
            let earlier = tape.instructions[..usize::from(register)].iter();
            format!("run.counter(in{})", earlier.filter(|step| step.opcode.takes_input()).count())
        }
        Opcode::Helper(helper) if helper.name == "divide_index" => {
            emit!(
                source,
                "    if (run.has_short_quotients({})) return run.one_by_one();",
                arguments[2]
            );
            format!("run.divide_index<{c_type}>({list})")
        }
        Opcode::Helper(helper) => format!("run.{}({list})", helper.name),
        Opcode::Op(op) => format!("run.{}({list})", op.name()),
        Opcode::Select => {
            let class =
                if course == Course::Ramp { "Ramp".into() } else { format!("Spaced<{c_type}>") };
            format!("{} ? {class}({}) : {class}({})", arguments[0], arguments[1], arguments[2])
        }
        _ => list,
    }
}
