//! Binary decision diagrams: Boolean functions in a form where equal ones are identical.
//!
//! Each query has a budget of steps and gives `None` past it, which keeps the optimiser linear on
//! any input. The crates on offer have no such limit.

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Op, Unary};

/// A Boolean function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula(u32);

/// Never holds.
pub const FALSE: Formula = Formula(0);
/// Always holds.
pub const TRUE: Formula = Formula(1);

const BUDGET: u32 = 512;

/// What [`Diagrams::rewrite`] does with a variable.
pub(super) enum Rewrite {
    Keep,
    /// The result holds if it would for either value of the variable.
    Forget,
    Replace(Formula),
}

/// A test of a variable, and what follows when it is false and true. Later variables are tested
/// first, so a formula grows at its top. The constants have variable 0.
type Decision = (u32, Formula, Formula);

/// The formulas made so far.
pub struct Diagrams {
    decisions: Vec<Decision>,
    unique: FxHashMap<Decision, Formula>,
    chosen: FxHashMap<[Formula; 3], Formula>,
    steps_left: u32,
}

impl Default for Diagrams {
    fn default() -> Self {
        let decisions = vec![(0, FALSE, FALSE), (0, TRUE, TRUE)];
        Self {
            decisions,
            unique: FxHashMap::default(),
            chosen: FxHashMap::default(),
            steps_left: 0,
        }
    }
}

impl Diagrams {
    /// A variable that no formula has yet.
    pub fn fresh(&mut self) -> Formula {
        self.variable(self.decisions.len() as u32)
    }

    /// Variables count from 1. Whoever numbers them has no use for [`Self::fresh`].
    pub(super) fn variable(&mut self, variable: u32) -> Formula {
        self.decision((variable, FALSE, TRUE))
    }

    fn decision(&mut self, decision: Decision) -> Formula {
        if decision.1 == decision.2 {
            return decision.1;
        }
        *self.unique.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            Formula(self.decisions.len() as u32 - 1)
        })
    }

    /// `yes` where `test` holds, and `no` elsewhere.
    pub fn choose(&mut self, test: Formula, yes: Formula, no: Formula) -> Option<Formula> {
        self.steps_left = BUDGET;
        self.choose_within([test, yes, no])
    }

    fn choose_within(&mut self, parts: [Formula; 3]) -> Option<Formula> {
        match parts {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return Some(result),
            [_, yes, no] if yes == no => return Some(yes),
            _ if let Some(&result) = self.chosen.get(&parts) => return Some(result),
            _ => self.steps_left = self.steps_left.checked_sub(1)?,
        }
        let decisions = parts.map(|part| self.decisions[part.0 as usize]);
        let top = decisions.iter().map(|decision| decision.0).max()?;
        let given = |holds: bool| {
            std::array::from_fn(|i| match decisions[i] {
                (variable, no, yes) if variable == top => {
                    if holds {
                        yes
                    } else {
                        no
                    }
                }
                _ => parts[i],
            })
        };
        let decision = (top, self.choose_within(given(false))?, self.choose_within(given(true))?);
        let result = self.decision(decision);
        self.chosen.insert(parts, result);
        Some(result)
    }

    /// `!a`
    pub fn not(&mut self, a: Formula) -> Option<Formula> {
        self.choose(a, FALSE, TRUE)
    }

    /// `a & b`
    pub fn and(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        self.choose(a, b, FALSE)
    }

    /// `a & !b`
    pub fn and_not(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        self.choose(b, FALSE, a)
    }

    /// `a | b`
    pub fn or(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        self.choose(a, TRUE, b)
    }

    /// `a ^ b`
    pub fn xor(&mut self, a: Formula, b: Formula) -> Option<Formula> {
        if a == b {
            return Some(FALSE);
        }
        let flipped = self.not(b)?;
        self.choose(a, flipped, b)
    }

    /// The result of an operation that makes a `Bool`, if it is a constant or mere logic.
    pub fn logic(&mut self, op: Op, args: &[Formula]) -> Option<Formula> {
        match op {
            Op::Const(0) => Some(FALSE),
            Op::Const(_) => Some(TRUE),
            Op::Unary(Unary::Not) => self.not(args[0]),
            Op::Binary(Binary::And) => self.and(args[0], args[1]),
            Op::Binary(Binary::Or) => self.or(args[0], args[1]),
            Op::Binary(Binary::Xor) => self.xor(args[0], args[1]),
            _ => None,
        }
    }

    /// Whether `b` provably holds wherever `a` does.
    pub fn implies(&mut self, a: Formula, b: Formula) -> bool {
        self.and_not(a, b) == Some(FALSE)
    }

    /// Whether the two provably never hold together.
    pub fn excludes(&mut self, a: Formula, b: Formula) -> bool {
        self.and(a, b) == Some(FALSE)
    }

    /// Applies `rule` to all variables at once.
    pub(super) fn rewrite(
        &mut self,
        formula: Formula,
        rule: &impl Fn(u32) -> Rewrite,
    ) -> Option<Formula> {
        self.steps_left = BUDGET;
        self.rewrite_within(formula, rule, &mut FxHashMap::default())
    }

    fn rewrite_within(
        &mut self,
        formula: Formula,
        rule: &impl Fn(u32) -> Rewrite,
        done: &mut FxHashMap<Formula, Formula>,
    ) -> Option<Formula> {
        let (variable @ 1.., no, yes) = self.decisions[formula.0 as usize] else {
            return Some(formula);
        };
        if let Some(&result) = done.get(&formula) {
            return Some(result);
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (no, yes) =
            (self.rewrite_within(no, rule, done)?, self.rewrite_within(yes, rule, done)?);
        let parts = match rule(variable) {
            Rewrite::Keep => [self.variable(variable), yes, no],
            Rewrite::Forget => [yes, TRUE, no],
            Rewrite::Replace(test) => [test, yes, no],
        };
        let result = self.choose_within(parts)?;
        done.insert(formula, result);
        Some(result)
    }
}
