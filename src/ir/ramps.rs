//! Finds the index arithmetic of an elementwise kernel that is linear along pieces of a row, as that of
//! `roll`, `pad`, `concatenate`, `tril` and a `take` of whole rows is.

use super::{Access, Helper, Instruction, Op, Opcode, Register, Tape};
use crate::dtype::DType;

/// How an instruction's value changes along a piece of a row. `kernels/cpu/ramps.h` finds the pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Course {
    /// It stays the same, because its arguments do.
    Fixed,
    /// It is a step function of a ramp, and stays the same because the piece ends where it would change.
    Test,
    /// It is an index that changes in equal steps.
    Ramp,
    /// It is evenly spaced in memory, as what is gathered at a ramp is.
    Gathered,
    Other,
}

impl Course {
    /// The course of each instruction, given how the kernel reads its inputs.
    pub fn of_each(tape: &Tape, access: &[Access]) -> Vec<Self> {
        let mut accesses = access.iter();
        let mut courses = Vec::with_capacity(tape.instructions.len());
        for instruction in &tape.instructions {
            let access = instruction.opcode.takes_input().then(|| accesses.next()).flatten();
            courses.push(match (&instruction.opcode, access) {
                _ if tape.effect == Some(courses.len() as Register) => Self::Other,
                (Opcode::Scalar | Opcode::Address, _)
                | (_, Some(Access::Uniform | Access::Splat)) => Self::Fixed,
                (Opcode::Iota, _) if instruction.dtype == DType::Int64 => Self::Ramp,
                (Opcode::Cast | Opcode::Select | Opcode::Op(_) | Opcode::Helper(_), _) => {
                    Self::of_computed(tape, instruction, &courses)
                }
                _ => Self::Other,
            });
        }
        courses
    }

    fn of_computed(tape: &Tape, instruction: &Instruction, known: &[Self]) -> Self {
        let Instruction { opcode, dtype, arguments } = instruction;
        let takes_indices = arguments.iter().all(|&each| tape.dtype(each) == DType::Int64);
        let course = |argument: &Register| known[usize::from(*argument)];
        let are_fixed = |arguments: &[Register]| arguments.iter().map(course).all(Self::is_fixed);
        if are_fixed(arguments) {
            return Self::Fixed;
        }
        let has = |wanted: Self| arguments.iter().map(course).any(|each| each == wanted);
        let picks_a_piece = *opcode == Opcode::Select && are_fixed(&arguments[..1]);
        if has(Self::Other) || has(Self::Gathered) {
            let is_gathered = picks_a_piece && !has(Self::Other) && !has(Self::Ramp);
            return if is_gathered { Self::Gathered } else { Self::Other };
        }
        match opcode {
            // A narrower type could wrap around.
            Opcode::Cast if *dtype == DType::Int64 => Self::Ramp,
            Opcode::Select if picks_a_piece && *dtype == DType::Int64 => Self::Ramp,
            Opcode::Op(Op::Subtract) if takes_indices && are_fixed(&arguments[..1]) => Self::Ramp,
            Opcode::Op(Op::Equal | Op::Le | Op::Ge)
                if takes_indices && are_fixed(&arguments[1..]) =>
            {
                Self::Test
            }
            Opcode::Helper(helper) => match helper.name {
                name if name == Helper::GATHER.name && dtype.is_number() => Self::Gathered,
                name if name == Helper::ADVANCE.name && are_fixed(&arguments[2..]) => Self::Ramp,
                name if name == Helper::AFTER.name && are_fixed(&arguments[..1]) => Self::Ramp,
                "index_within" | "divide_index" if are_fixed(&arguments[1..]) => Self::Test,
                "search_right" if takes_indices && are_fixed(&arguments[..2]) => Self::Test,
                "row_of_entry" if are_fixed(&arguments[..3]) => Self::Test,
                "clamp_index" | "wrap_index" | "mirror_index" if are_fixed(&arguments[1..]) => {
                    Self::Ramp
                }
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }

    /// The position at which a scatter writes, if that is a ramp. A scatter's arguments are its array, that
    /// position, the value, and for `put` whether to write.
    pub fn scattered_ramp(tape: &Tape, courses: &[Self]) -> Option<Register> {
        let position = tape.instructions[usize::from(tape.effect?)].arguments[1];
        (courses[usize::from(position)] == Self::Ramp).then_some(position)
    }

    /// Whether the value is the same throughout a piece.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Fixed | Self::Test)
    }
}
