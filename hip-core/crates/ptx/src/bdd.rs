//! Boolean formulas as binary decision diagrams, in which equal formulas are the same node.

use rdna::ir::{Binary, Op, Unary};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Formula(u32);

impl Formula {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);
}

/// A variable, and the formulas for when it is false and true. Newer variables are tested first.
type Decision = (u32, [Formula; 2]);

/// The steps that one operation may take. Diagrams can grow exponentially.
const BUDGET: u32 = 512;

pub(crate) struct Formulas {
    decisions: Vec<Decision>,
    unique: FxHashMap<Decision, Formula>,
    answers: FxHashMap<[Formula; 3], Formula>,
}

impl Formulas {
    pub(crate) fn new() -> Self {
        let decisions = vec![(0, [Formula::FALSE; 2]), (0, [Formula::TRUE; 2])];
        Self { decisions, unique: FxHashMap::default(), answers: FxHashMap::default() }
    }

    /// A variable about which nothing is known.
    pub(crate) fn variable(&mut self) -> Formula {
        self.intern((self.decisions.len() as u32, [Formula::FALSE, Formula::TRUE]))
    }

    /// `if test { yes } else { no }`, unless that is too large.
    pub(crate) fn select(&mut self, test: Formula, yes: Formula, no: Formula) -> Option<Formula> {
        self.expand([test, yes, no], &mut { BUDGET })
    }

    pub(crate) fn not(&mut self, formula: Formula) -> Option<Formula> {
        self.select(formula, Formula::FALSE, Formula::TRUE)
    }

    pub(crate) fn and(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        self.select(a, b, Formula::FALSE)
    }

    pub(crate) fn or(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        self.select(a, Formula::TRUE, b)
    }

    pub(crate) fn xor(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        if a == b {
            return Some(Formula::FALSE);
        }
        let flipped = self.not(b)?;
        self.select(a, flipped, b)
    }

    /// The result of an operation that makes a `Bool`, if it is a constant or mere logic.
    pub(crate) fn logic(&mut self, op: Op, args: &[Formula]) -> Option<Formula> {
        match op {
            Op::Const(0) => Some(Formula::FALSE),
            Op::Const(_) => Some(Formula::TRUE),
            Op::Unary(Unary::Not) => self.not(args[0]),
            Op::Binary(Binary::And) => self.and(args[0], args[1]),
            Op::Binary(Binary::Or) => self.or(args[0], args[1]),
            Op::Binary(Binary::Xor) => self.xor(args[0], args[1]),
            _ => None,
        }
    }

    fn intern(&mut self, decision: Decision) -> Formula {
        *self.unique.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            Formula(self.decisions.len() as u32 - 1)
        })
    }

    fn expand(&mut self, operands: [Formula; 3], budget: &mut u32) -> Option<Formula> {
        match operands {
            [Formula::TRUE, answer, _]
            | [Formula::FALSE, _, answer]
            | [answer, Formula::TRUE, Formula::FALSE] => return Some(answer),
            [_, yes, no] if yes == no => return Some(yes),
            _ => {}
        }
        if let Some(&answer) = self.answers.get(&operands) {
            return Some(answer);
        }
        *budget = budget.checked_sub(1)?;
        let decisions = operands.map(|formula| self.decisions[formula.0 as usize]);
        let top = decisions[0].0.max(decisions[1].0).max(decisions[2].0);
        let given = |side: usize| {
            [0, 1, 2]
                .map(|i| if decisions[i].0 == top { decisions[i].1[side] } else { operands[i] })
        };
        let sides = [self.expand(given(0), budget)?, self.expand(given(1), budget)?];
        let answer = if sides[0] == sides[1] { sides[0] } else { self.intern((top, sides)) };
        self.answers.insert(operands, answer);
        Some(answer)
    }
}
